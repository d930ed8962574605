"""Stacking many small jobs into tensors, so that one program trains them all."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
import torch

from rockcore.common.arrays import Mask
from rockcore.models.family import Fit, Job

Item = TypeVar("Item")

MOST_STACK_BYTES = 32 * 2**20
_LEAST_GROUPS = 12


def padded_length(rows: int) -> int:
    """Return a job's rows once padded: up to a multiple of 8, or by at most an eighth.

    The length follows from a job's own rows, so its result is the same in any stack.
    """
    step = max(8, 2 ** (rows.bit_length() - 4))
    return -(-rows // step) * step


def fit_in_stacks(
    items: Sequence[Item],
    fit: Callable[[list[Item]], list[Fit]],
    shape: Callable[[Item], Hashable],
    size_bytes: Callable[[Item], int],
    most_bytes: int = MOST_STACK_BYTES,
) -> list[Fit]:
    """Call `fit` on stacks of items of equal `shape`, and give the fits in the items' order.

    Items are jobs, or whatever was prepared from them. `shape` should hold the `padded_length`
    of their rows. `size_bytes` is the working memory of one; a stack has at least one.
    """
    torch.set_num_threads(1)
    alike = defaultdict(list)
    for place, item in enumerate(items):
        alike[shape(item)].append(place)
    fits: dict[int, Fit] = {}
    for places in alike.values():
        most = max(most_bytes // size_bytes(items[places[0]]), 1)
        for stack in np.array_split(places, -(-len(places) // most)):
            fits.update(zip(stack.tolist(), fit([items[place] for place in stack]), strict=True))
    return [fits[place] for place in range(len(items))]


def validation_rows(job: Job, share: float = 0.15) -> Mask:
    """Return the rows set aside for early stopping: whole groups, or rows of a few groups.

    One group of a few is too much to lose, and stops training by its own oddities. Scores are
    still taken on whole groups. Each side has a row, unless there is only one or `share` is 0.
    """
    _, group_of_row, sizes = np.unique(job.groups, return_inverse=True, return_counts=True)
    if len(sizes) < _LEAST_GROUPS:
        group_of_row, sizes = np.arange(len(job.y)), np.ones(len(job.y), np.int64)
    aside = np.zeros(len(sizes), bool)
    if len(sizes) > 1 and share > 0:
        wanted = share * len(job.y)
        order = np.random.default_rng([job.seed, 1]).permutation(len(sizes))
        # Groups too large to set aside go last, smallest first.
        order = order[np.argsort(np.maximum(sizes[order], 2 * wanted), kind="stable")]
        aside[order[: np.abs(sizes[order[:-1]].cumsum() - wanted).argmin() + 1]] = True
    return aside[group_of_row]
