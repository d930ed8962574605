"""The strata of one hole, and which tests lie near each other within one of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rockcore.common.arrays import Floats, Ints

# Depths are logged to the centimetre, and 4.05 m must count as within 1 m of 3.05 m.
_ROUNDING_M = 1e-6


@dataclass(frozen=True)
class Strata:
    """The logged strata of one hole, in any order. They may overlap or leave gaps.

    A test on a contact belongs to the stratum below it, since its depth is that of its top.
    """

    top_m: Floats
    base_m: Floats

    def layers(self, depth_m: Floats) -> Ints:
        """Number each depth so that two share a number only if no contact lies between them."""
        contacts = np.unique(np.concatenate([self.top_m, self.base_m]))
        contacts = contacts[np.isfinite(contacts)]
        at_the_end = depth_m == np.nanmax(self.base_m, initial=-np.inf)
        return np.searchsorted(contacts, depth_m, "right") - at_the_end

    def containing(self, depth_m: Floats) -> Ints:
        """Return the position of the stratum at each depth, or -1 where none is logged.

        Of strata that overlap, the thinnest is taken: it is a band within the other.
        """
        layer = self.layers(depth_m)
        of_layer = np.full(2 * len(self.top_m) + 1, -1)
        first, last = self.layers(self.top_m), self.layers(self.base_m - _ROUNDING_M)
        for stratum in np.argsort(self.top_m - self.base_m, kind="stable"):
            if np.isnan(self.base_m[stratum]):  # it reaches the next contact
                last[stratum] = first[stratum]
            of_layer[first[stratum] : last[stratum] + 1] = stratum
        return np.where(np.isnan(depth_m), -1, of_layer[layer])

    def neighbours(self, depth_m: ArrayLike, others_m: ArrayLike, reach_m: float) -> Iterator[Ints]:
        """Yield for each depth the positions of the others within reach in the same stratum."""
        depths, others = np.asarray(depth_m, float), np.asarray(others_m, float)
        order = np.argsort(others, kind="stable")[: np.isfinite(others).sum()]
        others, layer = others[order], self.layers(depths)
        others_layer = self.layers(others)
        starts = np.maximum(
            np.searchsorted(others, depths - reach_m - _ROUNDING_M),
            np.searchsorted(others_layer, layer),
        )
        ends = np.minimum(
            np.searchsorted(others, depths + reach_m + _ROUNDING_M),
            np.searchsorted(others_layer, layer, "right"),
        )
        for start, end in zip(starts, ends, strict=True):
            yield order[start:end]
