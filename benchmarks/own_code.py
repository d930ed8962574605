"""Rockcore's own loops, each against the best plain call of a library that could replace it.

Usage: python -m benchmarks.own_code [tree_grower] [leaf_table] [smo] [kernel_sums]

Each is timed alone, and in the job that a user waits for, by putting the library's call in its
place. A time is the least CPU time of several runs on one thread, and the two sides take turns.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import lightgbm
import numpy as np
import pandas as pd
import sklearn
from sklearn.datasets import make_friedman1
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from benchmarks.timing import cpu_seconds, print_table
from rockcore import RockRegressor
from rockcore.models import ExtraTreesRegressor, RandomForestRegressor, SVRRegressor
from rockcore.models.family import Job
from rockcore.models.predictors import Kernel, kernel_loops, trees
from rockcore.models.predictors.nodes import Nodes
from rockcore.models.regressors import boosting, forest, svr
from rockcore.simulate import lab

Lines = Iterator[dict[str, object]]
Work = Callable[[], object]
SIZES = (150, 2_000)
MANY = 100_000
UNCHECKED = {"assume_finite": True, "skip_parameter_validation": True}
SEEDS = np.random.RandomState(0)  # shared, since seeding takes longer than growing a small tree


def compare(code: str, job: str, own: Work, library: Work) -> dict[str, object]:
    """Time both sides in turn, at least three times each and for at least three seconds."""
    own(), library()  # compiles, imports and fills caches
    times: list[tuple[float, float]] = []
    while len(times) < 3 or (np.sum(times) < 3 and len(times) < 30):
        times.append((cpu_seconds(own)[0], cpu_seconds(library)[0]))
    own_s, library_s = np.min(times, axis=0)
    ratio = library_s / own_s
    return {"Code": code, "Job": job, "Own, s": own_s, "Library, s": library_s, "Gain": ratio}


def replacing(code: str, job: str, work: Work, *swaps: tuple[object, str, object]):
    """Compare some work as it is with the same work once each (owner, name, value) is swapped."""

    def with_library() -> None:
        with ExitStack() as stack:
            for swap in swaps:
                stack.enter_context(patch.object(*swap))
            work()

    return compare(code, job, work, with_library)


@cache
def cores(rows: int) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Return the inputs, strengths and holes of simulated cores that have no gaps."""
    table = lab.cores(2 * rows).dropna().head(rows)
    return table.drop(columns=["hole", "specimen", "ucs_mpa"]), table["ucs_mpa"], table["hole"]


def fit(rows: int, **options: str) -> RockRegressor:
    return RockRegressor(random_state=0, **options).fit(*cores(rows))


@cache
def fitted(rows: int) -> RockRegressor:
    return fit(rows)


def fit_job(family: type, rows: int) -> Work:
    """Return the work of fitting one family, at its default settings, on five inner folds."""
    x, y = make_friedman1(rows, 8, noise=1.0, random_state=0)
    x, y, groups = (x - 0.5) / x.std(), (y - y.mean()) / y.std(), np.arange(rows) // 5
    return partial(family.cross_fit, [Job(x, y, groups, groups % 5, family().settings(), 0)])


def default_predictions(code: str, *swaps) -> Lines:
    for rows in SIZES:
        job = f"{MANY:,} predictions, default fit of {rows:,} rows"
        yield replacing(code, job, partial(fitted(rows).predict, cores(MANY)[0]), *swaps)


def sklearn_tree(x, y, weights, leaf_rows, inputs_tried, copies, random_cuts, rng) -> Nodes:
    kind = ExtraTreeRegressor if random_cuts else DecisionTreeRegressor
    model = kind(min_samples_leaf=leaf_rows, max_features=inputs_tried, random_state=SEEDS)
    with sklearn.config_context(**UNCHECKED):
        tree = model.fit(x.T, y.T, weights, check_input=False).tree_
    children = np.column_stack([tree.children_left, tree.children_right])
    children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
    roots, columns = np.zeros(1, np.uint32), np.maximum(tree.feature, 0).astype(np.uint16)
    return Nodes(roots, children.astype(np.uint32), columns, tree.threshold, tree.value[..., 0])


