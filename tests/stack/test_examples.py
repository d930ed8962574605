"""The demo and the docs' examples run, as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.simulate.vibration import Quarry
from tests.commands.test_docs import ROOT, blocks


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
