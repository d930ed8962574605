"""Inspecting and landing files, through the command."""

import io
import shutil
import sys
from pathlib import Path

from rockcore.common.formatting import command_line
from rockcore.simulate.tunnel import write_campaign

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


def test_many_files_are_listed_by_kind_so_that_none_is_hidden(rockcore):
    write_campaign("logs", 1, 10, holes_per_round=4)
    lines = rockcore("inspect logs").out.partition("\n\n")[0].splitlines()
    assert len(lines) < 8
    assert any("and 39 more" in line and "samples 480" in line for line in lines)
    assert any("blasts.csv" in line and "rounds 10" in line for line in lines)


def test_output_sent_to_a_file_is_utf_8_whatever_the_code_page(rockcore, monkeypatch):
    Path("Grønn.csv").write_text("hole,area (m²)\nA,1\n", "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1250"))
        rockcore("inspect Grønn.csv")
    stdout.flush()
    assert all(word.encode() in stdout.buffer.getvalue() for word in ("Grønn.csv", "area (m²)"))


def test_a_command_to_copy_is_quoted_for_the_windows_prompt(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(["ingest", r"C:\My site", r"C:\a"]) == r'ingest "C:\My site" C:\a'
