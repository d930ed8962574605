"""The rules that hold a campaign back, put directly to a champion and some new rows."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from rockcore.analysis.drift import Incumbent
from rockcore.analysis.evaluation import evaluate
from rockcore.analysis.final_fit import FINAL, final_model
from rockcore.analysis.screening import Judge
from rockcore.learn.splits import Split
from rockcore.simulate import lab
from rockcore.study.cross_validation import fit_block
from rockcore.study.definition import Study
from rockcore.study.summary import Headline
from tests.study.examples import score_splits, snapshot_of

KNOWN, NEW = lab.cores(180), lab.cores(36, seed=1)
INPUTS = ["porosity_pct", "bulk_density_g_cm3", "vp_m_s"]


@cache
def champion(target):
    snapshot, study = snapshot_of(KNOWN, target=target, inputs=INPUTS), Study(target=target)
    splits = [*(Split("repeat", number) for number in range(5)), FINAL]
    fits = {name: fit_block(snapshot, study, name, splits) for name in ("mean", "gaussian_process")}
    by_split = {split: {name: fits[name][at] for name in fits} for at, split in enumerate(splits)}
    model = final_model(snapshot, study, by_split.pop(FINAL))
    results = evaluate(snapshot, study, score_splits(snapshot, study, by_split))
    headline = Headline(**results.summary["headline"])
    return Incumbent(1, model, snapshot, results.tables["predictions"], headline)


def fault(new, target="ucs_mpa"):
    rows = pd.concat([KNOWN, new], ignore_index=True)
    is_new = np.arange(len(rows)) >= len(KNOWN)
    snapshot = snapshot_of(rows, target=target, inputs=INPUTS)
    return Judge(champion(target), snapshot).fault(is_new, ~is_new)


def shuffled(column):
    return NEW.assign(**{column: np.random.default_rng(0).permutation(NEW[column])})


@pytest.mark.parametrize("target", ["ucs_mpa", "rock_type"])
def test_sound_campaigns_pass(target):
    assert [fault(lab.cores(36, seed), target) for seed in range(1, 7)] == [None] * 6


@pytest.mark.parametrize(("factor", "words"), [(10, "10 times too large"), (0.001, "too small")])
@pytest.mark.parametrize("rows", [2, 36])
def test_a_target_off_by_a_power_of_ten_is_held_however_few_its_rows(rows, factor, words):
    found = fault(NEW[:rows].assign(ucs_mpa=factor * NEW["ucs_mpa"]))
    assert found.is_of_target
    assert words in found.why


@pytest.mark.parametrize("target", ["ucs_mpa", "rock_type"])
def test_a_steady_input_in_another_unit_is_named(target):
    found = fault(NEW.assign(vp_m_s=NEW["vp_m_s"] / 1000), target)
    assert found == ("its vp_m_s is about 1,000 times too small", False, False)


@pytest.mark.parametrize("target", ["ucs_mpa", "rock_type"])
def test_shuffled_targets_are_held_against_the_headline_error(target):
    found = fault(shuffled(target), target)
    assert found.why.endswith(f"against the usual {champion(target).headline.error:.4g}")


def test_two_odd_rows_within_range_pass():
    assert fault(NEW[:2].assign(ucs_mpa=[KNOWN["ucs_mpa"].min(), KNOWN["ucs_mpa"].max()])) is None


def test_new_rock_passes_if_it_can_be_learned_or_is_a_new_class():
    tuff = NEW.assign(porosity_pct=40 + NEW["porosity_pct"] / 10, ucs_mpa=55 + NEW["ucs_mpa"] / 50)
    assert fault(tuff) is None
    assert fault(NEW.assign(rock_type="andesite"), "rock_type") is None


def test_a_few_wrong_classes_pass():
    wrong = NEW["rock_type"].mask(NEW.index < 2, NEW["rock_type"].iloc[-1])
    assert fault(NEW.assign(rock_type=wrong), "rock_type") is None


def test_a_trained_round_is_not_new_when_reread_gives_its_id_back_to_another_heading():
    def snapshot(**columns):
        trained = champion("ucs_mpa").snapshot
        roles = replace(trained.roles, places={"heading": "heading", "stretch": "stretch"})
        return replace(trained, roles=roles, rows=trained.rows[:2].assign(**columns))

    south = snapshot(heading="South", stretch="1", _row_id=[1, 2])
    parted = snapshot(heading="South", stretch="2", _row_id=[3, 4]).rows
    north = snapshot(heading="North", stretch="1", _row_id=[1, 2], ucs_mpa=1.0).rows
    both = replace(south, rows=pd.concat([north, parted], ignore_index=True))
    assert list(replace(champion("ucs_mpa"), snapshot=south).matches(both)) == [-1, -1, 0, 1]
