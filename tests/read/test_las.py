"""LAS well logs."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore.columns.matching import find_column
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read.files import read_files
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table

CASES = Path(__file__).parents[1] / "cases/formats/las"
LAS = (CASES / "w1.las").read_text()
HEAD, _, DATA = LAS.partition("RHOB     GR\n")
WRAPPED = "".join(row.replace(" ", "\n", 1) + "\n" for row in DATA.splitlines())


def rows_of(content):
    return read_table("w1.las", content if isinstance(content, bytes) else content.encode()).rows


def test_each_curve_is_a_column_beside_the_well():
    rows = read_files([("w1.las", LAS.encode())]).plain["w1.las"]
    assert len(rows) == 4
    assert rows.iloc[0].to_dict() == {
        "well": "W1", "DEPT (M)": 10, "DT (US/M)": 251.1, "RHOB (K/M3)": 2610, "GR (GAPI)": 61,
        schema.LINE: 19, schema.FILE: "w1.las",
    }  # fmt: skip
    assert find_column("gr", rows) == "GR (GAPI)"


@pytest.mark.parametrize(
    "content",
    [
        "# exported\n\n" + LAS.replace("\n", "\r\n") + "\r\n\x1a",
        LAS.encode("utf-16"),
        LAS.encode("utf-8-sig"),
        LAS.replace("10.200 ", "\n# a pause\n10.200 "),
        HEAD.replace("  NO:", " YES:") + "\n" + WRAPPED,
        LAS.replace("~C", "~Parameter\n" + "RUN . 1 : one of many runs\n" * 5_000 + "~C"),
        HEAD + "\n" + DATA.replace(".", ","),
        HEAD.replace("WRAP", "DLM . COMMA :\nWRAP") + "\n" + re.sub(r"(?<=\d) +", ", ", DATA),
    ],
)
def test_a_file_as_it_is_really_saved_gives_the_same_curves(content):
    pd.testing.assert_frame_equal(rows_of(content).iloc[:, :-1], rows_of(LAS).iloc[:, :-1])


def test_the_null_value_is_a_gap_even_where_it_touches_its_neighbour():
    rows = rows_of(LAS.replace("2625.000   58.500", "2625.000-999.2500"))
    np.testing.assert_equal(rows["GR (GAPI)"].to_numpy(), [61, np.nan, 66.1, 55.4])


@pytest.mark.parametrize("content", [LAS[:-10], LAS.replace("249.700 ", ""), LAS[:200]])
def test_a_short_row_is_refused_and_shifts_nothing(content):
    with pytest.raises(BadInput, match=r"w1\.las.*cut short"):
        rows_of(content)


def test_a_curve_of_text_keeps_its_words_and_one_long_word_takes_no_more_than_its_own_memory():
    rocks = ['"hard rock"', "-999.2500", "x" * 1_000_000, *["shale"] * 20_000]
    rows = rows_of(HEAD + "\n" + "".join(f"1 2 3 {rock}\n" for rock in rocks))
    assert rows["GR (GAPI)"].fillna("").tolist() == ["hard rock", "", *rocks[2:]]
    assert rows["DT (US/M)"].sum() == 2 * len(rocks)


def test_curves_are_converted_to_predict_from():
    wanted = ["RHOB (g/cm3)", "DT (us/ft)"]
    ((_, inputs),) = read_for_prediction("w1.las", io.BytesIO(LAS.encode()), wanted, [])
    assert inputs.iloc[0].tolist() == pytest.approx([2.61, 251.1 * 0.3048])


@pytest.mark.parametrize(
    ("name", "well", "null"),
    [("6038187_v1.2.las", "Scorpio E1", -99999), ("force-32_2-1.las", "32/2-1", -999.25)],
)
def test_real_files_agree_with_a_plain_reading_of_their_numbers(shared_data, name, well, null):
    content = (shared_data / "las" / name).read_bytes()
    expected = np.loadtxt(content.split(b"~A")[1].splitlines()[1:])
    rows = rows_of(content)
    assert set(rows["well"]) == {well}
    np.testing.assert_equal(
        rows.iloc[:, 1:-1].to_numpy(), np.where(expected == null, np.nan, expected)
    )


def case(name):
    return rows_of((CASES / name).read_bytes())


def test_a_quoted_separator_and_an_empty_last_cell_are_no_cut():
    assert case("quoted_comma.las")["LITH"].tolist() == ["Sandstone, fine", "Shale"]
    assert case("tab_last_null.las")["DT (US/M)"].fillna(-1).tolist() == [200, -1]


@pytest.mark.parametrize("name", ["007", "1.10", "1E5", "15/9-F-15"])
def test_a_wells_name_is_kept_as_it_is_written(name):
    text = (CASES / "well_007.las").read_text()
    assert rows_of(text.replace("007", name))["well"].tolist() == [name, name]


VERSION_3 = "~Version\nVERS. 3.0 :\nDLM. COMMA :\n~Well\nWELL. W1 :\nNULL. -999.25 :\n"
DRILLING = (
    "~Drilling_Definition\nDEPT.M :\nROP.M/HR :\n"
    "~Drilling_Data | Drilling_Definition\n10,24.5\n11,-999.25\n"
)
TOPS = "~Tops_Definition\nTOPT.M :\nTOPN. : {S}\n~Tops_Data | Tops_Definition\n5,01\n"
LOG = "~Log_Definition\nDEPT.M :\nGR.GAPI :\n~Log_Data | Log_Definition\n10,61\n"


@pytest.mark.parametrize(
    ("sections", "column_name", "values", "passed_over"),
    [
        (DRILLING, "ROP (M/HR)", [24.5, -1], ""),
        (TOPS + DRILLING, "ROP (M/HR)", [24.5, -1], "~Tops_Data"),
        (DRILLING + LOG, "GR (GAPI)", [61], "~Drilling_Data"),
    ],
)
def test_version_3_gives_its_log_or_else_its_drilling(sections, column_name, values, passed_over):
    table = read_table("w1.las", (VERSION_3 + sections).encode())
    assert table.rows[column_name].fillna(-1).tolist() == values
    assert "".join(table.notes).partition(", not ")[2].rstrip(".") == passed_over
