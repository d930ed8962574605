"""Drill, charge, blast and core one round of a simulated tunnel."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rockcore.common.arrays import Floats, Ints
from rockcore.drilling import clean
from rockcore.simulate.ground import Rock, rock_at
from rockcore.simulate.lab import scatter
from rockcore.simulate.planted import drillers_changes, even_rock, plant_zones

BIT_MM = 48
ROD_M = 3.1
# East, north and up of chainage 0 on the floor's centre line.
PORTAL = np.array([512_000.0, 5_210_000.0, 640.0])
_FIRST_CHAINAGE_M = 100.0
_FIRST_SHIFT = np.datetime64("2024-01-08T06:00:00")
_RADIUS_M = 7.9
# How much faster each rig drills, and how far its rotation pressure gauge reads high (bar).
_RIGS = {"SIM-1": (1.05, -1.5), "SIM-2": (0.93, 2.0)}


@dataclass(frozen=True)
class Conditions:
    """The ground that a simulated tunnel meets, and how it is drilled.

    Parameters
    ----------
    ground
        "varied" has domains of five rocks, with faults. "even" is one rock, and "planted" is that
        rock with weak, hard, fractured and wet zones whose places are known.
    driller_changes
        Whether the driller changes percussion, feed and flushing within holes.
    bearing_deg
        The direction of drive, clockwise from north.
    sample_m
        The distance between samples.
    """

    ground: Literal["varied", "even", "planted"] = "varied"
    driller_changes: bool = False
    bearing_deg: float = 35.0
    sample_m: float = 0.1

    @property
    def axes(self) -> Floats:
        """The tunnel's axes (to the right, ahead, up), as rows in site coordinates."""
        sine, cosine = np.sin(np.radians(self.bearing_deg)), np.cos(np.radians(self.bearing_deg))
        return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


USUAL = Conditions()


@dataclass
class Round:
    """One round. Arrays are by hole, then by sample or by axis of the tunnel.

    Attributes
    ----------
    planned, drilled
        Holes × (collar, toe) × axes, in metres from the portal.
    readings
        Holes × samples × the channels of `schema.CHANNELS`.
    faults
        The flag that each sample deserves; "" for a sound one.
    axes
        Those of its `Conditions`.
    zones
        Those that were planted, as `planted.plant_zones` lists them.
    """

    name: str
    chainage_m: float
    rig: str
    boom: Ints
    hole_type: NDArray[np.str_]
    planned: Floats
    drilled: Floats
    started: NDArray[np.datetime64]
    depth_m: Floats
    time: NDArray[np.datetime64]
    readings: Floats
    faults: NDArray[np.object_]
    rock: Rock
    record: dict[str, Any]
    cores: list[dict[str, Any]]
    axes: Floats
    zones: pd.DataFrame


def simulate_round(
    number: int, holes: int, samples: int, seed: int, conditions: Conditions = USUAL
) -> Round:
    """Simulate a round, which is as long as its holes. Round 1 is at chainage 100."""
    rng = np.random.default_rng([seed, 2, number])
    sample_m = conditions.sample_m
    length_m = round(samples * sample_m, 3)
    chainage_m = round(_FIRST_CHAINAGE_M + (number - 1) * length_m, 3)
    hole_type, planned = _plan(holes, chainage_m, length_m)
    drilled = planned + rng.normal(0, 0.02, planned.shape) * [1, 0, 1]
    line = drilled[:, 1] - drilled[:, 0]
    line /= np.linalg.norm(line, axis=1, keepdims=True)
    drilled[:, 1] = drilled[:, 0] + length_m * line
    depth = np.tile(np.arange(1, samples + 1) * sample_m, (holes, 1))
    points = drilled[:, :1] + depth[..., None] * line[:, None]
    if conditions.ground == "varied":
        rock = rock_at(seed, points[..., 1], points[..., 0], points[..., 2])
    else:
        rock = even_rock(seed, points)
    zones, settings = pd.DataFrame(), np.ones((3, *depth.shape))
    if conditions.ground == "planted":
        zones = plant_zones(np.random.default_rng([seed, 3, number]), rock, points, depth)
    if conditions.driller_changes:
        settings = drillers_changes(np.random.default_rng([seed, 4, number]), depth)

    rig = str(rng.choice(list(_RIGS)))
    boom = np.arange(holes) % 3 + 1
    readings = _readings(rng, rock, depth, rig, boom, settings)
    took_s = 60 * sample_m / readings[..., 0]
    faults = _plant_faults(rng, readings, depth, took_s)
    in_hole_s = np.cumsum(took_s, axis=1)
    # The three booms drill side by side, and take half a minute to move.
    start_s = np.arange(holes) // 3 * (in_hole_s.max() + 30) + rng.uniform(0, 10, holes)
    started = _FIRST_SHIFT + np.timedelta64(8 * (number - 1), "h") + start_s.astype("m8[s]")

    name = f"R{number:04d}"
    record = {"round": name, "date": str(started[0])[:10], "chainage_m": chainage_m}
    return Round(
        name, chainage_m, rig, boom, hole_type, planned, drilled, started, depth,
        started[:, None] + in_hole_s.astype("m8[s]"), readings, faults, rock,
        record | _blast(rng, rock, length_m),
        _cores(rng, name, rock, points, conditions), conditions.axes, zones,
    )  # fmt: skip


