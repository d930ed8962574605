"""From rig logs to forecasts, on a simulated tunnel."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput, read_table
from rockcore.common import schema
from rockcore.pipeline.views.overview import overview
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.catalog import Catalog

QUICK = {"families": "linear", "repeats": 5}
CHARGE = {"target": "explosives_kg", "name": "charge", **QUICK}
SIZE = {"holes_per_round": 6, "samples_per_hole": 20}


def test_new_rounds_are_forecast_and_later_set_against_their_records(project, rockcore):
    write_campaign("first", 1, 30, **SIZE)
    write_campaign("elsewhere", 1, 2, site="other", seed=1, **SIZE)
    run = project.train("first", table="sdf", **CHARGE)
    assert (run.rows, run.grouped_by, run.published) == (
        180,
        "stretch of neighbouring rounds",
        True,
    )
    assert "ahead" in run.protocols
    assert not {"overbreak_m3", "powder_factor_kg_m3", "chainage_m"} & set(run.inputs)
    assert project.table("quality", study="charge")["dimensionality"].tolist() == [8, 24, 28]

    write_campaign("next", 31, 1, records=False, **SIZE)
    answer = rockcore("predict charge next --report page.html")
    by_hole = answer.rows
    assert by_hole["collar_x_m"].notna().sum() == 6
    assert by_hole["note"].str.endswith("last record: round R0030, 1 back").all()
    assert f"Round R0031: explosives_kg is {by_hole['predicted'].mean():.3g} kg" in answer.err
    (by_round,) = rockcore("predict charge next --by-round").rows.itertuples()
    assert (by_round.rows, by_round.upper) == (6, pytest.approx(by_hole["upper"].mean()))
    assert "R0031" in Path("page.html").read_text()
    landings = project.ingest(["next", "elsewhere"])
    assert [each.forecasts for each in landings] == [{"charge": 6}, {}]
    assert project.ingest("next")[0].forecasts == {}
    assert project.table("predictions")["measured"].isna().all()

    write_campaign("next", 31, 1, **SIZE)
    project.ingest("next")
    forecasts, landed = project.table("predictions"), project.table("sdf").query("round == 'R0031'")
    assert forecasts["measured"].tolist() == landed["explosives_kg"].tolist()
    assert forecasts["predicted"].to_numpy() == pytest.approx(by_hole["predicted"])
    assert project.champion("charge").predict(landed) == pytest.approx(by_hole["predicted"])
    assert project.retrain("charge").rows == 186
    again = project.predict("charge", "next", version=1, as_of=forecasts["as_of"][0])
    pd.testing.assert_frame_equal(again[["predicted", "upper"]], forecasts[["predicted", "upper"]])

    champion = project.champion("charge")
    expected = pytest.approx(champion.predict(landed))
    assert champion.predict(landed.rename(columns=str.upper)) == expected
    retyped = landed.assign(boom=landed["boom"].astype(float)).drop(columns="bit_diameter_mm")
    assert champion.predict(retyped) == expected
    notes = champion.assess(landed.assign(rig="new").drop(columns="boom"))["note"]
    assert notes.str.contains("boom is missing; its rig has no baseline").all()
    (log := next(Path("next").glob("MW*"))).write_bytes(log.read_bytes()[:-200])
    assert len(rockcore("predict charge next", code=2).rows) == 5
    assert project.ingest("first", campaign="again")[0].forecasts == {}


def test_a_hold_names_the_records_at_fault_and_withdrawing_them_keeps_the_screen(project):
    write_campaign("first", 1, 30, **SIZE)
    project.train("first", table="sdf", **CHARGE)

    def land(name, first_round, times):
        write_campaign(f"{name}-logs", first_round, 2, records=False, **SIZE)
        files = write_campaign("all", first_round, 2, **SIZE)
        records = pd.read_csv(next(each for each in files if "blasts" in each.name))
        records["explosives_kg"] *= times
        records.to_csv(f"{name}.csv", index=False)
        project.ingest([f"{name}-logs", f"{name}.csv"], table="rounds")
        return project.retrain("charge")

    assert list(land("slip", 31, 10).held) == ["slip"]
    assert land("sound", 33, 1).rows == 192
    project.withdraw("slip")
    assert list(land("again", 35, 10).held) == ["again"]


def test_records_that_join_no_log_are_named_as_the_cause(project):
    blasts = next(each for each in write_campaign("first", 1, 6, **SIZE) if "blasts" in each.name)
    pd.read_csv(blasts).assign(site="elsewhere").to_csv(blasts, index=False)
    with pytest.raises(BadInput, match="joins a log"):
        project.train("first", table="sdf", target="explosives_kg")


def test_a_model_of_cores_predicts_each_sample_of_raw_logs(project):
    write_campaign("first", 1, 30, **SIZE)
    assert project.train("first", target="ucs_mpa", name="ucs", **QUICK).table == "cores"
    write_campaign("next", 31, 1, records=False, **SIZE)
    rows = project.predict("ucs", "next")
    assert len(rows) == rows[["predicted", "x_m"]].dropna().shape[0] == 6 * 20
    assert not rows.loc[rows["note"].str.startswith("collaring", na=False), "in_domain"].any()


def test_a_flat_table_of_samples_gets_a_row_for_each_row_in_its_order(project):
    write_campaign("first", 1, 30, **SIZE)
    project.train("first", table="df", order="none", **CHARGE)  # a rule would read no sample
    write_campaign("next", 31, 1, records=False, **SIZE)
    ids = ["site", "round", "hole", "depth_m", "rig", "boom", "time"]
    samples = read_table("next")[[*ids, *schema.CHANNELS]]
    samples.to_csv("flat.csv", index=False)
    rows, of_logs = (project.predict("charge", each) for each in ("flat.csv", "next"))
    assert list(rows)[: samples.shape[1]] == list(samples)
    assert rows["depth_m"].equals(samples["depth_m"])
    assert np.corrcoef(rows["predicted"], of_logs["predicted"])[0, 1] > 0.99


def test_a_cut_file_is_refused_by_name_and_the_others_land(rockcore):
    files = write_campaign("week", 1, 1, **SIZE)
    log = next(path for path in files if b"DRMWD" in path.read_bytes())
    log.write_bytes(log.read_bytes()[:-200])
    assert log.name in rockcore("ingest week", code=2).err
    assert len(rockcore("export samples").rows) == 5 * 20
    assert list(rockcore("campaigns --json").json[0]["refused"]) == [log.name]


def test_blast_mwd_scores_three_datasets_on_the_same_holes(project):
    write_campaign("first", 1, 15, holes_per_round=3, samples_per_hole=25, log_format="boomer")
    run = project.train("first", preset="blast-mwd", name="c", repeats=2)
    assert (set(run.datasets), run.failed) == ({"df", "sdf", "ddf"}, {})
    scores = project.table("datasets", study="c")
    assert scores["holes"].nunique() == 1
    families = {"mean", "linear", "random_forest", "mlp", "transformer", "blend"}
    assert set(scores["family"]) == {*families, "previous", "moving_average"}


def test_a_round_whose_logs_land_one_by_one_is_forecast_from_all_of_them(project):
    size = {"holes_per_round": 3, "samples_per_hole": 12}
    write_campaign("first", 1, 20, **size)
    project.ingest("first")
    for table in ("rounds", "sdf"):
        study = CHARGE | {"name": table, "repeats": 2, "order": "none"}
        if not project.train(table=table, **study).published:
            project.promote(table, 1)
    files = write_campaign("next", 21, 1, records=False, **size)
    logs = [path for path in files if path.name.startswith("MW")]
    for log in logs:
        project.ingest(log)
    shown = {answer.study: answer.facts[0][1] for answer in overview(project.store).forecasts}
    together = {name: project.predict(name, logs, by_round=True)["predicted"][0] for name in shown}
    assert shown == {name: f"{together[name]:.3g} kg" for name in ("rounds", "sdf")}

    Path(project.store.where(Catalog(project.store).parts("predictions")[-1].key)).unlink()
    assert project.verify(repair=True).lost
    assert len(overview(project.store).forecasts) == 2
