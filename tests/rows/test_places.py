"""What a record's place says of it, where files are short or name no heading."""

import numpy as np
import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.rows.encoded import EncodedFile, Identity, KnownRecords
from rockcore.rows.matching import match
from rockcore.rows.rereading import match_reread

PLACES = ["date", "chainage_m"]


def sheet(rounds, first_day=0, least_kg=300, **columns):
    days = first_day + np.arange(rounds)
    return pd.DataFrame(
        {
            "site": "A", **columns, "round": 1 + np.arange(rounds),
            "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D"),
            "chainage_m": 100.0 + 5 * days, "area_m2": least_kg / 5 + np.arange(rounds),
            "explosives_kg": least_kg + 2.0 * np.arange(rounds),
        }
    )  # fmt: skip


def cells(rows):
    return EncodedFile.of(rows.assign(**{schema.LINE: range(len(rows))}))


def landed(*files):
    """Return how many rows some files make, or "waits"."""
    known = KnownRecords("blasts")
    for number, rows in enumerate(files):
        if (found := match(new := cells(rows), known)).undecided:
            return "waits"
        known.add(("c", str(number)), new, found.identity)
    return len(set(known.row))


def singly(rows):
    return [rows[at : at + 1] for at in range(len(rows))]


@pytest.mark.parametrize("lacking", [[], *PLACES])
@pytest.mark.parametrize("gap_days", [0, 200])
def test_new_numbers_land_one_round_at_a_time(lacking, gap_days):
    old, new = (rows.drop(columns=lacking) for rows in (sheet(20), sheet(4, 20 + gap_days, 500)))
    assert landed(old, *singly(new)) == 24


@pytest.mark.parametrize(
    ("lacking", "expected"), [([], 24), ("date", "waits"), ("chainage_m", "waits")]
)
def test_rounds_that_are_all_charged_alike_need_two_places_to_part_them(lacking, expected):
    old, new = (
        rows.assign(area_m2=60, explosives_kg=300).drop(columns=lacking)
        for rows in (sheet(20), sheet(4, 20))
    )
    assert landed(old, *singly(new)) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"chainage_m": 1115}, 20),
        ({"date": pd.Timestamp("2025-01-20")}, 20),
        ({"date": pd.Timestamp("2025-01-05"), "explosives_kg": 299}, 20),
        ({"chainage_m": 117, "explosives_kg": 299}, 20),
        ({"date": pd.Timestamp("2026-01-04"), "explosives_kg": 299}, "waits"),
    ],
)
def test_a_correction_is_never_a_second_round(changes, expected):
    rows = sheet(20)
    assert landed(rows, rows[3:4].assign(**changes)) == expected


def test_a_copy_may_correct_a_place_and_every_value():
    copy = (rows := sheet(20)).copy()
    copy.loc[3, ["chainage_m", "area_m2", "explosives_kg"]] = 117, 50, 299
    assert landed(rows, copy) == 20


def test_the_holes_of_a_round_move_together():
    old, new = (
        rows.drop(columns=["chainage_m", "area_m2"]).merge(
            pd.DataFrame({"hole": [1, 2, 3]}), how="cross"
        )
        for rows in (sheet(20), sheet(1, 20))
    )
    assert landed(old, new.assign(explosives_kg=[300, 400, 500])) == 63


@pytest.mark.parametrize("names", [("N", "S"), (1, 2)])
def test_a_label_of_unknown_meaning_may_be_the_heading(names):
    one, other = sheet(6, zorp=names[0]), sheet(6, 0, 500, zorp=names[1])
    assert landed(one, other) == "waits"
    both = pd.concat([one, other[:3]])
    assert landed(both, other[3:4], other[1:2].assign(explosives_kg=1)) == 10


def test_a_second_borehole_of_one_name_is_kept():
    first, second = (
        pd.DataFrame(
            {"site": "A", "hole": "BH1", "depth_m": [1, 2, 3], "easting": at, "ucs_mpa": strengths}
        )
        for at, strengths in ((500, [61, 72, 83]), (2500, [31, 42, 53]))
    )
    assert landed(first, second) == 6
    assert landed(first, first.assign(easting=2500)) == 3


def test_rereading_parts_headings_that_share_no_value():
    known = KnownRecords("rounds")
    for turn, heading in enumerate(("North", "South"), 1):
        new = cells(sheet(3, 50 * turn, 200 * turn, heading=heading))
        turns = np.full(new.values.shape, turn, np.int32)
        known.add(("c", heading), new, Identity(np.arange(3, dtype=np.uint64), turns[:, 0], turns))
    assert match_reread(new, known, ("c", "South")).parted == 3
