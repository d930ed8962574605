"""Zones and changes of settings whose places are known, for testing an interpretation."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Mask
from rockcore.drilling.zones import KINDS
from rockcore.simulate.ground import Rock, banding

_HOST_MPA = 100.0
# The least and most of each kind: a factor on strength, or a degree between 0 and 1.
_STRENGTHS = {"weak": (0.3, 0.55), "hard": (1.8, 3.0), "fractured": (0.7, 1.0), "wet": (0.7, 1.0)}
# The least and most of the driller's factors on percussion, feed and flushing.
_SETTINGS = np.array([[0.65, 0.6, 0.75], [1.2, 1.4, 1.25]])


def even_rock(seed: int, points: Floats) -> Rock:
    """Return one gently banded gneiss, with few joints, at points in the tunnel's axes."""
    across_m, chainage_m, up_m = np.moveaxis(points, -1, 0)
    strength = _HOST_MPA * np.exp(0.03 * banding(seed, chainage_m, across_m, up_m))
    nothing = np.zeros(strength.shape)
    return Rock(np.full(strength.shape, "gneiss"), strength, nothing + 0.05, nothing)


def plant_zones(
    rng: np.random.Generator, rock: Rock, points: Floats, depth: Floats
) -> pd.DataFrame:
    """Change a round's rock in place, with a slab for each 4 m of its length, and at least one.

    A slab is 0.5 to 1.5 m thick and cuts the tunnel at a slant. Some cross the whole face, and
    others are lenses that a few holes meet, or only one.

    Returns
    -------
    DataFrame
        The `hole` (from 1), `from_m`, `to_m` and `kind` of each zone.
    """
    length_m, half_step = depth[0, -1], depth[0, 0] / 2
    slabs, zones = max(int(length_m / 4), 1), []
    for nth in range(slabs):
        kind, thickness = str(rng.choice(KINDS)), rng.uniform(0.5, 1.5)
        offset = points[:, 0, ::2] - points[rng.integers(len(points)), 0, ::2]
        top = (nth + rng.uniform(0.15, 0.6)) * length_m / slabs + offset @ rng.normal(0, 0.08, 2)
        is_met = np.hypot(*offset.T) <= rng.choice([0.1, 2.0, 4.0, 8.0, 20.0])
        inside = (depth >= top[:, None]) & (depth < top[:, None] + thickness) & is_met[:, None]
        inside &= (depth > nth * length_m / slabs + 0.3) & (depth <= (nth + 1) * length_m / slabs)
        _change(rock, kind, inside, rng.uniform(*_STRENGTHS[kind]))
        for hole in np.flatnonzero(inside.any(axis=1)):
            met = depth[hole, inside[hole]]
            zones.append((hole + 1, met[0] - half_step, met[-1] + half_step, kind))
    return pd.DataFrame(zones, columns=["hole", "from_m", "to_m", "kind"])


def _change(rock: Rock, kind: str, inside: Mask, strength: float) -> None:
    if kind == "fractured":
        rock.fracturing[inside] = strength
    elif kind == "wet":
        rock.wetness[inside] = strength
    else:
        rock.ucs_mpa[inside] *= strength


def drillers_changes(rng: np.random.Generator, depth: Floats) -> Floats:
    """Return factors on percussion, feed and flushing, as 3 × holes × samples.

    The driller changes some of them over part of a hole: in a third of the holes, each in its own
    way, or now and then in all holes alike.
    """
    holes = 1 if rng.random() < 0.3 else len(depth)
    begins = depth.max() * rng.uniform(-0.2, 0.8, (holes, 1))
    ends = begins + depth.max() * rng.uniform(0.15, 1.3, (holes, 1))
    is_changed = (rng.random((3, holes, 1)) < 0.6) & (rng.random((holes, 1)) < max(1 / holes, 0.35))
    factors = rng.uniform(_SETTINGS[0], _SETTINGS[1], (holes, 3)).T[..., None]
    return np.where(is_changed & (depth >= begins) & (depth < ends), factors, 1.0)