def _plan(holes: int, chainage_m: float, length_m: float) -> tuple[NDArray[np.str_], Floats]:
    """Return each hole's type, and its planned collar and toe, on a semicircular face.

    A third of the holes are on the contour, and look out.
    """
    contour = np.arange(holes) < holes // 3
    inner = np.cumsum(~contour)
    share = np.where(contour, 1.0, 0.88 * np.sqrt(inner / inner.max()))
    angle = np.pi * np.where(
        contour, (np.arange(holes) + 0.5) / max(holes // 3, 1), inner * 0.618 % 1
    )
    outward = np.column_stack([np.cos(angle), np.zeros(holes), np.sin(angle)])
    collar = _RADIUS_M * share[:, None] * outward + [0, chainage_m, 0]
    toe = collar + length_m * (0.05 * contour[:, None] * outward + [0, 1, 0])
    return np.where(contour, "Contour", np.where(share < 0.3, "Cut", "Stope")), np.stack(
        [collar, toe], 1
    )


def _readings(
    rng: np.random.Generator, rock: Rock, depth: Floats, rig: str, boom: Ints, settings: Floats
) -> Floats:
    """Return the rig's readings, as holes × samples × channels.

    Hard rock slows the bit, fractures make it and the torque jump, and water pushes back.
    """
    rate_factor, offset_bar = _RIGS[rig]

    def noise(by_round: float, by_hole: float, by_sample: float | Floats) -> Floats:
        shared = rng.normal(0, by_round) + rng.normal(0, by_hole, (len(depth), 1))
        return shared + by_sample * rng.normal(size=depth.shape)

    hard, broken = np.log(rock.ucs_mpa / 90), rock.fracturing
    percussion = (158 + noise(4, 4, 3)) * settings[0]
    feed = (44 + 4 * hard - 8 * broken + noise(2, 2, 1.5)) * settings[1]
    jolt = noise(0, 0, 0.03 + 0.14 * broken)
    rate = 4.0 * rate_factor * (1 + 0.02 * (boom[:, None] - 2)) * (percussion / 158) ** 0.9
    rate = (
        rate
        * (feed / 44) ** 0.2
        * np.exp(-0.36 * hard - 0.02 * depth + jolt + noise(0.03, 0.03, 0))
    )
    damper = 46.5 + 1.2 * hard + 0.08 * (feed - 44) + noise(0.4, 0.3, 0.6)
    speed = 189 - 12 * jolt + noise(1.5, 1.5, 2)
    rotation = 43 + offset_bar - 2.5 * hard + 0.6 * depth + 25 * jolt + noise(1, 1, 1 + 2 * broken)
    flow = 69 - 2.5 * rock.wetness + noise(0.5, 0.5, 0.7)
    flush = 16 + 0.1 * depth + 2.2 * rock.wetness + noise(0.3, 0.3, 0.4)
    flow, flush = flow * settings[2], flush * settings[2] ** 1.8
    return np.stack([rate, percussion, feed, damper, speed, rotation, flow, flush], axis=-1)


def _plant_faults(
    rng: np.random.Generator, readings: Floats, depth: Floats, took_s: Floats
) -> NDArray[np.object_]:
    """Spoil the arrays in place, and return the flag that each sample deserves.

    Each hole is collared, and about one in seven has a fault.
    """
    (holes, samples), sample_m = depth.shape, depth[0, 0]
    faults = np.full(depth.shape, "", object)

    def stop(where: tuple[Any, Any]) -> None:
        readings[(*where, 0)] = 0
        took_s[where] += rng.uniform(30, 90)
        faults[where] = clean.STOP

    for at in range(round(ROD_M / sample_m), samples, round(ROD_M / sample_m)):
        stop((slice(None), at))
    collaring = slice(0, 1 + (samples >= 20))
    readings[:, collaring, :3] *= [0.5, 0.6, 0.6]
    took_s[:, collaring] *= 2
    faults[:, collaring] = clean.COLLARING
    for hole in np.flatnonzero(rng.random(holes) < 0.15 * (samples >= 10)):
        at, fault = rng.integers(3, samples - 5), rng.integers(10)
        if faults[hole, at - 1 : at + 6].any():
            continue
        if fault < 4:
            stop((hole, at))
        elif fault < 6:
            readings[hole, at, rng.integers(1, 8)] = rng.choice([-1, 9999])
            faults[hole, at] = clean.IMPOSSIBLE
        elif fault < 8:
            depth[hole, at] = depth[hole, at - 1]
            faults[hole, at] = clean.NOT_ADVANCING
        elif fault < 9:
            readings[hole, at : at + 6, 5] = readings[hole, at, 5]
            faults[hole, at : at + 6] = clean.STUCK
        else:
            readings[hole, at, 0] /= 10
            faults[hole, at] = clean.WRONG_RATE
    return faults


def _blast(rng: np.random.Generator, rock: Rock, advance_m: float) -> dict[str, Any]:
    """Return the round's blast record.

    Strong, whole rock takes more charge; broken rock and too much charge give overbreak.
    """
    ucs_mpa, broken = rock.ucs_mpa.mean(), rock.fracturing.mean()
    overcharge, unexplained = scatter(rng, 0.1, 1)[0], scatter(rng, 0.18, 1)[0]
    support = int(np.digitize(broken + rng.normal(0, 0.08), [0.25, 0.5]))
    area_m2 = 98.0 + 2.5 * support
    planned_m3 = area_m2 * advance_m
    over_m = (0.08 + 0.25 * broken) * (ucs_mpa / 90) ** -0.3 * overcharge * unexplained
    charge_kg_m3 = 0.55 * (ucs_mpa / 90) ** 0.5 * (1 - 0.35 * broken) * overcharge
    names, counts = np.unique(rock.rock_type, return_counts=True)
    return {
        "rock_type": names[counts.argmax()],
        "support_class": "ABC"[support],
        "area_m2": area_m2,
        "advance_m": advance_m,
        "planned_volume_m3": planned_m3,
        "excavated_volume_m3": planned_m3 + np.pi * _RADIUS_M * advance_m * over_m,
        "explosives_kg": charge_kg_m3 * planned_m3,
    }


def _cores(
    rng: np.random.Generator, name: str, rock: Rock, points: Floats, conditions: Conditions
) -> list[dict[str, Any]]:
    """Return two UCS tests: from the line of a blast hole, and from 0.3 m beside another."""
    holes, samples = rock.ucs_mpa.shape
    cores = []
    for nth in range(2):
        hole, at = rng.integers(holes), rng.integers(samples // 3, samples)
        core = {"round": name, "hole": str(hole + 1), "specimen": f"{name}-{nth + 1}"}
        if nth:
            place = PORTAL + (points[hole, at] + [0.3, 0, 0]) @ conditions.axes
            core |= {"hole": "C1", **dict(zip(("x_m", "y_m", "z_m"), place, strict=True))}
        cores.append(
            core
            | {
                "depth_m": (at + 1) * conditions.sample_m,
                "rock_type": rock.rock_type[hole, at],
                "ucs_mpa": rock.ucs_mpa[hole, at] * scatter(rng, 0.13, 1)[0],
            }
        )
    return cores
