"""A run says when its target has changed character, and only then."""

import numpy as np
import pandas as pd
import pytest

from rockcore.analysis.target_change import target_change
from tests.study.examples import snapshot_of

LATER = np.arange(200) >= 120


def change_in(alter, seed=0, **settings):
    rng = np.random.default_rng(seed)
    charge = alter(rng.normal(100, 10, 200) + np.repeat(rng.normal(0, 5, 20), 10), rng)
    rows = pd.DataFrame({"round": range(200), "area_m2": rng.random(200), "charge_kg": charge})
    return target_change(snapshot_of(rows, target="charge_kg", **settings))


def a_third_unblasted(charge, rng):
    return np.where(LATER & (rng.random(200) < 1 / 3), 0, charge)


@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (a_third_unblasted, "rows by round, it is 0 in"),
        (lambda charge, rng: charge + 50 * LATER, "its median is 14"),
        (lambda charge, rng: charge + rng.normal(0, 45, 200) * LATER, "distance from the median"),
    ],
)
def test_a_change_is_described(alter, words):
    assert words in change_in(alter)


def test_a_steady_or_unordered_target_raises_no_caution():
    assert [change_in(lambda charge, rng: charge, seed) for seed in range(10)] == [""] * 10
    assert change_in(a_third_unblasted, order="none") == ""
