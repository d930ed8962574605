"""The command, the Prefect form, the page and `Project` offer the same study."""

import html
import re
from inspect import signature
from typing import get_args

import pytest
from typer.main import get_command

from rockcore import BadInput, Project
from rockcore.cli import app
from rockcore.flows.train import request_of_form
from rockcore.flows.train import train as train_flow
from rockcore.learn.settings import Effort, Sampler
from rockcore.models.scaling import ScalerName
from rockcore.pipeline.train import run as pipeline
from rockcore.pipeline.train.request import TrainRequest
from rockcore.simulate import lab
from rockcore.study.definition import Study
from rockcore.study.history import History
from rockcore.study.options import OPTIONS, PRESETS
from rockcore.study.runs import Run
from rockcore.web.upload_reading import proposal as proposed
from tests.web.test_uploads import Browser

CORES = lab.cores(60).to_csv(index=False)
# No value is the default.
SETTINGS = """
target = "ucs_mpa"
group = "hole"
order = "none"
ignore = ["vp_m_s"]
filter = { hole = ["BH1"] }
families = ["svr"]
effort = "thorough"
repeats = 7
seed = 3
sampler = "pso"
scaler = "robust"
"""


@pytest.fixture(scope="module")
def proposal(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("store"))
    route = browser.send(CORES).url.path
    return browser, route, browser.client.get(f"{route}/study?target=ucs_mpa").text


def untouched_fields(page):
    """What a browser sends for the proposal's form as it stands."""
    selects = re.findall(r'<select name="(\w+)"(.*?)</select>', page, re.DOTALL)
    chosen = {name: re.search(r'value="([^"]*)" selected', body) for name, body in selects}
    typed = dict(re.findall(r'<input name="(\w+)" value="([^"]*)"', page))
    return typed | {name: found[1] if found else "" for name, found in chosen.items()}


@pytest.mark.parametrize("name", OPTIONS)
def test_all_four_offer_an_option_with_its_one_help(name, proposal):
    words, page = OPTIONS[name].help, proposal[2]
    flags = {each.opts[0]: each for each in get_command(app).commands["train"].params}
    assert flags[f"--{name}"].help == words
    assert train_flow.parameters.properties[name]["description"].startswith(words)
    assert name in untouched_fields(page) and words in html.unescape(page)
    assert name in signature(Project.train).parameters
    assert words in " ".join(Project.train.__doc__.split())


def test_the_help_has_the_choices_and_defaults_of_a_study():
    assert set(OPTIONS) - set(Study.model_fields) == {"preset", "campaign"}
    for name, kind in {"effort": Effort, "sampler": Sampler, "scaler": ScalerName}.items():
        assert set(OPTIONS[name].choices) == set(get_args(kind))
    for name in ("effort", "repeats", "seed", "scaler"):
        assert OPTIONS[name].help.endswith(f"By default, {Study.model_fields[name].default}.")


class Asked(Exception):
    """Ends a run as soon as its request is known."""


def test_python_hands_on_every_option(project, monkeypatch):
    def capture(files, study, preset, campaign, **options):
        raise Asked(options | {"preset": preset, "campaign": campaign})

    monkeypatch.setattr(TrainRequest, "of", capture)
    with pytest.raises(Asked) as asked:
        project.train(**(given := {name: f"my {name}" for name in OPTIONS}))
    assert asked.value.args[0] == given


@pytest.mark.parametrize("front_end", ["command", "form", "page", "python"])
def test_an_option_that_is_not_set_overrides_no_preset(
    front_end, project, proposal, tmp_path, monkeypatch
):
    (preset := tmp_path / "own.toml").write_text(SETTINGS)
    monkeypatch.setitem(PRESETS, "core-ucs", preset)

    def capture(runner, store, request):
        raise Asked(request.study)

    monkeypatch.setattr(pipeline, "check_request", capture)
    monkeypatch.setattr("rockcore.cli.training._train", lambda *given: capture(0, 0, given[1]))
    form = {name: field.get("default") for name, field in train_flow.parameters.properties.items()}
    browser, route, page = proposal
    if front_end == "page":
        fields = untouched_fields(page) | {"preset": "core-ucs"}
        browser.client.post(f"{route}/train", data=fields, follow_redirects=False)
        form |= browser.queue.pop()
    form = train_flow.validate_parameters(form | {"preset": "core-ucs"})
    with pytest.raises(Asked) as asked:
        if front_end == "command":
            app(["train", "--preset", "core-ucs", "--store", project.store.url])
        elif front_end == "python":
            project.train(preset="core-ucs", ignore=(), filter={})
        capture(0, 0, request_of_form(browser.project.store, form.pop("path"), form))
    expected = TrainRequest.of(study_file=preset).study
    assert asked.value.args[0].model_dump(exclude={"name"}) == expected.model_dump(exclude={"name"})


def test_a_form_reads_no_validation_file_outside_the_store(project, tmp_path):
    (outside := tmp_path / "outside.csv").write_text(CORES)
    with pytest.raises(BadInput, match="The field “validation” names"):
        request_of_form(project.store, "", {"target": "ucs", "validation": str(outside)})


def test_the_check_the_page_and_the_run_agree_on_the_terms(tmp_path):
    rows = lab.cores(60).assign(date=[f"2026-03-{1 + row // 4:02}" for row in range(60)])
    browser = Browser(tmp_path)
    store, route = browser.project.store, browser.send(rows.to_csv(index=False)).url.path
    asked = {"target": "ucs_mpa", "families": "linear", "repeats": "2", "ignore": "vp_m_s"}
    page = browser.client.get(f"{route}/study", params=asked).text
    ticked = untouched_fields(page) | {"ignore": ["vp_m_s", "is50_mpa"]}
    page = browser.client.get(f"{route}/study", params=ticked).text
    browser.client.post(f"{route}/train", data=untouched_fields(page), follow_redirects=False)
    (form,) = browser.queue
    path = store.where(form.pop("path"))

    checked, _ = proposed(store, TrainRequest.of(path, **form))
    result = browser.project.train(path, **form)
    used = Run(store, result.study, History(store, result.study).latest("run")).snapshot.roles
    assert used.order == "date" and not {"vp_m_s", "is50_mpa"} & set(used.inputs)
    for term in ("table", "inputs", "grouping", "order", "ordering", "classes"):
        assert getattr(checked.roles, term) == getattr(used, term)
    assert f"grouped by <b>{used.grouped_by}</b>" in page and "ordered by <b>date</b>" in page
    assert re.findall('type="checkbox" name="ignore" value="(.*?)"', page) == used.inputs
