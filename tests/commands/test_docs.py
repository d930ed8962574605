"""The docs' examples run, and what they name exists."""

import re
import shlex
from inspect import signature
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

import rockcore as package
from rockcore.cli import app
from rockcore.read.mapping import Mapping
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.simulate.vibration import Quarry
from rockcore.study.definition import compose

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kinds):
    return re.findall(rf"```({kinds})\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def follow(page, rockcore, training=""):
    """Run a page's Python and commands, but `serve`. `training` has options that shorten a run."""
    names = {}
    for kind, text in blocks(page, "sh|console|python"):
        if kind == "python":
            exec(text, names)
            continue
        for command in re.findall(r"^rockcore (?!serve)([^#\n]*)", text, re.MULTILINE):
            name, *arguments = shlex.split(command)
            rockcore(name, *arguments, *(training.split() if name == "train" else ()))


def test_the_ground_tutorial_runs(rockcore):
    follow("ground.md", rockcore)
    assert all(Path(name).stat().st_size for name in ("profile.html", "equation.xlsx"))
    assert rockcore("equation ucs --json").json["form"] == "proportional"
    design = pd.read_csv("design.csv").set_index(["stratum", "basis"])["cautious_mean"]
    assert design["Mudstone Bed", "measured"] > design["Mudstone Bed", "inferred"]


def test_the_vibration_tutorial_runs_and_comes_near_the_true_charges(rockcore):
    follow("vibration.md", rockcore, "--families linear --repeats 5")
    charges = pd.read_csv("charges.csv")
    true_kg = Quarry().largest_charge_kg(charges["Distance (m)"], 5)
    assert charges["at_most"].to_numpy() == pytest.approx(true_kg, rel=0.2)
    assert charges["in_domain"].tolist() == [True, True, False]
    printed = rockcore("equation ppv --limit 5").out.splitlines()
    assert {*blocks("vibration.md", "text")[0][1].splitlines()} - {*printed} == {"..."}


def test_the_tutorial_runs(rockcore):
    follow("tutorial.md", rockcore)
    assert len(rockcore("models charge --json").json["versions"]) == 2
    assert rockcore("export predictions").rows["measured"].count() == 24
    follow("forecasts.md", rockcore)
    follow("track-record.md", rockcore)


def test_the_readme_and_the_page_on_interpreting_run(rockcore):
    lab.cores(60).to_csv("cores.csv", index=False)
    lab.cores(6, seed=1).drop(columns="ucs_mpa").to_csv("new-cores.csv", index=False)
    write_campaign("logs", 1, 2, holes_per_round=6, records=False)
    follow("../README.md", rockcore, "--families linear --repeats 5")
    follow("interpreting.md", rockcore)
    assert len(pd.read_csv("indices.csv")) > 100
    assert Path("rock.html").stat().st_size


def test_the_published_studies_run_on_simulated_data(rockcore):
    lab.rotary_drilling(70).to_csv("drilling.csv", index=False)
    lab.rotary_drilling(70)[::9].to_csv("external.csv", index=False)
    lab.dynamic_tests(72).to_csv("tests.csv", index=False)
    write_campaign("tunnel", 1, 25, holes_per_round=3, samples_per_hole=10)
    lab.cores(60).rename(columns={"ucs_mpa": "UltimateStress"}).to_csv(
        "seybaplaya.csv", index=False
    )
    follow("studies.md", rockcore, "--families linear --repeats 2")
    assert len(rockcore("models --json").json) == 4


def test_the_python_page_names_all_that_is_public():
    methods = [name for name in vars(package.Project) if not name.startswith("_")]
    text = (ROOT / "docs/python.md").read_text()
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []
    for name in methods:
        (shown,) = re.findall(rf"`{name}\(((?!X)[^)]*)\)`", text)
        parameters = list(signature(getattr(package.Project, name)).parameters)[1:]
        assert "..." in shown or re.findall(r"\w+", shown) == parameters


def test_the_demo_says_that_it_is_simulated(rockcore):
    said = rockcore("demo").out
    assert all(
        words in said
        for words in ("are simulated", "Version 2 of demo-charge", "predicted,lower,upper")
    )
    assert [each["campaign"] for each in rockcore("campaigns --json").json] == ["simulated-cores"]


def test_the_page_on_classes_runs(rockcore):
    follow("classes.md", rockcore)
    assert rockcore("models --json").json[0]["champion"] == 1


def test_the_python_page_runs(rockcore):
    follow("python.md", rockcore)
    assert len(rockcore("models ucs --json").json["versions"]) == 2


def test_the_page_on_campaigns_runs(rockcore, project):
    project.ingest(ROOT / "tests/cases/rows/two-quarries", table="cores")
    follow("campaigns.md", rockcore)
    assert len(pd.read_parquet("cores.parquet")) == 6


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
