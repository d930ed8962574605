"""Trees as a table of bits, which predicts many rows without descending a tree.

The thresholds cut each input into bins, and a leaf is a range of bins in every input. The table has
a line for each bin, with a bit set for each leaf that the bin allows. A row's lines, one for each
input, have one bit in common in each tree: its leaf.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rockcore.common.arrays import Floats, Ints
from rockcore.models.predictors.nodes import Nodes

_MOST_BYTES = 8 * 2**20  # a larger table falls out of the processor's cache
_BYTES_A_DESCENT = 400  # this much of the table is read in the time of descending one tree


@dataclass(frozen=True)
class LeafTable:
    """The leaves of some trees, by the bins of their inputs.

    Attributes
    ----------
    columns
        The inputs that any tree splits on.
    cuts, starts
        Their sorted thresholds, end to end, and where each input's begin. Each input's last cut is
        infinite, so that a bin is the first cut that a value does not exceed.
    bits
        Bins × words. A word holds leaves of one tree.
    values
        What each bit of each word adds to the prediction; then zero, for a word with no bit set.
    """

    columns: Ints
    cuts: NDArray[np.float32]
    starts: Ints
    bits: NDArray[np.unsignedinteger]
    values: NDArray[np.float32]

    @classmethod
    def if_quicker(cls, trees: Nodes) -> "LeafTable | None":
        """Return the table, unless descending the trees is quicker even for many rows."""
        is_split = trees.is_split
        leaves = np.add.reduceat(~is_split, trees.roots)
        word = np.dtype(np.uint16 if leaves.max() <= 16 else np.uint64)
        width = 8 * word.itemsize
        words = -(-leaves // width)
        columns = np.unique(trees.columns[is_split]).astype(np.int64)
        line_bytes = int(words.sum()) * word.itemsize
        if not 0 < len(columns) * line_bytes <= _BYTES_A_DESCENT * len(leaves):
            return None
        splits = [np.flatnonzero(is_split & (trees.columns == column)) for column in columns]
        cuts = [np.unique(np.append(trees.thresholds[nodes], np.inf)) for nodes in splits]
        starts = np.cumsum([0, *map(len, cuts)])
        if starts[-1] * line_bytes > _MOST_BYTES:
            return None

        first_right_bins = np.zeros(len(is_split), np.int64)
        for nodes, of_column, start in zip(splits, cuts, starts, strict=False):
            first_right_bins[nodes] = start + of_column.searchsorted(trees.thresholds[nodes]) + 1
        ends = _bin_ranges(trees, columns.searchsorted(trees.columns), first_right_bins, starts)
        ends = ends[~is_split]
        spare_bits = words * width - leaves
        places = np.arange(len(ends)) + np.repeat(spare_bits.cumsum() - spare_bits, leaves)
        in_word, bit = np.divmod(places, width)
        # Flipping a leaf's bit at both ends of each range sets it in between.
        flips = np.zeros((starts[-1] + 1, words.sum()), word)
        masks = word.type(1) << bit.astype(word)
        np.bitwise_xor.at(flips, (ends, in_word[:, None, None]), masks[:, None, None])
        values = np.zeros((words.sum(), width + 1, *trees.values.shape[1:]), np.float32)
        values[in_word, bit] = trees.values[~is_split]
        bits = np.bitwise_xor.accumulate(flips, axis=0, dtype=word)
        return cls(columns, np.concatenate(cuts).astype(np.float32), starts, bits, values)

    def sum_leaves(self, x: NDArray[np.float32]) -> Floats:
        """Return the same sums as a descent of the trees, to the last digit."""
        from rockcore.models.predictors.tree_loops import look_up_leaves  # numba is slow to import

        return look_up_leaves(x, self.columns, self.cuts, self.starts, self.bits, self.values)


def _bin_ranges(trees: Nodes, inputs: Ints, first_right_bins: Ints, starts: Ints) -> Ints:
    """Return the first bin that reaches each node and the one past the last, as nodes × inputs × 2.

    `inputs` and `first_right_bins` say where each split divides the bins.
    """
    ends = np.zeros((len(inputs), len(starts) - 1, 2), np.int64)
    nodes = trees.roots.astype(np.int64)
    ends[nodes] = np.column_stack([starts[:-1], starts[1:]])
    while len(nodes := nodes[trees.children[nodes, 0] != nodes]):
        left, right = trees.children[nodes].T
        ends[left] = ends[right] = ends[nodes]
        divide = first_right_bins[nodes].clip(*ends[nodes, inputs[nodes]].T)
        ends[left, inputs[nodes], 1] = ends[right, inputs[nodes], 0] = divide
        nodes = np.concatenate([left, right])
    return ends
