"""`reread` brings back the rounds that release 0.3.0 overwrote, and undoes no correction."""

import shutil
from pathlib import Path

import pandas as pd


def charges(rows):
    return sorted(zip(rows["round"].astype(int), rows["explosives_kg"], strict=True))


def test_overwritten_rounds_come_back_with_their_corrections(project, cases):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "store-2-headings.zip", ".")
    sheets = {path.stem: pd.read_csv(path) for path in (cases / "two-headings").iterdir()}
    before = {name: project.table(name) for name in project.store.names("tables")}
    assert {len(before[name]) for name in ("rounds", "years", "namesakes")} == {30}

    notes = [note for landing in project.reread() for note in landing.notes]
    assert any("30 records of rounds-b.csv had been merged" in note for note in notes)
    assert not any("dropped" in note for note in notes)
    for table, first, second in (
        ("rounds", "north", "south"),
        ("years", "2025", "2026"),
        ("namesakes", "north", "south"),
    ):
        expected = pd.concat([sheets[first], sheets[second]], ignore_index=True)
        expected.loc[[3, 36], "explosives_kg"] = 304, 507
        assert charges(rows := project.table(table)) == charges(expected)
        assert rows["_row_id"].is_unique
    for table in ("redone", "redated"):  # by the sender's word; and only the year was corrected
        pd.testing.assert_frame_equal(project.table(table), before[table])
    assert project.reread() == []
