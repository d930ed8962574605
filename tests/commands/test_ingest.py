"""Files that wait, through the command."""

import shutil
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_a_file_waits_with_exit_code_2_until_its_choice_is_made(rockcore):
    shutil.copytree(TESTS / "cases/rows/unit-appears", ".", dirs_exist_ok=True)
    asked = rockcore("ingest jan.csv feb.csv --table lab", code=2).err
    assert "Waiting: feb.csv has 'Depth (ft)' where table lab has 'Depth'" in asked
    assert asked.strip() in rockcore("campaigns").out
    assert "Choose one" in rockcore("ingest feb.csv --replace --add", code=2).err
    rockcore("ingest feb.csv --table lab --unit UCS=MPa --unit Depth=m")
    assert rockcore("export lab").rows["UCS"].round().tolist() == [120, 95, 120, 95]

    Path("jan.csv").write_text("Hole,Depth,UCS\nZ,1,50\n")
    assert rockcore("ingest jan.csv --table lab --replace --json").json[0]["replaced"] == {"lab": 2}
    assert rockcore("export replaced").rows["reason"].tolist() == ["dropped"] * 2
    assert "No file needs" in rockcore("reread").out
