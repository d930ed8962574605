"""The simulated tunnel, through the readers and the processing."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.drilling import clean
from rockcore.drilling.columns import POSITION
from rockcore.drilling.indices import DrillIndices
from rockcore.drilling.tables import dataset_columns
from rockcore.simulate.rounds import PORTAL, USUAL, simulate_round
from rockcore.simulate.tunnel import write_campaign
from tests.drilling.examples import read, tables_of, values
from tests.study.examples import default_groups, default_inputs

ROUNDS, HOLES, SAMPLES = 30, 12, 12


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunnel")
    write_campaign(folder, 1, ROUNDS, holes_per_round=HOLES)
    raw = read(folder)
    assert schema.REJECTED not in raw
    return tables_of(raw)


@pytest.fixture(scope="module")
def truth():
    return [simulate_round(n + 1, HOLES, SAMPLES, seed=0) for n in range(ROUNDS)]


def test_planted_faults_are_flagged_and_nothing_else(tables, truth):
    planted = np.ravel([each.faults for each in truth])
    assert set(planted) == {"", *clean.REASONS} - {clean.GAP}
    assert tables("samples")["flag"].tolist() == planted.tolist()


def test_long_holes_have_rod_changes(tmp_path):
    write_campaign(tmp_path, 1, 1, holes_per_round=3, samples_per_hole=70)
    stops = (
        tables_of(read(tmp_path))("samples").query("flag == @clean.STOP")["depth_m"].value_counts()
    )
    assert stops[[3.2, 6.3]].tolist() == [3, 3]


def test_positions_are_recovered(tables, truth):
    collar, toe = np.concatenate([each.drilled for each in truth]).transpose(1, 0, 2)
    share = np.concatenate([each.depth_m for each in truth])[..., None] / 1.2
    points = PORTAL + (collar[:, None] + share * (toe - collar)[:, None]) @ USUAL.axes
    np.testing.assert_allclose(
        tables("samples")[list(POSITION)], points.reshape(-1, 3), rtol=0, atol=0.002
    )


def test_channels_keep_to_a_jumbos_ranges(tables):
    low, high = [2.5, 125, 25, 43, 180, 36, 65, 14], [6, 180, 60, 50, 197, 54, 72, 19]
    df = tables("df")[dataset_columns("df")]
    assert (((df >= low) & (df <= high)).mean() > 0.9).all()


def test_indices_track_the_simulated_rock(tables, truth):
    rounds = tables("rounds")
    for name in ("df", "sdf", "rounds"):
        frame = tables(name)
        fitted = DrillIndices.fit(frame)
        found = (
            pd.DataFrame(fitted.apply(frame), columns=fitted.names).groupby(frame["round"]).mean()
        )
        strength, broken = ([each.rock[at].mean() for each in truth] for at in (1, 2))
        assert np.corrcoef(found["hardness_index"], strength)[0, 1] > 0.5
        assert np.corrcoef(found["fracturing_index"], broken)[0, 1] > 0.7
    overbreak = [
        each.record["excavated_volume_m3"] - each.record["planned_volume_m3"] for each in truth
    ]
    assert rounds["overbreak_m3"].tolist() == pytest.approx(overbreak, abs=0.002)


def test_every_record_finds_its_logs(tables):
    assert tables("cores")["samples"].count() == 2 * ROUNDS
    assert tables("unmatched").empty


@pytest.mark.parametrize(
    ("name", "target"),
    [("cores", "ucs_mpa"), ("df", "ucs_mpa"), ("sdf", "explosives_kg"), ("sdf", "overbreak_m3")],
)
def test_targets_can_be_learned_from_the_logs_but_not_perfectly(tables, name, target):
    frame = tables(name).dropna(subset=target)
    x = frame[default_inputs(name, target, frame)].select_dtypes("number")
    x, y = ((x - x.mean()) / x.std()).dropna(axis=1).assign(one=1).to_numpy(), frame[target]
    errors, stretch = [], default_groups(frame)[0]
    for out in (stretch == each for each in stretch.unique()):
        weights = np.linalg.solve(x[~out].T @ x[~out] + np.eye(x.shape[1]), x[~out].T @ y[~out])
        errors += list(x[out] @ weights - y[out])
    assert 0.2 < 1 - np.mean(np.square(errors)) / y.var() < 0.92


@pytest.mark.parametrize("log_format", ["iredes", "boomer"])
def test_a_rounds_logs_alone_give_the_rows_that_it_has_in_a_store(tmp_path, log_format):
    small = {"holes_per_round": 4, "log_format": log_format}
    write_campaign(tmp_path / "here", 6, 3, **small)
    write_campaign(tmp_path / "there", 7, 1, site="other", seed=1, **small)
    files = write_campaign(tmp_path / "new", 7, 1, records=False, **small)
    assert all(b"Simulated" in each.read_bytes() for each in files)
    alone = tables_of(read(tmp_path / "new"))
    store = tables_of(read(*(tmp_path / each for each in ("there", "new", "here"))))
    assert len(store("samples")) == 4 * 4 * SAMPLES
    for name in ("df", "sdf", "ddf", "rounds"):
        own = values(alone(name)).drop(columns=["stretch", "chainage_m"], errors="ignore")
        within = store(name).query("round == 'R0007' and site == 'simulated-tunnel'")
        assert_frame_equal(own, within[own.columns].reset_index(drop=True), rtol=1e-12)
        for target in ("ucs_mpa", "explosives_kg", "overbreak_m3") if name != "rounds" else ():
            assert set(default_inputs(name, target, store(name))) <= set(own)


def test_both_formats_hold_the_same_readings(tables, tmp_path):
    write_campaign(tmp_path, 7, 1, holes_per_round=HOLES, log_format="boomer")
    text, xml = tables_of(read(tmp_path))("sdf"), tables("sdf").query("round == 'R0007'")
    assert text[schema.ROW_ID].tolist() == xml[schema.ROW_ID].tolist()
    np.testing.assert_allclose(*(each[dataset_columns("sdf")] for each in (text, xml)), atol=0.006)


def test_the_site_is_always_called_simulated(tmp_path):
    write_campaign(tmp_path, 1, 1, holes_per_round=1, site="A & B")
    assert tables_of(read(tmp_path))("rounds")["site"].tolist() == ["simulated-A & B"]
    with pytest.raises(BadInput, match="start at 1"):
        write_campaign(tmp_path, 0, 1)
