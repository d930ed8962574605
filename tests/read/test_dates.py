"""Dates and chainages as sites write them, in one file."""

import subprocess
import sys
from datetime import date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.read import clock
from rockcore.read.tabular.table import read_table

CASES = Path(__file__).parents[1] / "cases/dates"


def read(column_name, cells):
    lines = [f"{column_name};x", *(f"{cell};{at}.5" for at, cell in enumerate(cells))]
    return read_table("f.csv", "\n".join(lines).encode())


def column(column_name, cells):
    return read(column_name, cells).rows[column_name].tolist()


@pytest.mark.parametrize("path", sorted(CASES.glob("month-names/*")), ids=lambda path: path.stem)
def test_every_date_is_read_in_other_languages(path):
    table = read_table(path.name, path.read_bytes())
    first = "2024-01-01" if "jan" in path.stem else "2024-05-01"
    assert table.rows.iloc[:, 0].tolist() == pd.date_range(first, periods=120).tolist()
    assert table.notes == []


@pytest.mark.parametrize(
    "cells",
    [
        ("3 mai 2024", "1er août 2024"),
        ("3 de mayo de 2024", "1 de ago. de 2024"),
        ("3-mag-24", "1-ago-24"),
        ("3 мая 2024 г.", "1 августа 2024"),
        ("3 maja 2024", "1 sierpnia 2024"),
        ("3. toukokuuta 2024", "1. elokuuta 2024"),
        ("3 Mayıs 2024", "1 Ağu 2024"),
        ("2024년 5월 3일", "2024. 8. 1."),
        ("Friday, May 3rd, 2024", "01AUG2024"),
        ("3.V.2024", "1.VIII.2024"),
        ("20240503", "20240801"),
    ],
)
def test_spellings_of_a_day(cells):
    assert column("Date", cells) == [datetime(2024, 5, 3), datetime(2024, 8, 1)]


@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.lists(st.integers(1, 2), min_size=20, max_size=40),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %b %y"]),
)
def test_a_few_weeks_of_dates_come_back_in_any_order_of_their_parts(start, pauses, pattern):
    days = [start + timedelta(sum(pauses[:count])) for count in range(len(pauses))]
    read_days = column("Date", [day.strftime(pattern) for day in days])
    assert [day.date() for day in read_days] == days


def test_monthly_dates_with_two_digit_years_keep_the_year_last():
    days = pd.date_range("2020-01-01", periods=30, freq="MS") + timedelta(14)
    assert column("Date", days.strftime("%d/%m/%y")) == days.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "2024-05-13T23:30:00+02:00",
        "2024-05-13T23:30:00Z",
        "13.05.2024 23:30",
        "5/13/2024 23:30:00",
        "13 May 2024 11:30 PM",
        "Mon, 13 May 2024 23:30:00 -0700",
    ],
)
def test_tables_and_logs_both_keep_the_time_on_the_sites_clock(text):
    expected = datetime(2024, 5, 13, 23, 30)
    assert column("Date", [text]) == [expected]
    seconds = clock.header_moment("start", text, [])
    assert seconds == (expected - datetime(1970, 1, 1)).total_seconds()


def test_a_slip_among_dates_is_a_gap_with_its_line():
    table = read("Date", ["13/05/2024", "14/05/2024", "31/02/2024", "01/06/2024"])
    assert table.rows["Date"].dt.day.fillna(0).tolist() == [13, 14, 0, 1]
    assert "line 4 '31/02/2024'" in table.notes[0]


def test_a_column_in_both_orders_names_a_line_of_each():
    (note,) = read("Date", ["13/05/2024", "01/02/2024", "05/14/2024"]).notes
    assert "line 3, column 'Date': '01/02/2024'" in note
    assert "line 2 and line 4" in note


@pytest.mark.parametrize(
    ("column_name", "cells"),
    [
        ("Sample", ["MAR-12-24", "MAR-13-24"]),
        ("Hole", ["12-SET-01", "13-SET-02"]),
        ("Bolts", ["20+15", "22+10"]),
        ("Sieve", ["0-020", "0-063"]),
    ],
)
def test_text_that_only_resembles_dates_or_chainages_stays_text(column_name, cells):
    assert column(column_name, cells) == cells


def test_dates_in_numbers_do_not_load_the_names_of_months():
    script = (
        "import sys; from rockcore.read.tabular.table import read_table\n"
        "text = b'Date,Hole,Rock,x\\n13/05/2024 14:30,BH-12,tuff,1\\n2024-05-14,BH-13,slate,2'\n"
        "assert read_table('f.csv', text).rows['Date'].dt.day.tolist() == [13, 14]\n"
        "sys.exit('dateparser' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("name", ["plain", "k", "dk", "ch", "station"])
def test_chainages_are_numbers_whatever_their_prefix(name):
    rows = read_table("f.csv", (CASES / f"chainage/{name}.csv").read_bytes()).rows
    first, step = (940, 12) if name == "station" else (12_800, 4)
    assert rows.iloc[:, 0].tolist() == [first + step * count for count in range(120)]
    assert list(rows)[1:] == ["RQD", "Overbreak (m3)", "_line"]


@pytest.mark.parametrize(
    ("cells", "metres"),
    [
        (["12+800.5", "CH. 12 + 804,5"], [12_800.5, 12_804.5]),
        (["K12+80", "K12+85"], [12_080, 12_085]),
        (["0+95", "0+100", "1+5"], [95, 100, 1005]),
        (["-0+020", "−0+016", "K-0+012", "-K0+008", "0-004", "0+004"], [-20, -16, -12, -8, -4, 4]),
        (["-1+200", "1200"], [-1200, 1200]),
    ],
)
def test_spellings_of_a_chainage(cells, metres):
    rows = read("Chainage", cells).rows
    assert rows["Chainage"].tolist() == metres
    assert "heading" not in rows


def test_prefixes_that_name_two_tubes_are_kept_as_headings():
    rows = read("Chainage", ["ZK12+800", "YK12+800"]).rows
    assert rows[["Chainage", "heading"]].to_numpy().tolist() == [[12_800, "ZK"], [12_800, "YK"]]
