"""Cells that a sheet does not show: hidden, struck out or far from its table."""

import io
import tracemalloc

import pytest
import xlsxwriter

from rockcore.common.errors import BadInput
from rockcore.read.tabular.table import read_table
from tests.read.test_layout import CASES, case, own, rejected_lines, table_of

ROWS = [["Hole", "Is50", "UCS"], *([f"B{n}", n, 50 + n] for n in range(1, 7))]


def edited(edit):
    """The table of a workbook whose second sheet holds `ROWS`, after `edit(book, sheet)`."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        cover, sheet = book.add_worksheet("Cover"), book.add_worksheet("Tests")
        cover.set_row(1, options={"hidden": True})
        for at, row in enumerate(ROWS):
            sheet.write_row(at, 0, row)
        edit(book, sheet)
    return read_table("lab.xlsx", file.getvalue())


def struck(book):
    return book.add_format({"font_strikeout": True})


@pytest.mark.parametrize(
    ("name", "hidden"), [("hidden.xlsx", "line 3,"), ("hidden.xls", "line 3, column 'Is50',")]
)
def test_hidden_and_struck_rows_are_read_and_named(name, hidden):
    table = case(f"reading/{name}")
    assert f"read {hidden} though hidden" in table.notes[0]
    assert "read line 4, though struck out" in table.notes[1]
    assert {3, 4} <= set(table.rows["_line"])


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda _, sheet: sheet.set_row(4, 0), "line 5, though hidden"),
        (lambda _, sheet: sheet.set_column(1, 1, None, None, {"hidden": 1}), "column 'Is50',"),
        (lambda book, sheet: sheet.write(2, 2, 52, struck(book)), "line 3, though struck"),
        (
            lambda book, sheet: sheet.write_rich_string(3, 0, "B", struck(book), "3"),
            "line 4, though struck",
        ),
    ],
)
def test_each_way_to_hide_or_strike_is_seen(edit, said):
    table = edited(edit)
    (note,) = table.notes
    assert said in note
    assert own(table).values.tolist() == ROWS[1:]


def test_what_hides_or_strikes_nothing_is_not_mentioned():
    def edit(book, sheet):
        sheet.set_row(20, options={"hidden": True})
        sheet.set_column(3, 16_383, options={"hidden": True})
        sheet.write_blank(2, 3, None, struck(book))

    assert edited(edit).notes == []


def test_a_stray_cell_costs_no_memory():
    edited(lambda *_: None)  # so that imports are not counted
    tracemalloc.start()
    table = case("reading/stray-cell.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7
    assert list(own(table)) == ["hole", "ucs_mpa"]
    assert "passed over AB1048576" in table.notes[0]


@pytest.mark.parametrize(
    ("cell", "value"), [("A20000", 1), ("XFD2", "x"), ("XFD9000", "=1+1"), ("C20000", " ")]
)
def test_a_far_cell_in_any_direction_leaves_the_table_as_it_is(cell, value):
    table = edited(lambda _, sheet: sheet.write(cell, value))
    assert own(table).values.tolist() == ROWS[1:]
    assert f"passed over {cell}" in table.notes[0]


def test_a_lone_cell_under_no_column_name_is_set_aside():
    table = table_of("hole,ucs,\nA,50,\nB,60,\nC,70,\n,,\n,,7\n")
    assert own(table).to_dict("list") == {"hole": ["A", "B", "C"], "ucs": [50, 60, 70]}
    assert rejected_lines(table) == [6]


def test_an_old_workbook_with_a_far_cell_is_refused():
    with pytest.raises(BadInput, match="as far as line 65,536 and column 256"):
        read_table("far.xls", (CASES / "reading/far.xls").read_bytes())
