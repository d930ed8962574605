"""Where holes lie in their tunnel: along the drive, across the face and along the contour.

Left and right are as seen looking in the direction of drive.
"""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Floats, Ints
from rockcore.common.frames import numbers, texts, times
from rockcore.drilling.columns import COLLAR, POSITION, TOE
from rockcore.drilling.log_arrays import by_group, starts
from rockcore.drilling.trends import positive
from rockcore.rows.keys import counting_order

# A hole's collar in its tunnel, and how far each of these moves with a metre of depth.
PLACE = ("along_m", "across_m", "up_m")
SLOPE = ("along_per_m", "across_per_m", "up_per_m")
# The holes of a face point much the same way, within 30° of level.
_LEAST_LEVEL_SHARE = 0.87
_CONTOUR_BAND_M = 0.3
_NEIGHBOURS, _FURTHEST_NEIGHBOUR_M = 6, 10.0


def hole_lines(rows: pd.DataFrame, hole: Ints, holes: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return each hole's collar and its direction as a unit vector, NaN where unknown.

    They come from the collar and toe in `holes`, or else from the positions of the hole's `rows`.
    """
    collar, toe = (
        np.column_stack([numbers(holes, column) for column in end]) for end in (COLLAR, TOE)
    )
    placed = pd.DataFrame({name: numbers(rows, name).to_numpy() for name in (*POSITION, "depth_m")})
    by_hole = placed.assign(hole=hole).dropna().groupby("hole")
    first, last = (
        by_hole.agg(end).reindex(range(len(holes))).to_numpy() for end in ("first", "last")
    )
    direction = np.where(
        np.isnan(toe - collar), (last - first)[:, :3] * np.sign(last - first)[:, 3:], toe - collar
    )
    direction /= positive(np.linalg.norm(direction, axis=1, keepdims=True))
    from_rows = first[:, :3] - np.nan_to_num(direction) * first[:, 3:]
    return np.where(np.isnan(collar), from_rows, collar), direction


def drilling_order(holes: pd.DataFrame, batch: Ints) -> Ints:
    """Return each hole's round's number, counted from 0 by site and then as they were drilled.

    `batch` tells the rounds apart. They go by date, or by id at a site where some have none.
    """
    started = times(holes, "started").fillna(times(holes, "date"))
    rounds = pd.DataFrame(
        {
            "site": texts(holes, "site"),
            "started": started,
            "id": counting_order(texts(holes, "round")),
        }
    )
    rounds = rounds.groupby(batch).agg({"site": "first", "started": "min", "id": "first"})
    is_dated = rounds["started"].notna().groupby(rounds["site"]).transform("all")
    rounds["started"] = rounds["started"].where(is_dated)
    ordered = rounds.sort_values(["site", "started", "id"]).index
    return pd.Series(np.arange(len(ordered)), ordered)[batch].to_numpy()


def lay_out(holes: pd.DataFrame, collar: Floats, direction: Floats) -> pd.DataFrame:
    """Place holes in the axes of their tunnel.

    Parameters
    ----------
    holes
        Their `site`, `round`, `order` (from `drilling_order`) and, if known, `chainage_m`.
    collar, direction
        As `hole_lines` gives them.

    Returns
    -------
    DataFrame
        `PLACE` and `SLOPE`, and:

        - `is_drive`: whether the site is a tunnel. Elsewhere the axes are east, north and up.
        - `has_chainage`: whether `along_m` is chainage, or only the distance from the first face.
        - `contour_deg`: for a hole on the contour, its angle from the crown, positive to the right.
    """
    order, site = holes["order"].to_numpy(), pd.factorize(holes["site"])[0]
    chainage = by_group(numbers(holes, "chainage_m").to_numpy(), order, "median")
    in_round = (holes["round"] != "").to_numpy()
    low, high = (_by_round(collar, order, end) for end in ("min", "max"))
    # A Boomer's log gives its collar on the face itself: x to the right, y up, and no toe.
    on_face = (
        in_round & np.isfinite(chainage) & np.isnan(direction[:, 0]) & ((high - low)[:, 2] < 0.5)
    )
    centre = np.where(on_face[:, None], np.nan, _by_round(collar, order, "mean"))
    bearing = _bearings(collar - centre, direction, centre, order, site)
    bearing[~in_round] = np.nan

    def in_tunnel(vectors: Floats) -> Floats:
        east, north, up = vectors.T
        ahead = east * bearing[:, 0] + north * bearing[:, 1]
        return np.column_stack([ahead, east * bearing[:, 1] - north * bearing[:, 0], up])

    place = np.where(on_face[:, None], collar[:, [2, 0, 1]], in_tunnel(collar - centre))
    low, high = (_by_round(place, order, end) for end in ("min", "max"))
    place -= np.column_stack(
        [_by_round(place, order, "median")[:, 0], (low + high)[:, 1] / 2, low[:, 2]]
    )
    slope = np.where(np.isnan(direction), [1.0, 0, 0], in_tunnel(direction))
    along, sense = _along_drive(centre, bearing, chainage, order, site)
    place[:, 0] = along + sense * np.nan_to_num(place[:, 0])
    slope[:, 0] *= sense

    is_face = np.isfinite(bearing[:, 0]) | (
        in_round & np.isfinite(chainage) & np.isnan(direction[:, 0])
    )
    is_drive = by_group(is_face, site, "any")
    place[~is_face] = np.nan
    place[~is_drive], slope[~is_drive] = collar[~is_drive], direction[~is_drive]
    return pd.DataFrame(np.hstack([place, slope]), holes.index, [*PLACE, *SLOPE]).assign(
        is_drive=is_drive,
        has_chainage=is_drive & by_group(np.isfinite(chainage), site, "any"),
        contour_deg=_contour_angles(np.where(is_drive[:, None], place[:, 1:], np.nan), order),
    )


def _by_round(values: Floats, order: Ints, how: str) -> Floats:
    return pd.DataFrame(values).groupby(order).transform(how).to_numpy()


def _bearings(offset: Floats, direction: Floats, centre: Floats, order: Ints, site: Ints) -> Floats:
    """Return the level unit vector in which each hole's round is driven; NaN if it is no face.

    Without toes it is square to the line of the collars in plan, the way that the faces advance.
    """
    of_holes = _by_round(direction[:, :2], order, "mean")
    of_holes = np.where(np.hypot(*of_holes.T)[:, None] > _LEAST_LEVEL_SHARE, of_holes, np.nan)
    east, north, up = offset.T
    moments = _by_round(np.column_stack([east**2, north**2, east * north, up**2]), order, "mean").T
    angle = np.arctan2(2 * moments[2], moments[0] - moments[1]) / 2
    normal = np.column_stack([-np.sin(angle), np.cos(angle)])
    faces = pd.DataFrame(centre[:, :2]).groupby(order).first()
    of_site = pd.Series(site).groupby(order).first()
    advance = faces.groupby(of_site).diff().groupby(of_site).bfill().to_numpy()[order]
    normal *= np.sign((normal * advance).sum(axis=1, keepdims=True))
    is_upright = (moments[3] > 0.05 * (moments[0] + moments[1])) & np.isnan(
        by_group(direction[:, 0], order, "mean")
    )
    bearing = np.where(is_upright[:, None], normal, of_holes)
    return bearing / positive(np.hypot(*bearing.T))[:, None]


def _along_drive(
    centre: Floats, bearing: Floats, chainage: Floats, order: Ints, site: Ints
) -> tuple[Floats, Floats]:
    """Return where each hole's face is along its drive, and -1 if chainage falls as it advances.

    A face with no chainage is measured from the last one that has it, or else from the first face.
    """
    faces = pd.DataFrame(
        np.column_stack([centre[:, :2], bearing, chainage, site]),
        columns=["east", "north", "to_east", "to_north", "chainage", "site"],
    )
    faces = faces.groupby(order).first()
    placed = faces.dropna(subset=["east", "to_east"])
    moved = placed.groupby("site")[["east", "north"]].diff().fillna(0)
    advance = moved["east"] * placed["to_east"] + moved["north"] * placed["to_north"]
    distance = advance.groupby(placed["site"]).cumsum().reindex(faces.index)
    by_site = faces["chainage"].groupby(faces["site"])
    sense = np.where(by_site.transform("last") < by_site.transform("first"), -1.0, 1.0)
    origin = (faces["chainage"] - sense * distance).groupby(faces["site"])
    origin = origin.ffill().fillna(origin.bfill()).fillna(0)
    return faces["chainage"].fillna(origin + sense * distance).to_numpy()[order], sense[order]


def _contour_angles(on_face: Floats, order: Ints) -> Floats:
    """Return the angle from the crown of each hole that is outermost in some direction."""
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    reach = on_face @ [np.sin(turn), np.cos(turn)]
    is_outermost = (reach > _by_round(reach, order, "max") - _CONTOUR_BAND_M).any(axis=1)
    above_middle = on_face[:, 1] - 0.4 * by_group(on_face[:, 1], order, "max")
    return np.where(is_outermost, np.degrees(np.arctan2(on_face[:, 0], above_middle)), np.nan)


def neighbours(holes: pd.DataFrame, middle: Floats) -> pd.DataFrame:
    """Pair each hole with the nearest of its round, both ways round.

    Parameters
    ----------
    holes
        Their `round` and `order`, sorted by id.
    middle
        The point halfway down each. Holes of a round that have none are paired by their ids.

    Returns
    -------
    DataFrame
        `hole` and `other`, which are row numbers, and `distance_m`.
    """
    order, is_placed = holes["order"].to_numpy(), np.isfinite(middle.sum(axis=1))
    in_turn = np.zeros_like(middle)
    in_turn[:, 0] = np.arange(len(holes))
    # The last axis keeps rounds apart, and placed holes from the others.
    points = np.column_stack(
        [np.where(is_placed[:, None], middle, in_turn), 1e3 * (2 * order + is_placed)]
    )
    rows = np.flatnonzero(is_placed | (holes["round"] != "").to_numpy())
    pairs = pd.DataFrame({"hole": rows[:0], "other": rows[:0], "distance_m": 0.0})
    if starts(np.sort(order[rows])).all():
        return pairs
    from scipy.spatial import KDTree

    distance, nearest = KDTree(points[rows]).query(
        points[rows], _NEIGHBOURS + 1, distance_upper_bound=_FURTHEST_NEIGHBOUR_M
    )
    one, nth = np.nonzero(np.isfinite(distance) & (nearest != np.arange(len(rows))[:, None]))
    pairs = pd.DataFrame(
        {"hole": rows[one], "other": rows[nearest[one, nth]], "distance_m": distance[one, nth]}
    )
    reversed_pairs = pairs.rename(columns={"hole": "other", "other": "hole"})
    return pd.concat([pairs, reversed_pairs]).drop_duplicates(["hole", "other"], ignore_index=True)
