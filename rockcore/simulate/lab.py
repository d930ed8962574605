"""Simulated laboratory tables. The laws are plain textbook shapes; the scatter is a lab's."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats

# Typical porosity (%), grain density (g/cm³), and the strength (MPa) it would have with no pores.
_ROCKS = {
    "granite": (1.2, 2.68, 165.0),
    "limestone": (6.0, 2.71, 115.0),
    "sandstone": (12.0, 2.65, 125.0),
    "mudstone": (15.0, 2.70, 60.0),
}
_NEW_ROCKS = {"basalt": (2.5, 3.0, 260.0)}


def scatter(rng: np.random.Generator, share: float, size: int | tuple[int, ...]) -> Floats:
    """Draw positive factors about 1, whose logarithms have the standard deviation `share`."""
    return rng.lognormal(0.0, share, size)


def cores(rows: int = 150, seed: int = 0, *, new_rock: bool = False) -> pd.DataFrame:
    """Simulate specimens from boreholes, about six a hole, with a few index tests left undone.

    Each hole shifts the strength of all its specimens in a way that no input shows. Hole ids
    differ between seeds.

    Parameters
    ----------
    rows : int
        The number of tests.
    seed : int
        The same seed gives the same table.
    new_rock : bool
        Give a basalt, denser and stronger than the other rocks.
    """
    rng = np.random.default_rng([seed, new_rock])
    rocks = _NEW_ROCKS if new_rock else _ROCKS
    holes = -(-rows // 6)
    hole = np.arange(rows) * holes // rows
    rock = rng.integers(len(rocks), size=holes)[hole]
    typical_pct, grain_density, solid_mpa = np.array(list(rocks.values()))[rock].T
    porosity = np.minimum(
        typical_pct * scatter(rng, 0.25, holes)[hole] * scatter(rng, 0.25, rows), 35
    )
    dry_density = grain_density * (1 - porosity / 100)
    water = porosity * rng.uniform(0.4, 0.95, rows) / dry_density
    strength = solid_mpa * np.exp(-0.06 * porosity - 0.03 * water) * scatter(rng, 0.1, rows)
    nth = np.arange(rows) - np.searchsorted(hole, hole)
    names = [f"SIM-{'N' if new_rock else ''}{seed}-{number + 1:02d}" for number in hole]
    table = pd.DataFrame(
        {
            "hole": names,
            "specimen": [f"{name}/{number + 1}" for name, number in zip(names, nth, strict=True)],
            "depth_m": 2 + 4 * nth + rng.uniform(0, 3.5, rows),
            "rock_type": np.array(list(rocks))[rock],
            "water_content_pct": water * scatter(rng, 0.05, rows),
            "porosity_pct": porosity * scatter(rng, 0.06, rows),
            "bulk_density_g_cm3": dry_density * (1 + water / 100) + rng.normal(0, 0.02, rows),
            "is50_mpa": strength / 21 * scatter(rng, 0.25, rows),
            "vp_m_s": np.round(950 * strength**0.34 * scatter(rng, 0.07, rows)),
            "ucs_mpa": strength * scatter(rng, 0.1, holes)[hole] * scatter(rng, 0.13, rows),
        }
    )
    for column, share in (("porosity_pct", 0.05), ("is50_mpa", 0.1), ("vp_m_s", 0.1)):
        table.loc[rng.random(rows) < share, column] = np.nan
    return table.round(2)


def rotary_drilling(rows: int = 197, seed: int = 0) -> pd.DataFrame:
    """Simulate rotary drilling tests in rock of 2 to 240 MPa, from seven sources.

    The cut per revolution grows with thrust over strength, and the torque with the cut. Each
    source has its own bit, settings and span of rocks, so a model can learn the rig instead.

    Parameters
    ----------
    rows : int
        The number of tests.
    seed : int
        The same seed gives the same table.
    """
    rng = np.random.default_rng(seed)
    sources = 7
    source = np.arange(rows) * sources // rows

    def by_source(share: float) -> Floats:
        return scatter(rng, share, sources)[source]

    weakest = rng.permutation(np.geomspace(2, 30, sources))[source]
    ucs = weakest * 8 ** rng.random(rows)
    thrust = 1.1 * weakest**0.45 * by_source(0.2) * rng.uniform(0.6, 1.6, rows)
    rotation = 220 * by_source(0.3) * rng.choice([0.6, 1.0, 1.4], rows)
    cut_mm = 2.4 * by_source(0.25) * thrust / ucs**0.85 * scatter(rng, 0.15, rows)
    torque = by_source(0.25) * (5 * thrust + 1.2 * ucs * cut_mm) * scatter(rng, 0.12, rows)
    return pd.DataFrame(
        {
            "source": [f"simulated-{number + 1}" for number in source],
            "thrust_kn": thrust,
            "torque_n_m": torque,
            "drilling_speed_mm_min": cut_mm * rotation,
            "rotation_speed_rpm": rotation.round(),
            "ucs_mpa": np.clip(ucs * scatter(rng, 0.12, rows), 2, 240),
        }
    ).round(2)


def dynamic_tests(rows: int = 164, seed: int = 0) -> pd.DataFrame:
    """Simulate compression tests at strain rates of 5e-6 to 223 per second, about twelve a rock.

    Strength is the static strength times 1 + (rate / the rock's own rate)^(2/3), the scaling
    form of rate dependence. Only the strain rate varies within a rock.

    Parameters
    ----------
    rows : int
        The number of tests.
    seed : int
        The same seed gives the same table.
    """
    rng = np.random.default_rng(seed)
    rocks = max(min(rows, 5), rows // 12)
    rock = np.arange(rows) * rocks // rows
    competence = rng.permutation(np.linspace(0, 1, rocks)) ** 1.5

    def between(low: float, high: float, noise: float) -> Floats:
        share = np.clip(competence + rng.normal(0, noise, rocks), 0, 1)
        return (low * (high / low) ** share)[rock]

    static, grain = between(28.6, 212, 0.05), between(0.03, 3.5, 0.3)
    diameter = rng.choice([2.5, 25, 38, 50, 70], rocks, p=[0.05, 0.2, 0.15, 0.5, 0.1])
    rate = np.where(
        rng.random(rows) < 0.12,
        10 ** rng.uniform(-5.3, -1, rows),
        np.minimum(rng.gamma(2.5, 27, rows), 223),
    )
    own_rate = 220 * grain**-0.1 * scatter(rng, 0.35, rocks)[rock]
    strength = static * (1 + (rate / own_rate) ** (2 / 3)) * scatter(rng, 0.1, rows)
    return pd.DataFrame(
        {
            "rock": [f"simulated-{number + 1}" for number in rock],
            "length_mm": np.clip(diameter * rng.choice([0.5, 1.0], rocks), 10, 70)[rock],
            "diameter_mm": diameter[rock],
            "grain_size_mm": grain.round(2),
            "strain_rate_per_s": [float(f"{value:.3g}") for value in rate],
            "density_g_cm3": between(2.278, 2.85, 0.2).round(3),
            "vp_km_s": between(2.437, 6.651, 0.15).round(3),
            "static_strength_mpa": static.round(1),
            "strength_mpa": strength.round(1),
        }
    )
