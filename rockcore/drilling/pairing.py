"""Put samples and cores in space, and pair each core with the samples drilled through its rock."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers
from rockcore.drilling.columns import COLLAR, POSITION, TOE
from rockcore.drilling.ids import HOLE

DEPTH_UNCERTAINTY_M = 0.1
FURTHEST_M = 2.0


def _points(frame: pd.DataFrame, names: tuple[str, ...]) -> Floats:
    return np.column_stack([numbers(frame, name) for name in names])


def positions(holes: pd.DataFrame, hole: Ints, depth_m: Floats) -> pd.DataFrame:
    """Return the points at some depths along holes' lines from collar to toe; gaps if unknown."""
    collar = _points(holes, COLLAR)
    line = _points(holes, TOE) - collar
    length = np.linalg.norm(line, axis=1, keepdims=True)
    direction = line / np.where(length > 0, length, np.nan)
    return pd.DataFrame(collar[hole] + direction[hole] * depth_m[:, None], columns=list(POSITION))


def middle_depth(cores: pd.DataFrame) -> Floats:
    """Return the depth of the middle of each core, in metres."""
    top = numbers(cores, "depth_m")
    return ((top + numbers(cores, "depth_to_m").fillna(top)) / 2).to_numpy()


def pair_cores(cores: pd.DataFrame, sound: pd.DataFrame, holes: pd.DataFrame) -> pd.DataFrame:
    """Pair each core with the sound samples that were drilled through its rock.

    A core has the samples of its own hole over its interval, widened by the uncertainty of
    depth. Failing that it has the same length of the nearest hole at its site, around the
    nearest sample, if that is within `FURTHEST_M`.

    Parameters
    ----------
    cores, sound : DataFrame
        The specimens and the sound samples, with their positions where known.
    holes : DataFrame
        The ids of each `_hole` of the samples.

    Returns
    -------
    DataFrame
        `core` and `sample` (row numbers) and `log_distance_m`, in order of core.
    """
    middle = middle_depth(cores)
    reach = np.abs(middle - numbers(cores, "depth_m").to_numpy())
    reach = np.nan_to_num(reach) + DEPTH_UNCERTAINTY_M + 1e-6
    logged = holes.reset_index(names="_hole")
    hole = numbers(cores[HOLE].merge(logged, on=HOLE, how="left"), "_hole").to_numpy()

    # Complex numbers sort by their real part first: here by hole, and then by depth.
    along = sound["_hole"].to_numpy() + 1j * sound["depth_m"].to_numpy()
    order = np.argsort(along, kind="stable")

    def spans(centre: np.ndarray) -> tuple[Ints, Ints]:
        low = np.searchsorted(along[order], centre - 1j * reach)
        high = np.searchsorted(along[order], centre + 1j * reach, "right")
        return low, np.where(np.isnan(centre), 0, high - low)

    centre, distance = hole + 1j * middle, np.zeros(len(cores))
    unpaired = np.flatnonzero(spans(centre)[1] == 0)
    nearest, distance[unpaired] = _nearest_samples(cores.iloc[unpaired], sound, holes["site"])
    centre[unpaired] = np.append(along, np.nan)[nearest]
    low, count = spans(centre)
    core = np.repeat(np.arange(len(cores)), count)
    within = np.arange(len(core)) - np.searchsorted(core, core)
    return pd.DataFrame(
        {"core": core, "sample": order[low[core] + within], "log_distance_m": distance[core]}
    )


def _nearest_samples(
    cores: pd.DataFrame, sound: pd.DataFrame, site_of_hole: pd.Series
) -> tuple[Ints, Floats]:
    """Return each core's nearest sample (-1 if none is near enough) and its distance."""
    nearest, distance = np.full(len(cores), -1), np.full(len(cores), FURTHEST_M)
    core_points, drilled = _points(cores, POSITION), _points(sound, POSITION)
    placed, drilled_placed = np.isfinite(core_points).all(axis=1), np.isfinite(drilled).all(axis=1)
    if not (placed.any() and drilled_placed.any()):
        return nearest, distance
    from scipy.spatial import KDTree

    codes, sites = pd.factorize(site_of_hole)
    for code, rows in sound.groupby(codes[sound["_hole"]]).indices.items():
        site, rows = sites[code], rows[np.take(drilled_placed, rows)]
        candidates = np.flatnonzero(placed & (cores["site"].isin([site, ""]) | (site == "")))
        if len(rows) and len(candidates):
            tree = KDTree(drilled[rows], leafsize=64, balanced_tree=False, compact_nodes=False)
            distance_m, neighbour = tree.query(
                core_points[candidates], distance_upper_bound=FURTHEST_M
            )
            nearer = distance_m < distance[candidates]
            nearest[candidates[nearer]], distance[candidates[nearer]] = (
                rows[neighbour[nearer]],
                distance_m[nearer],
            )
    return nearest, distance
