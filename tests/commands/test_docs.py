"""What the docs name and link to exists."""

import re
import shlex
from inspect import signature
from pathlib import Path

import pytest
from typer.main import get_command

import rockcore as package
from rockcore.cli import app
from rockcore.read.mapping import Mapping
from rockcore.study.definition import compose

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kinds):
    return re.findall(rf"```({kinds})\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_page_names_all_that_is_public():
    methods = [name for name in vars(package.Project) if not name.startswith("_")]
    text = (ROOT / "docs/python.md").read_text()
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []
    for name in methods:
        (shown,) = re.findall(rf"`{name}\(((?!X)[^)]*)\)`", text)
        parameters = list(signature(getattr(package.Project, name)).parameters)[1:]
        assert "..." in shown or re.findall(r"\w+", shown) == parameters


def test_the_example_files_are_valid(tmp_path):
    (tmp_path / "charge.toml").write_text(blocks("commands.md", "toml")[0][1])
    assert compose(tmp_path / "charge.toml", None, {})[0].name == "charge"
    assert (
        Mapping.parse("rockcore.toml", blocks("files.md", "toml")[0][1].encode())
        .for_file("blasts 1.xlsx")
        .table
        == "rounds"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    text, commands = page.read_text(), get_command(app).commands
    typed = "".join(block for _, block in blocks(page, "sh|console"))
    for line in re.findall(r"^rockcore (.*)", typed, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
        assert (page.parent / target).exists()
        assert (
            not anchor
            or f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()
        )


def test_every_file_that_the_architecture_names_is_there():
    text = (ROOT / "docs" / "architecture.md").read_text()
    folders = ("", "rockcore", *(f"rockcore/pipeline/{at}" for at in ("train", "ingest", "solve")))
    named = set(re.findall(r"`([a-z_/0-9]+\.py)`", text))
    assert len(named) > 50
    assert not {name for name in named if not any((ROOT / at / name).exists() for at in folders)}