def tree_grower() -> Lines:
    swap = forest, "grow_tree", sklearn_tree
    for family in (RandomForestRegressor, ExtraTreesRegressor):
        for rows in SIZES:
            job = f"{family.__name__}, {rows:,} rows"
            yield replacing("Tree grower", job, fit_job(family, rows), swap)
    for rows in SIZES:
        yield replacing("Tree grower", f"Default fit, {rows:,} rows", partial(fit, rows), swap)


def leaf_table() -> Lines:
    """The quickest rival is rockcore's own descent of the trees, so that is timed too."""
    descend = trees, "_LEAST_ROWS_LOOKED_UP", np.inf
    x, y = make_friedman1(2_000, 8, noise=1.0, random_state=0)
    booster = lightgbm.train({"num_leaves": 6, "verbosity": -1}, lightgbm.Dataset(x, y), 400)
    boosted = boosting.mean_of([booster.model_to_string()])
    for rows in (2_000, MANY):
        new = np.random.default_rng(0).random((rows, 8))

        def predict(new=new):  # a fresh copy has to make its table
            return replace(boosted).predict(new)

        job = f"400 boosted trees, {rows:,} predictions"
        by_lightgbm = partial(booster.predict, new, num_threads=1)
        yield compare("Leaf table, against LightGBM", job, predict, by_lightgbm)
        yield replacing("Leaf table, against descent", job, predict, descend)
    yield from default_predictions("Leaf table, against descent", descend)


def libsvm_dual(kernels, y, caps, epsilon, tolerance, most_steps):
    used, weights = np.flatnonzero(caps), np.zeros(len(y))
    machine = SVR(
        kernel="precomputed", C=caps.max(), epsilon=epsilon, tol=tolerance, max_iter=most_steps
    )
    with sklearn.config_context(**UNCHECKED):
        machine.fit(kernels.take(used, axis=0).take(used, axis=1), y[used])
    weights[used[machine.support_]] = machine.dual_coef_[0]
    return weights, machine.intercept_[0]


def smo() -> Lines:
    swap = svr, "solve_dual", libsvm_dual
    for rows in (150, 1_500):
        yield replacing("SMO", f"SVRRegressor, {rows:,} rows", fit_job(SVRRegressor, rows), swap)
    for family, rows in (("svr", 150), ("pso_svr", 150), ("svr", 1_500)):
        job = f"Fit of {family}, {rows:,} rows"
        yield replacing("SMO", job, partial(fit, rows, families=family), swap)


def numpy_sum_kernels(x, centres, weights, slope):
    """Return the same sums by NumPy. Its product of matrices cancels digits, so that is double."""
    centres, weights = centres[:, : x.shape[1]].astype(np.float64), weights.astype(np.float32)
    right = np.vstack([-2 * centres.T, np.ones(len(centres)), np.square(centres).sum(axis=1)])
    left = np.column_stack([x, np.einsum("ij,ij->i", x, x, dtype=np.float64), np.ones(len(x))])
    sums, step = np.empty(len(x)), max(65_536 // len(centres), 16)
    for start in range(0, len(x), step):
        r = (left[start : start + step] @ right).astype(np.float32)
        np.sqrt(np.abs(r, out=r), out=r)
        factor = 1.0 + r if slope else None
        np.exp(np.negative(r, out=r), out=r)
        sums[start : start + step] = (np.multiply(r, factor, out=r) if slope else r) @ weights
    return sums


def kernel_sums() -> Lines:
    swap = kernel_loops, "sum_kernels", numpy_sum_kernels
    rng = np.random.default_rng(0)
    for centres, rows in ((150, 2_000), (2_000, MANY)):
        model = Kernel(rng.random((centres, 8)), np.ones(8), rng.random(centres), 0, "matern", True)
        job = f"{centres:,} centres, {rows:,} predictions"
        yield replacing("Kernel sums", job, partial(model.predict, rng.random((rows, 8))), swap)
    yield from default_predictions("Kernel sums", swap)


PARTS = {part.__name__: part for part in (tree_grower, leaf_table, smo, kernel_sums)}

if __name__ == "__main__":
    warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
    print_table(found for name in sys.argv[1:] or PARTS for found in PARTS[name]())
