"""Tables as people save them."""

import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.write import write_table
from rockcore.read import limits
from rockcore.read.files import read_files
from rockcore.read.tabular.prediction import read_for_prediction
from rockcore.read.tabular.table import read_table

LINES = [
    "hole,rock,density (kg/m³),ucs_mpa,tested",
    "B1,Grès,2650,61.5,2024-03-14",
    "B2,Granite,2710,140.25,2024-03-15",
    "B3,Grès,2480,,2024-04-01",
    "B4,Marl,2300,12.75,2024-04-22",
]
CLEAN = "\n".join(LINES) + "\n"


def rows_of(content, name="lab.csv"):
    return read_table(name, content if isinstance(content, bytes) else content.encode()).rows.drop(
        columns=schema.LINE
    )


def saved(write):
    file = io.BytesIO()
    write(rows_of(CLEAN), file)
    return file.getvalue()


def day_first(text, mark):
    for day in ("2024-03-14", "2024-03-15", "2024-04-01", "2024-04-22"):
        text = text.replace(day, mark.join(reversed(day.split("-"))))
    return text


VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("2650", '"2,650"').replace("2710", '"2,710"'),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title and empty rows": "Lab results 2024,,,,\n\n" + CLEAN.replace("B3", ",,,,\nB3") + "\n\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": CLEAN.replace(",", " , "),
    "not measured": CLEAN.replace("2480,,", "2480,-,"),
    "a footnote": CLEAN + "* tested dry\n",
    "a repeated header": CLEAN.replace("B3", LINES[0] + "\nB3"),
    "day first": day_first(CLEAN, "/"),
    "dotted dates": day_first(CLEAN, "."),
    "excel": saved(lambda rows, file: rows.to_excel(file, index=False, startrow=2, startcol=1)),
    "parquet": saved(lambda rows, file: rows.to_parquet(file)),
}


def test_a_clean_file_has_its_values():
    rows = rows_of(CLEAN)
    assert rows.iloc[1].tolist() == ["B2", "Granite", 2710, 140.25, pd.Timestamp(2024, 3, 15)]
    assert rows["ucs_mpa"].isna().tolist() == [False, False, True, False]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_it_is_really_saved_gives_the_clean_table(variant):
    pd.testing.assert_frame_equal(rows_of(VARIANTS[variant]), rows_of(CLEAN), check_dtype=False)


@pytest.mark.parametrize("variant", VARIANTS)
def test_so_does_a_file_to_predict_from_with_its_units_converted(variant):
    content = (
        VARIANTS[variant] if isinstance(VARIANTS[variant], bytes) else VARIANTS[variant].encode()
    )
    ((own, inputs),) = read_for_prediction("lab", io.BytesIO(content), ["density_g_cm3"], ["ROCK"])
    if variant in ("title and empty rows", "a repeated header"):  # these keep their place
        assert inputs.iloc[2].isna().all()
        own, inputs = own.drop(index=2), inputs.drop(index=2)
    assert own["hole"].str.strip().tolist() == ["B1", "B2", "B3", "B4"]
    assert inputs.to_dict("list") == {
        "density_g_cm3": [2.65, 2.71, 2.48, 2.3],
        "ROCK": ["Grès", "Granite", "Grès", "Marl"],
    }


@pytest.mark.parametrize("cell", ["<0.5", ">250", "broken"])
def test_a_word_or_a_bound_is_a_named_gap_and_never_a_number(cell):
    table = read_table(
        "lab.csv", (CLEAN + "B5,Marl,2350,20,2024-04-23\n").replace("61.5", cell).encode()
    )
    assert table.rows["ucs_mpa"].dropna().tolist() == [140.25, 12.75, 20]
    assert f"line 2 {cell!r}" in " ".join(table.notes)
    with pytest.raises(BadInput, match=r"line 2.*ucs_mpa"):
        list(
            read_for_prediction(
                "lab.csv", io.BytesIO(CLEAN.replace("61.5", cell).encode()), ["ucs_mpa"], []
            )
        )


def test_a_subheading_is_set_aside_and_listed():
    table = read_table("lab.csv", CLEAN.replace("B3", "Second batch,,,,\nB3").encode())
    assert (len(table.rows), table.rejected[schema.LINE].tolist()) == (4, [4])


@pytest.mark.parametrize(
    "content", [b"", b"\n\n", bytes(range(256)) * 4, b"a,b\n", b"PK\x03\x04junk", b"PAR1junk"]
)
def test_an_empty_or_binary_file_is_refused_by_name(content):
    with pytest.raises(BadInput, match=r"lab\.csv"):
        read_table("lab.csv", content)


def test_too_many_columns_are_refused():
    count = limits.MAX_COLUMNS + 1
    with pytest.raises(BadInput, match="limit"):
        read_table(
            "wide.csv",
            (
                ",".join(f"c{at}" for at in range(count)) + "\n" + "1," * (count - 1) + "1\n"
            ).encode(),
        )


@given(
    st.lists(
        st.tuples(
            st.floats(-1e9, 1e9),
            st.integers(-(10**9), 10**9),
            st.sampled_from(["a b", "é", 'x"y', "p;q", "r,s"]),
        ),
        min_size=2,
        max_size=20,
    ),
    st.sampled_from([".csv", ".tsv", ".parquet"]),
)
def test_what_is_written_reads_back(tmp_path_factory, rows, suffix):
    frame = pd.DataFrame([*rows, (0.25, 1, "z")], columns=["strength", "count", "rock"])
    write_table([frame[:1], frame[1:]], path := tmp_path_factory.mktemp("written") / f"t{suffix}")
    pd.testing.assert_frame_equal(
        rows_of(path.read_bytes()), frame, check_dtype=False, check_exact=True
    )


@given(
    st.sampled_from(sorted(VARIANTS)),
    st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused(variant, edits):
    content = (
        VARIANTS[variant] if isinstance(VARIANTS[variant], bytes) else VARIANTS[variant].encode()
    )
    for share, junk in edits:
        at = int(share * len(content))
        content = content[:at] + junk + content[at + 1 :]
    try:
        assert schema.LINE in read_table("lab", content).rows
    except BadInput as error:
        assert "lab" in str(error)


def test_a_formula_stays_text_in_a_sheet_and_in_csv(tmp_path):
    import openpyxl

    frame = pd.DataFrame({"=name": ["=1+1", "-3.5", "@x"]})
    write_table([frame], tmp_path / "t.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=name", "s"), ("=1+1", "s")]
    write_table([frame], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=name", "'=1+1", "-3.5", "'@x"]


def test_a_built_in_column_is_known_when_its_name_is_written_as_words():
    content = b"Hole,Depth M,Bulk Density G Cm3,Vp M S,Ucs Mpa\nA,1,2.65,4200,90\n"
    cores = read_files([("cores.csv", content)], "cores").records["cores"]
    assert cores.loc[0, ["depth_m", "bulk_density_g_cm3", "vp_m_s"]].tolist() == [1, 2.65, 4200]
