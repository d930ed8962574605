"""The rock that a simulated tunnel runs through. It depends on the seed and the place alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rockcore.common.arrays import Floats

_STRENGTH_MPA = {"granite": 170, "gneiss": 125, "limestone": 90, "sandstone": 65, "schist": 45}
_SHORTEST_DOMAIN_M = 4.0


class Rock(NamedTuple):
    """The rock at some points. `fracturing` and `wetness` run from 0 to 1."""

    rock_type: NDArray[np.str_]
    ucs_mpa: Floats
    fracturing: Floats
    wetness: Floats


def rock_at(seed: int, chainage_m: Floats, across_m: Floats, up_m: Floats) -> Rock:
    """Return the rock at some points of a tunnel.

    It comes in domains 4 to 16 m long, in beds that cut the tunnel at a slant. Half have a fault.

    Parameters
    ----------
    seed : int
        Chooses the ground.
    chainage_m, across_m, up_m : array of float
        The distances along the tunnel, to the right of its centre line, and above its floor.
    """
    along = np.maximum(chainage_m + 0.12 * across_m + 0.08 * up_m, 0)
    # Draws come row by row, so a longer tunnel begins with the same domains.
    draws = np.random.default_rng([seed, 0]).random((int(along.max() / _SHORTEST_DOMAIN_M) + 2, 7))
    length, kind, quality, jointing, fault_at, fault_width, wet = draws.T
    length = _SHORTEST_DOMAIN_M + 12 * length
    domain = np.searchsorted(np.cumsum(length), along)
    fault_m = np.cumsum(length) - length * (0.2 + 0.6 * fault_at)
    off_fault = (along - fault_m[domain]) / (0.3 + 2 * fault_width[domain])
    fault = np.exp(-(off_fault**2)) * (fault_width[domain] < 0.5)

    which = (kind * len(_STRENGTH_MPA)).astype(int)[domain]
    intact = np.array(list(_STRENGTH_MPA.values()))[which] * (0.8 + 0.4 * quality[domain])
    return Rock(
        np.array(list(_STRENGTH_MPA))[which],
        intact * np.exp(0.06 * banding(seed, chainage_m, across_m, up_m)) * (1 - 0.45 * fault),
        np.maximum(0.35 * jointing[domain], fault),
        fault * wet[domain],
    )


def banding(seed: int, chainage_m: Floats, across_m: Floats, up_m: Floats) -> Floats:
    """Return a smooth field with a standard deviation of about 2, which varies within metres."""
    waves = np.random.default_rng([seed, 1]).normal(size=(8, 4))
    sines = [
        np.sin(0.9 * a * chainage_m + 0.3 * b * across_m + 0.3 * c * up_m + 3 * phase)
        for a, b, c, phase in waves
    ]
    return sum(sines[1:], sines[0])
