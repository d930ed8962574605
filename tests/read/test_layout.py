"""Sheets as they are laid out for the eye: totals, sections, and wrapped or merged column names."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read.files import read_files
from rockcore.read.tabular import delimited
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table

CASES = Path(__file__).parents[1] / "cases"
NAN = np.nan


def case(path):
    return read_table(path, (CASES / path).read_bytes())


def table_of(text):
    return read_table("lab.csv", text.encode())


def own(table):
    return table.rows.drop(columns=schema.LINE)


def rejected_lines(table):
    return table.rejected[schema.LINE].tolist()


def assert_values(column, expected):
    np.testing.assert_allclose(column.to_numpy(float), expected, rtol=1e-5)


def workbook(rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


def cores(seed, holes=5, each=4):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "hole": np.repeat([f"BH-{n}" for n in range(holes)], each),
            "is50_mpa": rng.uniform(1, 9, holes * each).round(2),
            "ucs_mpa": rng.uniform(20, 200, holes * each).round(1),
        }
    )


def test_subtotals_are_set_aside_and_listed():
    table = case("scores/subtotals/subtotals.csv")
    clean = case("scores/subtotals/clean.csv")
    pd.testing.assert_frame_equal(own(table), own(clean), check_dtype=False)
    assert rejected_lines(table) == [*range(8, 142, 7), 142]


@pytest.mark.parametrize(
    ("path", "lines"),
    [("summary-rows/throw.csv", [9, 10, 11, 12]), ("small/tot.csv", [5, 8])],
)
def test_summaries_without_a_plain_label_are_set_aside(path, lines):
    assert rejected_lines(case(f"reading/{path}")) == lines


@pytest.mark.parametrize(
    "labels",
    [
        {"mean": "Average"},
        {"mean": "Mittelwert {}"},
        {"mean": ""},
        {"sum": "{} subtotal"},
        {"min": "Min", "max": "Max", "mean": "Mean", "std": "St. dev."},
        {"median": "{} median"},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_statistics_below_each_hole_leave_the_clean_table(labels, seed):
    clean, parts = cores(seed), []
    for hole, rows in clean.groupby("hole"):
        summary = rows.drop(columns="hole").agg(list(labels)).round(3)
        parts += [rows, summary.assign(hole=[each.format(hole) for each in labels.values()])]
    table = table_of(pd.concat(parts).to_csv(index=False))
    pd.testing.assert_frame_equal(own(table), clean)
    assert len(table.rejected) == 5 * len(labels)


def test_a_summary_may_follow_its_id_or_stand_above_its_rows():
    table = table_of(
        "Hole,Specimen,UCS (MPa)\nA,1,50\nA,2,70\nA,Mean,60\nB,Mean,95\nB,1,90\nB,2,100\n"
    )
    assert rejected_lines(table) == [4, 5]


@pytest.mark.parametrize("name", ["Mean", "Total", "Max", "Average", "Total Quarry"])
@pytest.mark.parametrize("row", [0, 7, 19])
def test_a_hole_that_is_named_like_a_summary_stays(name, row):
    rows = cores(row)
    rows.loc[row, "hole"] = name
    pd.testing.assert_frame_equal(own(table_of(rows.to_csv(index=False))), rows)


def test_no_row_of_data_is_set_aside_by_chance():
    for seed in range(40):
        rng, rows = np.random.default_rng(seed), cores(seed, 10, 2).round(seed % 2)
        rows.loc[rng.choice(20, 4), "hole"] = None
        rows.insert(seed % 4, "quality", rng.choice(["Good", "Average", "Poor"], 20))
        assert len(table_of(rows.to_csv(index=False)).rows) == 20, seed


@pytest.mark.parametrize("footer", ["Total,99,9999", "Mean,,77", "BH-4 Average,5,77"])
def test_a_summary_that_no_longer_adds_up_is_still_no_data(footer):
    assert rejected_lines(table_of(cores(0).to_csv(index=False) + footer)) == [22]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            "Hole,m,a,b\nA,2,180,1.2\n,4,75,7.1\n,6,170,3.7\n,,141.7,4\nB,2,81,2\n,4,77,3\n,,79,2.5",
            [5, 8],
        ),
        ("Round,Advance,Charge\n1,4.5,410\n2,4.4,400\nJan,8.9,810\n3,4.6,395\n4,4.1,391\n", [4]),
        ("No,Length,Charge\n1,6,31.5\n2,8,52\n3,9.5,61\n4,11,95.5\n\n,6,31.5\n,11,95.5\n", [7, 8]),
        ("Hole,UCS\nA,120\nB,95\nC,101\nn,3\nMean value,105.3\nRange,25\n", [5, 6, 7]),
    ],
)
def test_summaries_in_other_layouts(text, lines):
    assert rejected_lines(table_of(text)) == lines


def test_holes_may_be_named_only_in_subheadings():
    table = table_of("Hole,Depth (m),UCS (MPa)\nBH1,,\n,1,120\n,2,95\nBH2,,\n,4,101\n,5,80\n")
    assert table.rows["Hole"].tolist() == ["BH1", "BH1", "BH2", "BH2"]


def test_a_hole_named_twice_does_not_stop_the_filling():
    once, twice = (case(f"scores/hole-named-twice/{n}.csv") for n in ("named-once", "one-repeat"))
    assert once.rows["hole"].tolist() == [f"BH-{1 + row // 6}" for row in range(120)]
    pd.testing.assert_frame_equal(once.rows, twice.rows)


def test_a_blank_among_holes_that_are_written_out_is_unknown():
    table = table_of("hole,ucs\nA,1\nA,2\n,3\nB,4\nB,5\n,6\n,7\n")
    assert table.rows["hole"].isna().sum() == 3


def test_filling_and_units_carry_through_a_long_file(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    hole = "A,1,50\n" + ",2,50\n" * 29
    text = f"Hole,n,UCS (MPa)\n{hole}{hole.replace('A', 'B')}Hole,n,UCS (kPa)\n{hole * 3}"
    rows = table_of(text).rows
    assert rows["Hole"].tolist() == ["A"] * 30 + ["B"] * 30 + ["A"] * 90
    assert_values(rows["UCS (MPa)"], [50] * 60 + [0.05] * 90)


def test_nothing_is_filled_across_a_subheading():
    rows = case("reading/small/dit.csv").rows
    assert rows["Hole"].fillna("").tolist() == ["BH1"] * 3 + ["BH2"] * 3 + [""] * 2
    assert rows["Rock type"].isna().tolist() == [False] * 6 + [True] * 2


@pytest.mark.parametrize(
    "text",
    [
        (CASES / "reading/small/units2.csv").read_text(),
        "Hole,UCS (MPa)\nA,120\nB,95\nC,101\nHole,UCS (ksi)\nD,17.4\nE,13.8\nF,14.1\n",
        "Hole,UCS\n,MPa\nA,120\nB,95\nC,101\n,ksi\nD,17.4\nE,13.8\n,MPa\nF,97.216\n",
    ],
)
def test_rows_below_a_second_header_are_converted(text):
    expected = [120, 95, 101, 119.969, 95.148, 97.216]
    assert_values(table_of(text).rows["UCS (MPa)"], expected)
    ((_, inputs),) = read_for_prediction("lab", io.BytesIO(text.encode()), ["ucs_mpa"], [])
    assert_values(inputs["ucs_mpa"].dropna(), expected)


@pytest.mark.parametrize("first", ["UCS", "UCS (kN)"])
def test_a_second_unit_that_cannot_be_converted_is_refused(first):
    with pytest.raises(BadInput, match=r"line 3.*second header"):
        table_of(f"Hole,{first}\nA,120\nHole,UCS (ksi)\nD,17.4\n")


@pytest.mark.parametrize(
    "header",
    [
        ",Design,\nShot,Hole,Throw\nnumber,size (mm),(m)",
        "Shot,Hole,Throw\nnumber,size,\n,mm,m",
        ",Hole,Throw\nShot number,size (mm),(m)",
    ],
)
def test_a_column_name_may_wrap(header):
    rows = own(table_of(f"{header}\n1,64,60\n2,76,85\n"))
    assert rows.to_dict("list") == {
        "Shot number": [1, 2],
        "Hole size (mm)": [64, 76],
        "Throw (m)": [60, 85],
    }


def test_a_first_row_of_words_is_no_column_name():
    table = table_of("Hole,Is50 (MPa),UCS (MPa)\nA,lost,broken\nB,2.5,60\nC,3.5,80\n")
    assert table.rows["Hole"].tolist() == ["A", "B", "C"]


def test_values_land_under_a_merged_column_name():
    rows = own(case("reading/merged-heading/lab.xlsx"))
    assert rows.iloc[0].to_dict() == {"No": 1, "Depth (m)": 3.5, "Water (%)": 1.1, "UCS (MPa)": 47}


def test_lists_may_fill_half_a_column():
    table = table_of('Depth (m),Spacing (m)\n9,3.1\n"9,11",3.2\n"12,5",3.3\n10,3.0\n')
    assert_values(table.rows["Depth (m)"], [9, NAN, NAN, 10])


@pytest.mark.parametrize("labels", [("", "", ""), ("Mittelwert", "Stabw.", "n")])
def test_a_footers_count_is_of_the_rows_of_data(labels):
    rows = "1,4.1,117.8\n2,1.3,188.6\n3,9.3,56.9\n4,6.9,177.5\n"
    footer = "{},5.4,135.2\n{},3.46,60.75\n{},4,4\n".format(*labels)
    assert rejected_lines(table_of(f"No,Porosity,UCS\n{rows}{footer}")) == [6, 7, 8]


def test_totals_under_any_name_are_found_among_rounds_with_a_prefix():
    rows = "R1,4.5,410\nR2,4.4,400\nJanuary,8.9,810\nR3,4.6,395\nR4,4.3,380\nTo date,17.8,1585\n"
    assert rejected_lines(table_of(f"Round,Advance (m),Explosives (kg)\n{rows}")) == [4, 7]


def test_a_list_is_no_decimal_where_the_mark_is_the_point():
    table = case("reading/list-of-depths/blasts.csv")
    assert [text for _, _, text in table.unread] == ["6,8", "10,12", "4,5,6", "7,13"]
    assert table.rows["Depth (m)"].count() == 8


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ((CASES / "reading/small/de.csv").read_text(), [4520, 5100, 980, 3870]),
        ("Hole;Vp (m/s)\nA;4.520\nB;5.100\n", [4520, 5100]),
        ("Hole;Vp (km/s)\nA;4.520\nB;5.100\n", [4.52, 5.1]),
        ("Hole;Ladung\nA;1.250\nB;980\n", [1250, 980]),
        ("Hole;Depth (m)\nA;99.125\nB;100\n", [99.125, 100]),
        ("Sample;UCS\n1.1;61,5\n1.2;70.5\n1.3;80\n", [61.5, 70.5, 80]),
    ],
)
def test_a_point_before_three_digits_is_read_by_what_is_possible(text, values):
    assert_values(table_of(text).rows.iloc[:, 1], values)


@pytest.mark.parametrize("column_name", ["Support class", "Ausbau"])
def test_numbered_classes_are_text(column_name):
    text = (CASES / "reading/small/cls.csv").read_text().replace("Support class", column_name)
    assert table_of(text).rows[column_name].tolist()[-4:] == ["4a", "2", "3", "4b"]


def test_whole_ids_may_be_written_with_a_point():
    assert table_of("Shot,Throw (m)\n1.0,60\n2.0,85\n").rows["Shot"].tolist() == [1, 2]


def test_a_column_of_formulas_without_results_is_refused():
    with pytest.raises(BadInput, match=r"UCS.*formulas were saved without their results"):
        case("reading/unsaved-formulas/lab.xlsx")


def test_the_zero_that_stands_for_a_result_is_no_measurement():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["Hole", "UCS"], ["A", 50], ["B", "=B2*2"], ["C", 0]]):
            sheet.write_row(at, 0, row)
    table = read_table("lab.xlsx", file.getvalue())
    assert_values(table.rows["UCS"], [50, NAN, 0])
    assert "without their results, in line 3" in table.notes[0]


def test_a_failed_formula_is_named():
    sheet = workbook([["Hole", "UCS"], ["A", 50], ["B", "#DIV/0!"]])
    for content in (sheet, b"Hole,UCS\nA,50\nB,#DIV/0!\n"):
        table = read_table("lab", content)
        assert_values(table.rows["UCS"], [50, NAN])
        assert "a formula failed in line 3 #DIV/0!" in table.notes[0]


@pytest.mark.parametrize(
    ("number_format", "value"),
    [("0.0%", 0.045), (r"0.0\ %", 0.045), ("#.#%", 0.045), (r"0.0\%", 4.5), ('0.0" %"', 4.5)],
)
def test_a_percentage_is_read_as_it_is_shown(number_format, value):
    content = workbook([["Hole", "Porosity (%)"], ["A", value]], {"B2": number_format})
    assert read_table("lab.xlsx", content).rows["Porosity (%)"].tolist() == [4.5]


@pytest.mark.parametrize(("name", "measured"), [("few", 6), ("most", 3)])
@pytest.mark.parametrize("filler", [b"-999.25", b"999", b"-1"])
def test_a_filler_costs_no_core(name, measured, filler):
    content = (CASES / f"rows/filler-in-a-core/{name}.csv").read_bytes()
    reading = read_files([("lab.csv", content.replace(b"-999.25", filler))], "cores")
    rows = reading.records["cores"]
    assert (rows["ucs_mpa"].count(), rows["porosity_pct"].count()) == (8, measured)
    assert "not measured" in reading.files[0].notes[0]


def test_a_filler_is_a_gap_to_predict_from():
    ((_, inputs),) = read_for_prediction("new", io.BytesIO(b"is50_mpa\n-999\n"), ["is50_mpa"], [])
    assert inputs["is50_mpa"].isna().all()


def test_each_row_to_predict_from_keeps_its_place():
    rows = [
        ["hole", "n", "is50"],
        ["A", 1, 4],
        [],
        ["B", 2, 6],
        ["Mean", 1.5, 5],
        [],
        ["C", 3, 8],
    ]
    rows += [[], ["* tested dry"]]
    text = "".join(",".join(map(str, [*row, "", "", ""][:3])) + "\n" for row in rows)
    for content in (text.encode(), workbook(rows)):
        ((given, inputs),) = read_for_prediction("new", io.BytesIO(content), ["n", "is50"], [])
        assert given["hole"].fillna("").tolist() == ["A", "", "B", "Mean", "", "C"]
        assert_values(inputs["is50"], [4, NAN, 6, 5, NAN, 8])


def test_a_footer_is_still_set_aside_after_cells_above_it_were_edited():
    table = case("reading/stale-summary.csv")
    assert (len(table.rows), rejected_lines(table)) == (40, [42, 43, 44, 45])


def shots(random, count):
    return random.uniform([2, 1.5, 40, 80], [4, 4, 400, 330], (count, 4)).round(1)


def with_footer(rows, footer):
    lines = [f"{n}," + ",".join(map(str, row)) for n, row in enumerate(rows, 1)]
    lines += ["," + ",".join(map(str, row)) for row in footer]
    return table_of("\n".join(["No,Burden,Stemming,Charge,Throw", *lines]))


def test_stale_statistics_are_told_from_shots_without_a_number():
    random = np.random.default_rng(0)
    for count in range(20, 60, 2):
        rows = shots(random, count)
        footer = np.round([rows.mean(axis=0), rows.std(axis=0, ddof=1)], 3)
        rows[:2] = shots(random, 2)
        assert len(with_footer(rows, footer).rows) == count
        assert len(with_footer(rows, shots(random, 2)).rows) == count + 2


@pytest.mark.parametrize("column_name", ["<2mm (%)", "<LOD (ppm)", "<Hole>", "<0.063 mm"])
def test_a_column_name_that_starts_like_a_tag_is_no_xml(column_name):
    text = (CASES / "reading/less-than-heading.csv").read_text().replace("<2mm (%)", column_name)
    assert read_files([("a.csv", text.encode())]).plain["a.csv"][column_name].tolist() == [
        12,
        31,
        22,
    ]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<log>\n<a>1,2</a>\n</log>", "XML"),
        ('<?xml version="1.0"?>\n<!-- a,b -->\n<x:log a="1,2"/>', "XML"),
        ("#GEFID= 1, 1, 0\n#COLUMN= 2\n#EOH=\n0.1 2.5\n0.2 2.7\n", "a GEF file"),
    ],
)
def test_a_format_that_is_not_read_is_named(text, kind):
    assert f"is {kind}" in read_files([("a", text.encode())]).files[0].refused
