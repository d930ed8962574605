"""Make a grown tree monotone in some columns, by moving its leaves as little as need be.

The usual way bounds all of one side of a split by all of the other, which flattens the effect of
every other input. Here only leaves that a row can cross between are held in order.
"""

import numpy as np

from rockcore.common.arrays import Floats, Ints
from rockcore.models.compiled import compiled

_SWEEPS = 4


@compiled(error_model="numpy")
def order_leaves(
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: Floats,
    values: Floats,
    weights: Floats,
    directions: Ints,
) -> None:
    """Change the leaves' `values` in place, to rise with columns of direction 1 and fall with -1.

    A child is numbered after its parent, and a leaf is its own children.
    """
    pairs = _neighbours(children, columns, thresholds, directions)
    for _ in range(_SWEEPS):  # pool the pairs that are out of order, which settles nearly all
        for low, high in pairs:
            if values[low] > values[high]:
                total = weights[low] * values[low] + weights[high] * values[high]
                values[low] = values[high] = total / (weights[low] + weights[high])
    # The least monotone values above these and the greatest below, of which the mean is monotone.
    above, below, is_settled = values.copy(), values.copy(), False
    while not is_settled:
        is_settled = True
        for low, high in pairs:
            if above[low] > above[high] or below[low] > below[high]:
                above[high], below[low] = max(above[low], above[high]), min(below[low], below[high])
                is_settled = False
    values[:] = 0.5 * (above + below)


@compiled(error_model="numpy")
def _neighbours(
    children: np.ndarray, columns: np.ndarray, thresholds: Floats, directions: Ints
) -> list[tuple[int, int]]:
    """List the leaves that touch across a split of a signed column, the lower one first."""
    starts = np.full((len(children), len(directions)), -np.inf)
    ends = np.full((len(children), len(directions)), np.inf)
    for node in range(len(children)):
        left, right = children[node, 0], children[node, 1]
        if left != node:
            for column in range(len(directions)):
                starts[left, column] = starts[right, column] = starts[node, column]
                ends[left, column] = ends[right, column] = ends[node, column]
            ends[left, columns[node]] = starts[right, columns[node]] = thresholds[node]

    pairs, waiting = [(0, 0)], np.zeros((len(children) + 1, 2), np.int64)
    for node in range(len(children) - 1, -1, -1):
        signed = columns[node]
        if children[node, 0] == node or not directions[signed]:
            continue
        waiting[0, 0], waiting[0, 1], count = children[node, 0], children[node, 1], 1
        while count:
            count -= 1
            left, right = waiting[count, 0], waiting[count, 1]
            side = int(children[left, 0] == left)  # open the left subtree, and then the right
            opened, other = (right, left) if side else (left, right)
            if children[opened, 0] == opened:
                pairs.append((left, right) if directions[signed] > 0 else (right, left))
                continue
            column, cut = columns[opened], thresholds[opened]
            for branch in range(2):
                if column == signed:
                    touches = branch != side
                else:
                    touches = cut <= ends[other, column] if branch else starts[other, column] <= cut
                if touches:
                    waiting[count, side], waiting[count, 1 - side] = children[opened, branch], other
                    count += 1
    return pairs
