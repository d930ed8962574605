"""Growing trees, against scikit-learn; and a table of their leaves, against their descent."""

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.datasets import make_friedman1

from rockcore.models import find_family
from rockcore.models.predictors.leaf_table import LeafTable
from rockcore.models.predictors.nodes import join_nodes
from rockcore.models.predictors.trees import Trees, as_compared, single_precision
from rockcore.models.solvers.tree_growing import grow_tree


def grown(x, y, leaf_rows, weights=None, random_cuts=False, gap_flags=None, seed=0):
    columns = as_compared(x, gap_flags).T.copy()
    nodes = grow_tree(
        columns,
        y.reshape(len(y), -1).T.copy(),
        np.ones(len(y)) if weights is None else weights,
        leaf_rows,
        x.shape[1],
        len(columns) // x.shape[1],
        random_cuts,
        np.random.default_rng(seed),
    )
    values = nodes.values.reshape(-1, *y.shape[1:]).astype(np.float32)
    thresholds = single_precision(nodes.thresholds)
    return Trees(nodes.roots, nodes.children, nodes.columns, thresholds, values, gap_flags)


@pytest.mark.parametrize("seed", range(6))
def test_best_cuts_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(200, 4)).round(1), rng.normal(size=(200, 3) if seed % 2 else 200)
    weights = rng.integers(1, 4, 200).astype(float)
    oracle = tree.DecisionTreeRegressor(min_samples_leaf=1 + seed).fit(x, y, weights)
    trees = grown(x, y, 1 + seed, weights)
    assert trees.predict(x) == pytest.approx(oracle.predict(x), abs=1e-6)
    assert trees.thresholds[0] == pytest.approx(oracle.tree_.threshold[0], abs=1e-6)


@pytest.mark.parametrize("random_cuts", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_each_leaf_is_the_mean_of_the_rows_that_reach_it_with_gaps_or_without(seed, random_cuts):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 1 + seed, (150, 5)) * 0.1, rng.normal(size=150)
    x[:, 3:] = rng.random((150, 2)) < 0.4
    predicted = grown(x, y, 3, None, random_cuts, np.array([3, 4, -1]), seed).predict(x)
    leaves, leaf_of_row, counts = np.unique(predicted, return_inverse=True, return_counts=True)
    assert len(leaves) > 1 and counts.min() >= 3
    assert leaves == pytest.approx(np.bincount(leaf_of_row, y) / counts, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("extra_trees", ensemble.ExtraTreesRegressor),
        ("random_forest", ensemble.RandomForestRegressor),
    ],
)
def test_a_forest_predicts_as_scikit_learns_does_but_for_chance(name, oracle):
    x, y = make_friedman1(600, 6, noise=0.5, random_state=0)
    ours = find_family(name)(trees=150, leaf_rows=2, input_share=0.5, random_state=0)
    theirs = oracle(150, min_samples_leaf=2, max_features=0.5, random_state=0)
    ours, theirs = (model.fit(x[:200], y[:200]).predict(x[200:]) for model in (ours, theirs))
    assert np.std(ours - theirs) < 0.08 * y.std()
    assert np.std(ours - y[200:]) == pytest.approx(np.std(theirs - y[200:]), rel=0.08)


@pytest.mark.parametrize("seed", range(6))
def test_a_table_of_leaves_gives_what_a_descent_does_to_the_last_digit(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 9, (300, 3)).astype(float), rng.normal(size=(300, 1 + seed % 2))
    # From a lone leaf to more than two words of them.
    leaf_rows = [(200, 100, 20), (200, 12, 4), (200, 2, 1)][seed % 3]
    trees = Trees(**vars(join_nodes([grown(x, y if seed % 2 else y[:, 0], n) for n in leaf_rows])))
    rows = rng.integers(-1, 19, (3_001, 3)) / 2  # half of them lie on a threshold
    assert LeafTable.if_quicker(trees)
    assert np.array_equal(trees.predict(rows), trees.sum_over(rows, np.ones((1, 3), bool)))
