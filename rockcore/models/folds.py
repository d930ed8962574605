"""Dealing whole groups of rows into folds."""

import heapq

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rockcore.common.arrays import Ints


def number_groups(labels: ArrayLike) -> Ints:
    """Number labels from 0 as they first appear. Rows without a label form one group."""
    return pd.factorize(pd.Series(labels), use_na_sentinel=False)[0].astype(np.int64)


def deal_folds(groups: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Each row's fold: shuffled groups go, one by one, to the fold with the fewest rows.

    With fewer groups than `count`, each group is a fold.
    """
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold_of_group = np.empty(len(sizes), np.int64)
    filled = [(0, fold) for fold in range(count)]
    order = rng.permutation(len(sizes))
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        rows, fold = filled[0]
        fold_of_group[group] = fold
        heapq.heapreplace(filled, (rows + size, fold))
    return fold_of_group[group_of_row]


def stratified_folds(groups: Ints, classes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return each row's fold, with the groups of every class spread evenly over the folds.

    A group stands for the class that it holds the largest share of, so that a rare class is
    spread too. The groups of each class are shuffled, and all are dealt to the folds in turn.
    """
    labels, group_of_row = np.unique(groups, return_inverse=True)
    shares = np.zeros((len(labels), classes.max() + 1))
    np.add.at(shares, (group_of_row, classes), 1 / np.bincount(classes)[classes])
    order = np.lexsort((rng.permutation(len(labels)), shares.argmax(axis=1)))
    fold_of_group = np.empty(len(labels), np.int64)
    fold_of_group[order] = np.arange(len(labels)) % count
    return fold_of_group[group_of_row]
