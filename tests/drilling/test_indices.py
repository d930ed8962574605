import numpy as np
import pandas as pd
import pytest

from rockcore.common.packing import pack, unpack
from rockcore.drilling import columns
from rockcore.drilling.indices import DrillIndices, fit_columns


@pytest.fixture(scope="module")
def rows():
    """Two rigs of which one is twice as fast, a loss with depth, and a known hardness."""
    rng = np.random.default_rng(0)
    hard, depth, feed = rng.normal(size=600), rng.uniform(0, 5, 600), rng.uniform(30, 60, 600)
    rig = rng.choice(["A", "B"], 600)
    return pd.DataFrame(
        {
            "hard": hard,
            "rig": rig,
            "hole": np.arange(600) // 10,
            columns.LOG_DEPTH: depth,
            columns.FEED: feed,
            columns.RATE: feed**0.9 * np.exp(-3 - 0.1 * depth - 0.2 * hard) * (1 + (rig == "B")),
            columns.ROTATION: rng.normal(45, 2, 600),
            columns.FLUSH: rng.normal(16, 1, 600),
            **{name: rng.exponential(size=600) for name in columns.VARIANCES.values()},
        }
    )


def indices_of(fitted, frame):
    return pd.DataFrame(fitted.apply(frame), columns=fitted.names)


def test_hardness_is_free_of_rig_depth_and_feed(rows):
    hardness = indices_of(DrillIndices.fit(rows), rows)["hardness_index"]
    assert hardness.corr(rows["hard"]) > 0.98
    assert hardness.std() == pytest.approx(2, abs=0.15)  # in steps of 0.1


def test_the_trend_of_a_single_hole_is_left_in(rows):
    one = rows[rows["rig"] == "A"].assign(hole=0).reset_index()
    hardness = indices_of(DrillIndices.fit(one), one)["hardness_index"]
    assert hardness.corr(one[columns.LOG_DEPTH]) > 0.4


def test_fracturing_water_and_relative_energy_follow_their_definitions(rows):
    rows = rows.drop(columns="rig")
    found = indices_of(DrillIndices.fit(rows), rows)
    relative = [
        rows[name] / rows[channel] ** 2 + 1e-4 for channel, name in columns.VARIANCES.items()
    ]
    expected = np.sqrt(sum(each / each.median() for each in relative) / 2)
    np.testing.assert_allclose(found["fracturing_index"], expected, rtol=1e-3)
    assert found["water_index"].corr(rows[columns.FLUSH]) > 0.99
    work = rows[columns.ROTATION] / rows[columns.RATE]
    np.testing.assert_allclose(found["relative_specific_energy"], work / work.median(), rtol=1e-3)


def test_teales_specific_energy():
    known = {"thrust_kn": 10, "torque_n_m": 500, columns.SPEED: 100, "bit_diameter_mm": 100}
    frame = pd.DataFrame({columns.RATE: [0.5, 0.0], **known})
    energy = indices_of(DrillIndices.fit(frame), frame)["specific_energy_mpa"]
    assert energy.tolist() == pytest.approx([81.27, np.nan], abs=0.005, nan_ok=True)


def test_a_row_depends_on_no_other_and_survives_storage(rows):
    fitted = DrillIndices.fit(rows)
    alone = unpack(pack(fitted)).apply(rows[fitted.needs].iloc[[7]])
    np.testing.assert_array_equal(alone, fitted.apply(rows)[[7]])


def test_fitting_reads_only_the_columns_it_names(rows):
    one = rows.assign(hole=0)
    assert "hard" not in fit_columns(one)
    assert pack(DrillIndices.fit(one[fit_columns(one)])) == pack(DrillIndices.fit(one))


def test_an_unseen_rig_gets_the_pooled_fit(rows):
    pooled = DrillIndices.fit(rows.drop(columns="rig")).apply(rows)
    np.testing.assert_array_equal(DrillIndices.fit(rows).apply(rows.assign(rig="C")), pooled)


def test_rows_without_channels_have_no_indices(rows):
    assert DrillIndices.fit(rows[["rig", "hard"]]) is None
    assert DrillIndices.fit(rows[:0]) is None
    assert np.isnan(DrillIndices.fit(rows).apply(rows[["rig"]])).all()
