"""Results such as <25 are gaps, with their limits beside them."""

import io

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.censoring import censoring_of
from rockcore.columns.matching import align_columns
from rockcore.columns.names import is_limit_column
from rockcore.read.files import read_files
from rockcore.read.tabular import delimited
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table

LAB = b"Hole,Depth (m),UCS (kPa)\nA,1,40000\nA,2,<25000\nB,1,\nB,2,>250000\n"


def assert_censoring(frame, column, limits, sides):
    found = censoring_of(frame, column)
    np.testing.assert_allclose(found.limit, limits)
    assert found.side.tolist() == sides


@pytest.mark.parametrize(
    ("cell", "limit", "side"),
    [
        ("<25", 25, -1),
        ("< 2,5", 2.5, -1),
        ("≤25", 25, -1),
        ("<=25 MPa", 25, -1),
        ("<500 kPa", 0.5, -1),
        ("Less than 25", 25, -1),
        (">250", 250, 1),
        ("250+", 250, 1),
        ("<LOD", np.nan, 0),
        ("~25", np.nan, 0),
    ],
)
def test_each_spelling_gives_its_limit(cell, limit, side):
    table = read_table("lab.csv", f"Hole;UCS (MPa)\nA;40,5\nA;{cell}\nB;61\n".encode())
    assert table.rows["UCS (MPa)"].dropna().tolist() == [40.5, 61]
    assert_censoring(table.rows, "UCS (MPa)", [np.nan, limit, np.nan], [0, side, 0])
    assert f"line 3 {cell!r}" in " ".join(table.notes)


def test_limits_follow_their_column_into_another_name_and_unit():
    rows = read_table("lab.csv", LAB).rows
    aligned = align_columns(rows, ["ucs_mpa"], "lab.csv", required=False)
    cores = read_files([("lab.csv", LAB)], "cores").records["cores"]
    read_back = read_table("out.csv", cores.to_csv(index=False).encode()).rows
    for frame in (aligned, cores, read_back):
        assert_censoring(frame, "ucs_mpa", [np.nan, 25, np.nan, 250], [0, -1, 0, 1])
    assert [*filter(is_limit_column, cores)] == ["less than: ucs_mpa", "more than: ucs_mpa"]


def test_limits_in_a_column_of_text_reach_a_built_in_table():
    file = io.BytesIO()
    pd.read_csv(io.BytesIO(LAB), dtype=str).to_parquet(file)
    cores = read_files([("lab.parquet", file.getvalue())], "cores").records["cores"]
    assert_censoring(cores, "ucs_mpa", [np.nan, 25, np.nan, 250], [0, -1, 0, 1])


def test_a_limit_late_in_a_long_file_is_on_its_own_row(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    text = "hole,ucs_mpa\n" + "A,40.5\n" * 200 + "B,<25\n" + "A,40.5\n" * 99
    found = censoring_of(read_table("lab.csv", text.encode()).rows, "ucs_mpa")
    assert (np.flatnonzero(found.side).tolist(), found.limit[200]) == ([200], 25)


def test_a_limit_in_a_column_that_is_no_input_does_not_stop_predict():
    ((own, inputs),) = read_for_prediction("lab.csv", io.BytesIO(LAB), ["depth_m"], [])
    assert (inputs["depth_m"].tolist(), own["UCS (kPa)"][1]) == ([1, 2, 1, 2], "<25000")
