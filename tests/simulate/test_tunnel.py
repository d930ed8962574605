"""The simulated tunnel, through the readers and the processing."""

import numpy as np
import pandas as pd
import pytest

from rockcore import schema
from rockcore.drilling import clean
from rockcore.drilling.columns import POSITION
from rockcore.drilling.indices import DrillIndices
from rockcore.drilling.roles import default_inputs
from rockcore.drilling.tables import build, dataset_columns
from rockcore.errors import BadInput
from rockcore.read.formats import read_files
from rockcore.read.sources import gather, load
from rockcore.simulate.rounds import AXES, PORTAL, simulate_round
from rockcore.simulate.tunnel import write_campaign

ROUNDS, HOLES, SAMPLES = 30, 12, 12


def read(folder):
    [campaign] = gather([folder])
    reading = read_files(load(campaign.files), mapping=campaign.mapping)
    assert not [each for each in reading.files if each.refused or each.notes]
    assert schema.REJECTED not in reading.records
    raw = reading.records | {"samples": clean.flag_samples(reading.records["samples"])}
    return lambda name: build(name, lambda kind: raw.get(kind, pd.DataFrame()))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tunnel")
    write_campaign(folder, 1, ROUNDS, holes_per_round=HOLES)
    return read(folder)


@pytest.fixture(scope="module")
def truth():
    return [simulate_round(n + 1, HOLES, SAMPLES, seed=0) for n in range(ROUNDS)]


def test_planted_faults_are_flagged_and_nothing_else(tables, truth):
    planted = np.ravel([each.faults for each in truth])
    assert set(planted) == {"", *clean.REASONS} - {clean.GAP}
    assert tables("samples")["flag"].tolist() == planted.tolist()


def test_long_holes_have_rod_changes(tmp_path):
    write_campaign(tmp_path, 1, 1, holes_per_round=3, samples_per_hole=70)
    stops = read(tmp_path)("samples").query("flag == @clean.STOP")["depth_m"].value_counts()
    assert stops[[3.2, 6.3]].tolist() == [3, 3]


def test_positions_are_recovered(tables, truth):
    collar, toe = np.concatenate([each.drilled for each in truth]).transpose(1, 0, 2)
    share = np.concatenate([each.depth_m for each in truth])[..., None] / 1.2
    points = PORTAL + (collar[:, None] + share * (toe - collar)[:, None]) @ AXES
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
        found = pd.DataFrame(fitted.apply(frame), columns=fitted.names).groupby(frame["round"]).mean()
        strength, broken = ([each.rock[at].mean() for each in truth] for at in (1, 2))
        assert np.corrcoef(found["hardness_index"], strength)[0, 1] > 0.5
        assert np.corrcoef(found["fracturing_index"], broken)[0, 1] > 0.7
    overbreak = [each.record["excavated_volume_m3"] - each.record["planned_volume_m3"] for each in truth]
    assert rounds["overbreak_m3"].tolist() == pytest.approx(overbreak, abs=0.002)


def test_a_model_of_cores_can_read_logs_by_depth(tables):
    cores, df = tables("cores"), tables("df")
    assert len(cores) == 2 * ROUNDS
    assert tables("unmatched").empty
    assert cores["penetration_rate_m_min"].corr(cores["ucs_mpa"]) < -0.5
    inputs = default_inputs("cores", "ucs_mpa", list(cores))[0]
    assert set(schema.CHANNELS) <= {*inputs, *DrillIndices.fit(cores).needs} <= set(df)


@pytest.mark.parametrize("log_format", ["iredes", "boomer"])
def test_a_round_alone_reads_as_it_does_within_a_campaign(tables, tmp_path, log_format):
    files = write_campaign(tmp_path, 7, 1, holes_per_round=HOLES, log_format=log_format, records=False)
    assert all(b"Simulated" in each.read_bytes() for each in files)
    alone, columns = read(tmp_path)("sdf"), dataset_columns("sdf")
    within = tables("sdf").query("round == 'R0007'")
    assert alone[schema.ROW_ID].tolist() == within[schema.ROW_ID].tolist()
    np.testing.assert_allclose(alone[columns], within[columns], atol=0.006)


def test_the_site_is_always_called_simulated(tmp_path):
    write_campaign(tmp_path, 1, 1, holes_per_round=1, site="A & B")
    assert read(tmp_path)("rounds")["site"].tolist() == ["simulated-A & B"]
    with pytest.raises(BadInput, match="start at 1"):
        write_campaign(tmp_path, 0, 1)
