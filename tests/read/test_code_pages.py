"""Text as Windows saves it in each part of the world."""

import io
import zipfile
from pathlib import Path

import pytest

from rockcore.common.errors import BadInput
from rockcore.read.tabular import delimited
from rockcore.read.tabular.table import read_table
from rockcore.read.text import decode
from rockcore.read.zips import open_zip, unpack

CASES = Path(__file__).parents[1] / "cases/languages/code-pages"


@pytest.mark.parametrize("path", sorted(CASES.glob("*.csv")), ids=lambda path: path.stem)
def test_a_code_page_gives_the_table_that_utf_8_does(path):
    content = path.read_bytes()
    clean = read_table("t.csv", content.decode(path.stem).encode()).rows
    assert len(clean) == 15
    assert read_table("t.csv", content).rows.equals(clean)


@pytest.mark.parametrize(
    "column_name",
    ["Dip (°)", "Grain (µm)", "Density (g/cm³)", "Area (m²)", "Ø (mm)", "Young’s", "MZ ±"],
)
@pytest.mark.parametrize(("rows", "encoding"), [(1, "cp1252"), (500, "cp1252"), (1, "utf-8")])
def test_a_lone_symbol_in_an_english_file_is_kept(column_name, rows, encoding):
    text = f"{column_name},UCS\r\n" + "".join(f"{row},{row / 7:.2f}\r\n" for row in range(rows))
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("시추공,암종,일축압축강도\nB1,화강암,120\n", "cp949"),
        ("鑽孔,岩性,單軸抗壓強度\nB1,砂岩,60\n", "cp950"),
        ("Borrhål;Bergart;Tryckhållfasthet\nB1;gnejs;160\n", "cp1252"),
        ("Γεώτρηση;Πέτρωμα;Αντοχή (MPa)\nΓ1;ασβεστόλιθος;50\n", "cp1253"),
        ("الحفرة,نوع الصخر,المقاومة\n1,حجر جيري,50\n", "cp1256"),
        ("孔号\t岩性\n1\t泥岩\n", "utf-16"),
        ("Hole,Dip (°)\nB1,45\n", "utf-16-le"),
    ],
)
def test_one_row_is_enough(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_long_file_keeps_the_encoding_of_its_start(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    text = "Otwór,Skała,Wytrzymałość na ściskanie\n" + "B1,wapień,50\n" * 20
    assert set(read_table("t.csv", text.encode("cp1250")).rows["Skała"]) == {"wapień"}
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        read_table("t.csv", text.encode() + text.encode("cp1250"))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("岩样.csv", "gbk"),
        ("一軸圧縮/試験表.csv", "cp932"),
        ("Скважины.csv", "cp866"),
        ("Prüfung.csv", "cp850"),
        ("Prüfung.csv", "utf-8"),
    ],
)
def test_a_name_in_a_zip_is_read_though_it_is_not_marked(name, encoding):
    spelled, file = name.encode(encoding), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("x" * len(spelled), "content")
    archive = open_zip(file.getvalue().replace(b"x" * len(spelled), spelled))
    assert archive.namelist() == [name]
    assert unpack(archive, archive.filelist[0]) == b"content"


def test_a_zip_from_chinese_windows_names_its_file():
    assert open_zip((CASES / "names.zip").read_bytes()).namelist() == ["岩样.csv"]
