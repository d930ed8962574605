from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.common.errors import BadInput
from rockcore.drilling.datasets import window_correlations
from rockcore.drilling.tables import dataset_columns
from tests.drilling.examples import log, table


def by_corrcoef(values, window):
    means = []
    for pair in combinations(range(values.shape[1]), 2):
        windows = [values[at : at + window, pair].T for at in range(len(values) - window + 1)]
        r = [np.corrcoef(each)[0, 1] for each in windows if (np.ptp(each, axis=1) > 0).all()]
        means.append(np.mean(r) if r else 0)
    return means


@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(3, 7), st.integers(0, 99))
def test_correlations_equal_corrcoef_with_gaps_and_constant_windows(lengths, window, seed):
    hole = np.repeat(np.arange(len(lengths)), lengths)
    rng = np.random.default_rng(seed)
    values = rng.choice([190.1, 190.3, 190.8, np.nan], (len(hole), 3), p=[0.65, 0.15, 0.15, 0.05])
    expected = [by_corrcoef(values[hole == each], window) for each in range(len(lengths))]
    np.testing.assert_allclose(window_correlations(values, hole, window), expected, atol=1e-12)


def test_a_hole_may_span_blocks_of_windows():
    values = np.random.default_rng(0).normal(size=(4200, 2))
    hole = np.repeat([0, 1, 2], [4090, 60, 50])
    assert window_correlations(values, hole)[1] == pytest.approx(by_corrcoef(values[hole == 1], 5))


@pytest.mark.parametrize("window", [5, 7])
def test_ddf_has_each_holes_correlations(window):
    logs = [log("1"), log("2", rows=3), log("3")]
    ddf = table("ddf", window, samples=logs)[dataset_columns("ddf")]
    expected = [by_corrcoef(each[dataset_columns("df")].to_numpy(), window) for each in logs[::2]]
    np.testing.assert_allclose(ddf, expected, atol=1e-12)


def test_a_window_too_short_is_refused():
    with pytest.raises(BadInput, match="3 or more"):
        table("ddf", 2, samples=[log()])
