"""Growing one regression tree, by Breiman's best cuts or Geurts's random ones.

A study grows thousands of trees. This sorts a tree's rows once, where scikit-learn sorts them at
every node, and it costs far less to call.
"""

from typing import Any

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.models.compiled import compiled
from rockcore.models.predictors.nodes import Nodes
from rockcore.models.solvers.monotone_leaves import order_leaves

_TIE = 1 + 1e-9  # the first of two equal gains wins, however their sums were rounded


def grow_tree(x: np.ndarray, *arguments: Any, directions: Ints | None = None) -> Nodes:
    """Return one tree, grown on `x` as columns × rows. `arguments` follow `order` in `_grow`.

    It never falls with a column whose direction is 1, nor rises with one of -1.
    """
    order = x.argsort().astype(np.uint32)
    children, columns, thresholds, means, weights = _grow(x, order, *arguments)
    if directions is not None:
        order_leaves(children, columns, thresholds, means.reshape(-1), weights, directions)
    return Nodes(np.zeros(1, np.uint32), children, columns, thresholds, means)


@compiled(error_model="numpy")
def _grow(
    x: np.ndarray,
    order: np.ndarray,
    y: Floats,
    weights: Floats,
    leaf_rows: int,
    inputs_tried: int,
    copies: int,
    random_cuts: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, Floats, Floats, Floats]:
    """Return each node's children, column, threshold, mean and weight. A leaf is its own children.

    Parameters
    ----------
    x, order
        Columns × rows, and each column's rows by rising value. `order` is overwritten.
    y, weights
        The targets as outputs × rows, and how often each row was drawn.
    leaf_rows, inputs_tried
        The fewest rows in a leaf, and how many inputs each split may choose from.
    copies
        How many neighbouring columns stand for one input, of which a split tries one: 2 for trees
        that see gaps (see `Trees.gap_flags`), and otherwise 1.
    random_cuts
        Try one random cut of each input, in place of its best.
    """
    rows = x.shape[1]
    children, spans = np.zeros((2 * rows, 2), np.uint32), np.zeros((2 * rows, 2), np.int64)
    columns, thresholds = np.zeros(2 * rows, np.uint16), np.zeros(2 * rows)
    means, totals = np.zeros((2 * rows, len(y))), np.zeros(2 * rows)
    inputs, gains, residuals = np.arange(len(x) // copies), np.zeros(rows), np.zeros(y.shape)
    goes_left, spare = np.zeros(rows, np.uint32), np.zeros(rows + 1, np.uint32)
    spans[0, 1], nodes, node = rows, 1, -1
    while (node := node + 1) < nodes:
        start, stop = spans[node, 0], spans[node, 1]
        children[node, 0] = children[node, 1] = node
        weight, varies = _centre(order[0, start:stop], y, weights, means[node], residuals)
        totals[node] = weight
        if stop - start < 2 * leaf_rows or not varies:
            continue
        most_gain, left_rows, any_varies = -1.0, 0, False
        for tried in range(len(inputs)):
            if tried >= inputs_tried and any_varies:
                break
            drawn = tried + int(rng.random() * (len(inputs) - tried))
            inputs[tried], inputs[drawn] = inputs[drawn], inputs[tried]
            column = inputs[tried] * copies + int(rng.random() * copies)
            values, ranked = x[column], order[column, start:stop]
            if values[ranked[0]] == values[ranked[-1]]:
                continue
            any_varies = True
            fewest, most, threshold = leaf_rows, len(ranked) - leaf_rows, 0.0
            if random_cuts:
                count, threshold = _cut_at(values, ranked, rng.random())
                if not fewest <= count <= most:
                    continue
                fewest = most = count
            _gains(ranked[:most], residuals, weights, weight, fewest, gains)
            for count in range(fewest, most + 1):
                below, above = values[ranked[count - 1]], values[ranked[count]]
                if gains[count] > _TIE * most_gain and below < above:
                    most_gain, left_rows, columns[node] = gains[count], count, column
                    thresholds[node] = threshold if random_cuts else 0.5 * below + 0.5 * above
        if left_rows:
            _partition(order, start, stop, columns[node], left_rows, goes_left, spare)
            children[node, 0], children[node, 1] = nodes, nodes + 1
            spans[nodes, 0], spans[nodes + 1, 1] = start, stop
            spans[nodes, 1] = spans[nodes + 1, 0] = start + left_rows
            nodes += 2
    return children[:nodes], columns[:nodes], thresholds[:nodes], means[:nodes], totals[:nodes]


@compiled(error_model="numpy")
def _centre(
    rows: np.ndarray, y: Floats, weights: Floats, means: Floats, residuals: Floats
) -> tuple[float, bool]:
    """Fill in a node's means and its weighted residuals. Return its weight, and if y varies."""
    weight, varies = 0.0, False
    for row in rows:
        weight += float(weights[row])
    for output in range(len(y)):
        total = 0.0
        for row in rows:
            total += weights[row] * y[output, row]
            varies |= y[output, row] != y[output, rows[0]]
        means[output] = total / weight
        for row in rows:
            residuals[output, row] = weights[row] * (y[output, row] - total / weight)
    return weight, varies


@compiled(error_model="numpy")
def _cut_at(values: np.ndarray, ranked: np.ndarray, share: float) -> tuple[int, float]:
    """Cut at a share of the finite values' range. Return the rows on the left, and the cut."""
    first, last = 0, len(ranked) - 1
    while values[ranked[first]] == -np.inf:
        first += 1
    while values[ranked[last]] == np.inf:
        last -= 1
    low, high = float(values[ranked[first]]), float(values[ranked[last]])
    if low == high:  # only the gaps differ
        return (first, -np.inf) if first else (last + 1, np.inf)
    threshold = low + share * (high - low)
    while first < last and values[ranked[first]] <= threshold:
        first += 1
    return first, threshold


@compiled(error_model="numpy")
def _gains(
    ranked: np.ndarray,
    residuals: Floats,
    weights: Floats,
    weight: float,
    fewest: int,
    gains: Floats,
) -> None:
    """Set `gains[n]`, from `fewest` on, in proportion to the squared error saved by n rows left."""
    for count in range(fewest, len(ranked) + 1):
        gains[count] = 0.0
    for output in range(len(residuals)):
        residual, left = 0.0, 0.0
        for at in range(len(ranked)):
            residual += residuals[output, ranked[at]]
            left += weights[ranked[at]]
            if at + 1 >= fewest:
                gains[at + 1] += residual * residual / (left * (weight - left))


@compiled(error_model="numpy")
def _partition(
    order: np.ndarray,
    start: int,
    stop: int,
    split_column: int,
    left_rows: int,
    goes_left: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Move a node's left rows ahead of its right ones in every column, and keep both sorted."""
    for at in range(start, stop):
        goes_left[order[split_column, at]] = at < start + left_rows
    for column in range(len(order)):
        ranked, left, right = order[column, start:stop], np.uint64(0), np.uint64(0)
        for row in ranked:  # written to both sides, since a branch would be mispredicted
            ranked[left] = spare[right] = row
            left += goes_left[row]
            right += np.uint64(1) - goes_left[row]
        for at in range(len(ranked) - left_rows):
            ranked[left_rows + at] = spare[at]
