"""Gradient-boosted trees, grown by LightGBM."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import lightgbm
import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from rockcore.common.arrays import Floats, Ints
from rockcore.models.family import Family, Fit, Job, Variant
from rockcore.models.predictors.nodes import Nodes, join_nodes
from rockcore.models.predictors.trees import Trees, single_precision, with_gaps

_GAPS_GO_LEFT, _KNOWS_GAPS = 2, 8  # bits of a split's decision type
_RANDOM_CUTS = {"random_cuts": True, "leaves": 12, "leaf_rows": 3}
_ITERATIONS_A_CHECK = 20
_LEAST_GAIN = 0.002  # of the held-out squared error, from one check to the next


@dataclass(eq=False, repr=False)
class BoostingRegressor(Family):
    """Gradient-boosted trees.

    Parameters
    ----------
    trees : int
        The most trees. With inner folds, their pooled error decides how many are kept.
    rate : float
        The learning rate, by which each tree is shrunk.
    leaves : int
        The most leaves in a tree.
    leaf_rows : int
        The fewest rows in a leaf.
    input_share : float
        The share of the inputs that each split may choose from.
    random_cuts : bool
        Try one random cut of each input, in place of the best.
    random_state : int or None
        Decides every random draw.
    """

    space: ClassVar = {
        "leaves": IntDistribution(3, 24, log=True),
        "leaf_rows": IntDistribution(3, 20, log=True),
        "input_share": FloatDistribution(0.4, 1.0),
    }
    variants = (Variant(), Variant(0.5, _RANDOM_CUTS, sees_gaps=True))
    more_variants = (Variant(0.5, _RANDOM_CUTS), Variant(sees_gaps=True))
    obeys_signs = True

    trees: int = 400
    rate: float = 0.1
    leaves: int = 6
    leaf_rows: int = 5
    input_share: float = 0.6
    random_cuts: bool = False
    random_state: int | None = None

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        boosters = (_advance(_start(job), job.settings["trees"]) for job in jobs)
        return [Fit(mean_of([booster.model_to_string()])) for booster in boosters]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        fits = []
        for job in jobs:
            gappy = replace(job, x=cast(Floats, with_gaps(job.x, job.gap_flags)))
            texts, details, out_of_fold = boost_folds(gappy, _ITERATIONS_A_CHECK)
            fits.append(Fit(mean_of(texts, job.gap_flags), details, out_of_fold))
        return fits


def boost_folds(
    job: Job, iterations_a_check: int, link: Callable[[Floats], Floats] = np.copy
) -> tuple[list[str], dict[str, Any], Floats]:
    """Boost without each inner fold, in step, until their pooled error stops falling.

    Returns each fold's model as LightGBM's text, the fit's details, and the out-of-fold
    predictions. The error is taken every `iterations_a_check`. `link` turns raw scores into
    predictions.
    """
    held_out = job.held_out()
    boosters = [_start(job.on(~rows)) for rows in held_out]
    x = job.x.astype(np.float32)
    running = np.zeros(job.y.shape)
    curve: list[float] = []
    for done in range(0, job.settings["trees"], iterations_a_check):
        iterations = min(iterations_a_check, job.settings["trees"] - done)
        for rows, booster in zip(held_out, boosters, strict=True):
            before = booster.current_iteration()
            if _advance(booster, iterations).current_iteration() > before or not done:
                running[rows] += booster.predict(x[rows], before, raw_score=True, num_threads=1)
        curve.append(float(np.mean((link(running) - job.y) ** 2)))
        if curve[-1] <= min(curve):
            kept, out_of_fold = done + iterations, link(running)
        if len(curve) > 2 and min(curve[-2:]) > (1 - _LEAST_GAIN) * min(curve[:-2]):
            break
    texts = [booster.model_to_string(num_iteration=kept) for booster in boosters]
    return texts, {"trees": kept, "validation_curve": curve}, out_of_fold


def mean_of(model_texts: Sequence[str], gap_flags: Ints | None = None) -> Trees:
    """Return the mean of one or more models that are given as LightGBM's text."""
    nodes = join_nodes([_read_nodes(text, gap_flags is not None) for text in model_texts])
    values = nodes.values * np.float32(1 / len(model_texts))
    return Trees(nodes.roots, nodes.children, nodes.columns, nodes.thresholds, values, gap_flags)


def _start(job: Job) -> lightgbm.Booster:
    parameters = {
        "objective": "l2",
        "metric": "none",
        "learning_rate": job.settings["rate"],
        "num_leaves": job.settings["leaves"],
        "min_data_in_leaf": job.settings["leaf_rows"],
        "feature_fraction_bynode": job.settings["input_share"],
        "extra_trees": job.settings["random_cuts"],
        "bagging_fraction": 0.7 if len(job.y) >= 10 else 1.0,
        "bagging_freq": 1,
        "lambda_l2": 1.0,
        "max_bin": 63,
        "min_data_in_bin": 1,
        "seed": job.seed,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if job.directions is not None:
        parameters["monotone_constraints"] = job.directions.tolist()
    target = job.y
    if target.ndim > 1:  # the indicators of classes
        parameters |= {"objective": "multiclass", "num_class": target.shape[1]}
        target = target.argmax(axis=1)
    rows = lightgbm.Dataset(job.x.astype(np.float32), target, params=parameters)
    return lightgbm.Booster(parameters, rows)


def _advance(booster: lightgbm.Booster, iterations: int) -> lightgbm.Booster:
    for _ in range(iterations):
        booster.update()
    return booster


def _read_nodes(model_text: str, sees_gaps: bool) -> Nodes:
    """Read LightGBM's text, where a tree lists its splits and its leaves apart; ~k is leaf k."""

    def field(name: str, dtype: type) -> np.ndarray:
        lines = re.findall(rf"\n{name}=([^\n]*)", model_text)
        return np.array(" ".join(lines).split(), dtype)

    leaves = field("num_leaves", np.int64)
    sizes = 2 * leaves - 1
    roots = np.cumsum(sizes) - sizes
    itself = np.arange(sizes.sum())
    is_split = itself < np.repeat(roots + leaves - 1, sizes)

    listed = np.column_stack([field("left_child", np.int64), field("right_child", np.int64)])
    first_split, first_leaf = (
        np.repeat(at, leaves - 1)[:, None] for at in (roots, roots + leaves - 1)
    )
    children = np.column_stack([itself, itself]).astype(np.uint32)
    children[is_split] = np.where(listed < 0, first_leaf + ~listed, first_split + listed)
    columns, thresholds, values = (np.zeros(len(itself), kind) for kind in ("u2", "f4", "f4"))
    columns[is_split] = field("split_feature", np.int64)
    thresholds[is_split] = single_precision(field("threshold", np.float64))
    values[~is_split] = field("leaf_value", np.float64)
    if sees_gaps:
        kinds = field("decision_type", np.int64)
        # Where LightGBM met no gap in a column, it takes one for zero.
        gap_goes_right = np.where(
            kinds & _KNOWS_GAPS, ~kinds & _GAPS_GO_LEFT > 0, thresholds[is_split] < 0
        )
        columns[is_split] = 2 * columns[is_split] + gap_goes_right  # see `Trees.gap_flags`
    return Nodes(roots.astype(np.uint32), children, columns, thresholds, values)
