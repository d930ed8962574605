"""The ways that a long table is worked through give the numbers of the usual ones."""

import pandas as pd
import pytest

from rockcore import Project
from rockcore.common.errors import RockcoreError
from rockcore.models.regressors.gaussian_process import GaussianProcessRegressor
from rockcore.pipeline.ingest.run import land
from rockcore.pipeline.predict.current_rows import measured_rows
from rockcore.pipeline.runner import LocalRunner
from rockcore.pipeline.train.check import check_study, define
from rockcore.pipeline.train.plan import select_rows
from rockcore.pipeline.train.request import TrainRequest
from rockcore.pipeline.train.run import check_request
from rockcore.simulate.tunnel import write_campaign
from rockcore.store import parts
from rockcore.store.catalog import Catalog
from rockcore.store.memory import forget_all
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.runs import Run


def test_fitting_split_by_split_and_in_blocks_changes_no_number(tmp_path, monkeypatch):
    write_campaign(tmp_path / "tunnel", 1, 24, holes_per_round=5, samples_per_hole=12)
    monkeypatch.setattr("rockcore.study.blocks._ROWS_A_BLOCK", 1)
    monkeypatch.setattr(
        "rockcore.pipeline.train.describe_sources.dataset_quality", lambda *_: ({}, {})
    )  # slow, and the same in both
    monkeypatch.setattr("rockcore.study.cross_validation._MOST_CELLS_KEPT", 0)
    cross_fit = GaussianProcessRegressor.cross_fit

    def fail_in_the_final_fit(jobs):
        if max(len(job.y) for job in jobs) > 110:
            raise RockcoreError("too many rows")
        return cross_fit(jobs)

    monkeypatch.setattr(GaussianProcessRegressor, "cross_fit", fail_in_the_final_fit)

    def trained(store):
        site = Project(tmp_path / store, workers=1)
        families = ["linear", "gaussian_process"]
        site.train(
            tmp_path / "tunnel",
            table="sdf",
            target="explosives_kg",
            name="charge",
            families=families,
            repeats=2,
        )
        return [site.table(name, study="charge") for name in ("predictions", "scores", "protocols")]

    usual = trained("usual")
    monkeypatch.setattr("rockcore.pipeline.train.jobs.LONG_ROWS", 0)
    monkeypatch.setattr("rockcore.common.arrays._BLOCK_ROWS", 50)
    assert "gaussian_process" not in set(usual[1]["family"])
    for ours, theirs in zip(trained("long"), usual, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("table", ["df", "rounds"])
def test_a_version_reads_only_the_rounds_that_changed_and_knows_the_same(
    project, monkeypatch, table
):
    size = {"holes_per_round": 3, "samples_per_hole": 12}
    blasts = next(path for path in write_campaign("first", 3, 24, **size) if "blasts" in path.name)
    project.train("first", table=table, target="explosives_kg", families="linear", repeats=2)
    history = History(project.store, "explosives_kg")
    version = history.version(1)
    run, fetch, keys = Run(project.store, history.name, version.run), parts._fetch, []

    def noting_fetch(catalog, some):
        keys.extend(some)
        return fetch(catalog, some)

    monkeypatch.setattr(parts, "_fetch", noting_fetch)

    def samples_read():
        known = []
        for few_logs in (float("inf"), 0):
            monkeypatch.setattr("rockcore.pipeline.predict.current_rows._FEW_LOGS", few_logs)
            keys.clear()
            forget_all()
            known.append(measured_rows(history, version, run, Catalog(project.store)).rows)
        # A snapshot keeps no count of samples, which is asked only of rows that are new.
        shared = known[0].columns.drop("samples", errors="ignore")
        pd.testing.assert_frame_equal(known[1][shared], known[0][shared], check_dtype=False)
        of_samples = [key for key in set(keys) if key.startswith("tables/samples/")]
        return sum(len(parts.decode_part(project.store.get(key))) for key in of_samples)

    write_campaign("later", 27, 1, **size)
    write_campaign("earlier", 1, 1, **size)
    project.ingest(["later", "earlier"])
    assert 0 < samples_read() < 3 * 3 * 12

    write_campaign("next", 28, 1, **size)
    project.ingest("next")  # the process goes on from the rows that it last worked out
    keys.clear()
    following = measured_rows(history, version, run, Catalog(project.store)).rows
    assert len({key for key in keys if key.startswith("tables/samples/")}) <= 1
    forget_all()
    afresh = measured_rows(history, version, run, Catalog(project.store)).rows
    pd.testing.assert_frame_equal(following, afresh)

    records = pd.read_csv(blasts)
    records.loc[5, "explosives_kg"] += 7
    records.to_csv(blasts, index=False)
    project.ingest("first")
    project.withdraw("later")
    assert samples_read() > 20 * 3 * 12


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_run_takes_the_join_of_its_check_unless_more_has_landed(project, is_overtaken):
    size = {"holes_per_round": 2, "samples_per_hole": 12}
    write_campaign("first", 1, 12, **size)
    write_campaign("later", 13, 2, **size)
    project.ingest("first")
    study = Study(name="charge", table="df", target="explosives_kg")
    study, *_, join = check_study(project.store, study, [])
    joined = join.joined
    if is_overtaken:
        project.ingest("later")
    definition = define(project.store, study, [])
    selection = select_rows(project.store, "charge", definition, join)
    assert join.joined is None
    assert (selection.tables.built_in.joined is joined) != is_overtaken
    assert selection.rows.equals(select_rows(project.store, "charge", definition).rows)


def test_the_join_of_files_before_they_land_gives_the_rows_that_they_then_have(project):
    write_campaign("first", 1, 12, holes_per_round=2, samples_per_hole=12)
    request = TrainRequest.of("first", table="df", target="explosives_kg", name="charge")
    checked = check_request(runner := LocalRunner(1), project.store, request)
    landed = [land(runner, project.store, incoming)[0] for incoming in checked.campaigns]
    definition, joined = define(project.store, checked.study, landed), checked.join.joined
    selection = select_rows(project.store, "charge", definition, checked.join)
    assert selection.tables.built_in.joined is joined
    assert selection.rows.equals(select_rows(project.store, "charge", definition).rows)
