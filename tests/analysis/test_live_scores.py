"""Drift and poor spells, in track records that are made up."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from rockcore.analysis.drift import _shifts
from rockcore.analysis.track_record import poor_spell


def record(errors, rows_a_group=1, **columns):
    """Each group lands alone. The usual error is 1, and the rule's is twice the forecast's."""
    group, loss = np.arange(len(errors)) // rows_a_group, np.square(errors)
    lines = {"group": group, "landing": group + 1, "loss": loss, "rule_loss": 4 * loss}
    lines |= {"covered": loss < 1.645**2, "usual_loss": 1.0, "held": False}
    return pd.DataFrame(lines | columns)


def test_shifts_are_kolmogorovs_distances():
    rng = np.random.default_rng(0)
    ranks, period = rng.beta(2, 3, 200), rng.integers(7, size=200)
    expected = [kstest(ranks[period == each], "uniform").statistic for each in range(7)]
    assert _shifts(ranks, period) == pytest.approx(expected)


def test_a_spell_needs_several_groups_keeps_its_start_and_ends():
    errors = np.r_[np.full(20, 0.5), np.full(30, 10.0), np.full(20, 0.5)]
    spells = [poor_spell(record(errors[:end])) for end in range(1, 71)]
    assert not any(spells[:22]) and not any(spells[-3:])
    assert {spell.since for spell in spells[22:55]} == {23}
    assert "covered 0% of the last 30 rows; the error was 10.0 times the usual" in spells[49].why
    assert not poor_spell(record(np.full(1000, 1e6), rows_a_group=500))
    assert not poor_spell(record(errors[:50], held=errors[:50] > 1))


def test_a_rule_that_is_mostly_exact_but_worse_on_average_raises_no_alarm():
    is_change = np.arange(300) % 6 == 0
    losses = {"loss": np.where(is_change, 0.8, 0.1), "rule_loss": 2.0 * is_change}
    assert not poor_spell(record(np.zeros(300), usual_loss=0.22, **losses))
    assert "times the rule's" in poor_spell(record(np.ones(50), rule_loss=0.1)).why
