"""A study's life after its first champion."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from rockcore import load_champion
from rockcore.pipeline.define import define
from rockcore.pipeline.ingest.arrivals import land, list_arrivals
from rockcore.pipeline.ingest.request import Delivery
from rockcore.pipeline.plan import plan_run
from rockcore.pipeline.publish import publish
from rockcore.simulate import lab
from rockcore.store.catalog import Catalog
from rockcore.store.definitions import Definition
from rockcore.store.history import History
from rockcore.store.objects import Store
from rockcore.store.runs import Run
from rockcore.store.tables import Tables
from rockcore.study.definition import Study

TRAIN = "train cores.csv --target ucs_mpa --name ucs --effort quick --repeats 10 --json"
_TRAINED = {}


@pytest.fixture
def site(rockcore, tmp_path, tmp_path_factory):
    """A store with a champion, trained once and copied."""
    lab.cores(150).to_csv("cores.csv", index=False)
    if not _TRAINED:
        _TRAINED["store"] = tmp_path_factory.mktemp("trained")
        rockcore(TRAIN, "--store", _TRAINED["store"])
    shutil.copytree(_TRAINED["store"], tmp_path / "rockcore-store")

    def land(name, rows):
        rows.to_csv(f"{name}.csv", index=False)
        rockcore(f"ingest {name}.csv --table ucs")
        return rockcore("retrain ucs --json").json

    return land


def test_a_sound_campaign_replaces_the_champion_and_a_rollback_stands(rockcore, site):
    new = lab.cores(36, seed=1)
    live = load_champion("ucs").predict(new)
    told = site("sound", new)
    assert (told["version"], told["published"], told["rows"]) == (2, True, 186)
    assert told["field"]["rmse"] == pytest.approx(np.mean((live - new["ucs_mpa"]) ** 2) ** 0.5)
    rockcore("rollback ucs")
    assert not rockcore("retrain ucs --json").json["published"]
    assert rockcore("retrain --json").json == []
    assert load_champion("ucs").version == 1
    assert "no earlier champion" in rockcore("rollback ucs", code=2).err
    rockcore("promote ucs 2 --reason checked")
    decisions = rockcore("models ucs --json").json["history"]
    assert [each["decision"] for each in decisions] == ["publish", "publish", "rollback", "promote"]
    assert "has no version 9" in rockcore("promote ucs 9", code=2).err


def test_new_rock_gets_through_and_its_drift_is_named(site):
    basalt = lab.cores(36, seed=1, new_rock=True)
    told = site("basalt", basalt.assign(depth_m=basalt["depth_m"] + 200))
    assert told["published"]
    assert {"rock_type", "bulk_density_g_cm3"} <= set(told["field"]["drifted"])


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda y: 10 * y, "10 times too large"),
        (np.random.default_rng(0).permutation, "neither the champion"),
    ],
    ids=["times ten", "shuffled"],
)
def test_a_spoiled_campaign_is_held_and_later_ones_get_through(rockcore, site, spoil, why):
    bad = lab.cores(36, seed=2)
    told = site("spoiled", bad.assign(ucs_mpa=spoil(bad["ucs_mpa"])))
    assert (told["published"], told["champion"]) == (False, 1)
    assert "'spoiled' is held" in told["reason"]
    assert why in told["reason"]
    assert [each["status"] for each in rockcore("campaigns --json").json] == ["current", "held"]
    told = site("sound", lab.cores(36, seed=1))
    assert (told["published"], told["rows"]) == (True, 186)
    rockcore("restore spoiled")
    assert rockcore("retrain ucs --json").json["rows"] == 222
    rockcore("withdraw spoiled")
    assert rockcore("retrain ucs --json").json["rows"] == 186


def test_a_corrected_campaign_is_judged_afresh(site):
    new = lab.cores(36, seed=1)
    assert not site("week", new.assign(ucs_mpa=10 * new["ucs_mpa"]))["published"]
    assert site("week", new)["published"]


def test_a_clearly_worse_version_is_stored_but_refused(rockcore, site):
    told = rockcore(f"{TRAIN} --inputs water_content_pct,depth_m").json
    assert (told["version"], told["published"], told["champion"]) == (2, False, 1)
    assert "clearly worse than version 1" in told["reason"]
    assert (
        rockcore("predict ucs cores.csv --version 2").out != rockcore("predict ucs cores.csv").out
    )


def test_racing_publishers_get_distinct_versions_and_one_champion(rockcore, site):
    runs = [rockcore(f"{TRAIN} --families linear --seed {seed}").json["run"] for seed in (1, 2)]
    store = Store()
    plan = plan_run(store, "ucs", History(store, "ucs").latest("definition"))
    shutil.rmtree(store.where("studies/ucs/history"))
    with ThreadPoolExecutor(2) as pool:
        made = list(
            pool.map(
                lambda run: publish(replace(plan, data=run), Run(store, "ucs", run), run), runs
            )
        )
    assert sorted(each["version"] for each in made) == [1, 2]
    assert History(store, "ucs").champion in (1, 2)
    assert publish(plan, Run(store, "ucs", runs[0]), runs[0]) == made[0]


def test_a_correction_or_a_new_column_changes_neither_units_nor_inputs(rockcore, site):
    before, new = load_champion("ucs"), lab.cores(36, seed=1)
    other = new.assign(ucs_mpa=1000 * new["ucs_mpa"], moisture_pct=range(36))
    site("other", other.rename(columns={"ucs_mpa": "UCS (kPa)", "hole": "Borehole"}))
    cores = lab.cores(150)
    cores.loc[3, "ucs_mpa"] += 1
    told = site("cores", cores)
    assert (told["target"], told["rows"], told["published"]) == ("ucs_mpa", 186, True)
    assert told["groups"] == len({*cores["hole"], *new["hole"]})
    assert "moisture_pct" in " ".join(told["notes"])
    assert load_champion("ucs").predict(new) == pytest.approx(before.predict(new), rel=0.5)
    asked = rockcore("train --table ucs --target ucs_gpa --families linear --repeats 5 --json").json
    assert asked["leaderboard"][0]["rmse"] < 0.1


def test_corrected_rows_do_not_pass_for_unseen_ones_but_are_screened(site):
    cores = lab.cores(150)
    told = site("cores", cores.assign(vp_m_s=cores["vp_m_s"] + 0.001))
    assert (told["field"], told["published"]) == (None, True)
    site("more", more := lab.cores(36, seed=1))
    inputs = more.columns.drop(["hole", "specimen", "ucs_mpa"])
    missorted = more.assign(**more[inputs][::-1].reset_index(drop=True))
    assert list(site("more", missorted)["held"]) == ["more"]


@pytest.mark.parametrize(
    ("rows", "column", "why"),
    [(2, "ucs_mpa", "1,000 times too large"), (36, "bulk_density_g_cm3", "1,000 times too large")],
)
def test_a_slip_of_unit_is_held_in_a_few_rows_and_in_an_input(site, rows, column, why):
    bad = lab.cores(36, seed=2)[:rows]
    told = site("slip", bad.assign(**{column: 1000 * bad[column]}))
    assert f"'slip' is held: its {column} is about {why}" in told["reason"]


def test_a_rollback_stands_when_the_same_rows_come_round_again(rockcore, site):
    site("sound", lab.cores(36, seed=1))
    site("more", lab.cores(36, seed=3))
    for command in ("rollback ucs", "rollback ucs", "withdraw more"):
        rockcore(command)
    told = rockcore("retrain ucs --json").json
    assert (told["champion"], told["published"]) == (1, False)
    assert "version 2, which was rolled back" in told["reason"]
    assert site("later", lab.cores(36, seed=4))["published"]
    assert History(Store(), "ucs").rolled_back() == {}


def test_a_campaign_that_lands_while_a_study_starts_joins_at_its_first_retrain(rockcore):
    store, study = Store(), Study(name="ucs", target="ucs_mpa", table="ucs", families=["linear"])
    for name, seed in (("own", 0), ("meanwhile", 1)):
        lab.cores(60, seed).to_csv(f"{name}.csv", index=False)
    own, _ = (
        land(store, list_arrivals(store, Delivery(paths=[name], table="ucs")))
        for name in ("own.csv", "meanwhile.csv")
    )
    key = define(store, study, own)
    assert len(plan_run(store, "ucs", key).datasets[0].snapshot.y) == 60
    assert len(Tables(Catalog(store), Definition.load(store, key).scope).read("ucs")) == 120


def test_a_study_that_named_its_target_in_another_unit_keeps_the_tables(rockcore, site):
    """Release 0.1 took `--target ucs_psi` to mean the column `ucs_mpa`."""
    history = History(store := Store(), "ucs")
    current = Definition.current(history)
    key = replace(current, study=current.study.model_copy(update={"target": "ucs_psi"})).save(store)
    history.ledger.append(lambda: {"kind": "checked", "definition": key, "held": {}})
    told = site("sound", lab.cores(36, seed=1))
    assert (told["target"], told["published"]) == ("ucs_mpa", True)
