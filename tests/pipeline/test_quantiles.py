"""Quantiles and the chance of passing a limit, through each interface."""

import html
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from starlette.testclient import TestClient

from rockcore import BadInput, Project
from rockcore.analysis.quantile_scores import score_quantiles
from rockcore.analysis.repeats import HeldOut
from rockcore.flows.predict import predict_to_store
from rockcore.learn.bounds.distribution import PINBALL_LEVELS
from rockcore.report.chances import chances_section
from rockcore.report.rounds import answer
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.study.questions import NO_QUESTIONS, Questions
from rockcore.web.service import create_service

QUICK = {"families": "linear", "repeats": 5}
NEW = lab.cores(12, seed=1).drop(columns="ucs_mpa").dropna()
ASKED = ["quantile_0.05", "quantile_0.5", "p_above"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    project, size = (
        Project(folder / "store", workers=1),
        {"holes_per_round": 4, "samples_per_hole": 12},
    )
    lab.cores(90).to_csv(folder / "cores.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    project.train(folder / "cores.csv", target="ucs_mpa", name="ucs", **QUICK)
    project.train(folder / "cores.csv", target="rock_type", name="rock", **QUICK)
    write_campaign(folder / "first", 1, 30, **size)
    write_campaign(folder / "next", 31, 2, records=False, **size)
    project.train(folder / "first", table="sdf", target="explosives_kg", name="charge", **QUICK)
    project.promote("charge", 1, "To try it")
    return project, folder


def test_every_interface_gives_the_champions_quantiles_and_chances(site, rockcore):
    project, folder = site
    champion, client = project.champion("ucs"), TestClient(create_service(project.store))
    expected = np.column_stack(
        [champion.predict_quantiles(NEW, [0.05, 0.5]), champion.predict_exceedance(NEW, 50)]
    )
    route, csv = "/models/ucs/predict?limit=50&quantile=0.05&quantile=0.5", NEW.to_csv(index=False)
    words = "predict ucs --limit 50 --quantile 0.05 --quantile 0.5 --store"
    form = Questions.typed("50", "0.05, 0.5")
    answers = [
        project.predict("ucs", NEW, limit=50, quantiles=[0.05, 0.5]),
        rockcore(words, folder / "store", folder / "new.csv").rows,
        pd.read_csv(io.StringIO(client.post(route, content=csv).text)),
        pd.DataFrame(client.post(route, json=NEW.to_dict("records")).json()["predictions"]),
        pd.DataFrame(
            predict_to_store("ucs", project.store, "", csv, None, 0.9, form, "out.csv")[0]
        ),
    ]
    for rows in answers:
        assert list(rows)[-8:] == ["predicted", "lower", "upper", *ASKED, "in_domain", "note"]
        assert rows[ASKED].to_numpy() == pytest.approx(expected, abs=1e-3)
        assert rows["lower"].tolist() == pytest.approx(rows["quantile_0.05"].tolist())

    row = NEW[champion.inputs].iloc[0]
    typed = {f"in:{name}": value for name, value in row.items()} | {
        "limit": "50",
        "quantiles": "0,5",
    }
    page = client.get("/studies/ucs", params=typed).text
    assert "Chance of more than 50 MPa</span>" in page
    assert f"50% quantile</span><b>{expected[0, 1]:.3g} MPa" in page
    sent = client.post(
        "/studies/ucs/predict", data={"limit": "50"}, files={"files": ("a.csv", csv)}
    )
    assert "upper,p_above,in_domain" in sent.text and "grid_" not in sent.text


def test_a_rounds_chance_agrees_with_its_interval_and_quantiles(site, rockcore):
    project, folder = site
    asked = {"by_round": True, "confidence": 0.8, "quantiles": [0.3]}
    first = project.predict("charge", folder / "next", **asked).iloc[0]
    for column, chance in {"lower": 0.9, "quantile_0.3": 0.7, "upper": 0.1}.items():
        rounds = project.predict("charge", folder / "next", limit=first[column], **asked)
        assert rounds["p_above"][0] == pytest.approx(chance, abs=1e-4)
    assert list(rounds)[-5:] == ["upper", "quantile_0.3", "p_above", "in_domain", "note"]

    words = f"predict charge --confidence 0.8 --limit {first['upper']} --store"
    by_hole = rockcore(words, folder / "store", folder / "next")
    assert list(by_hole.rows)[-4:] == ["upper", "p_above", "in_domain", "note"]
    assert " kg: 10.0%." in by_hole.err


@pytest.mark.parametrize(
    ("study", "option", "value", "fault"),
    [
        ("rock", "limit", "50", "predicts a class"),
        ("rock", "quantile", "0.5", "predicts a class"),
        ("ucs", "quantile", "95", "between 0 and 1"),
        ("ucs", "quantile", "0", "between 0 and 1"),
        ("ucs", "limit", "nan", "A limit is a number"),
    ],
)
def test_a_class_or_a_bad_level_is_refused(site, rockcore, study, option, value, fault):
    project, folder = site
    words = f"predict {study} --version 1 --{option} {value} --store"
    assert fault in rockcore(words, folder / "store", folder / "new.csv", code=2).err
    refusal = TestClient(create_service(project.store)).post(
        f"/models/{study}/predict?version=1&{option}={value}", content=NEW.to_csv(index=False)
    )
    assert refusal.status_code == 422 and fault in refusal.json()["detail"]


def test_a_form_says_which_field_is_no_number(site):
    client = TestClient(create_service(site[0].store))
    page = client.get("/studies/ucs", params={"in:porosity_pct": "4", "limit": "high"})
    assert page.status_code == 422 and "“limit” needs plain numbers" in html.unescape(page.text)
    with pytest.raises(BadInput, match="predicts a class"):
        site[0].champion("rock", 1).predict_exceedance(NEW, 1)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("UCS (MPa)", "Design with 10 MPa: it is 90% sure to be no less."),
        ("PPV (mm/s)", "Allow for 30 mm/s: it is 90% sure to be no more."),
        (
            "MIC (kg)",
            "Stock for 30 kg: it is 90% sure to be no more. That is not a charge to load.",
        ),
        ("burden_m", "30 m. It forecasts what the crew will choose, and is no advice."),
        ("density", "80% interval: 10 to 30."),
    ],
)
def test_what_a_bound_is_good_for_depends_on_the_target(target, words):
    row = pd.Series({"predicted": 20.0, "lower": 10.0, "upper": 30.0})
    assert answer(row, target, 0.8, NO_QUESTIONS)[1].endswith(words)


@pytest.mark.parametrize(
    ("study", "suffix", "where"),
    [("ucs", "", "On held-out groups"), ("charge", "_ahead", "Ahead of the face")],
)
def test_the_report_says_how_often_rows_passed_each_quantile(site, study, suffix, where):
    project, _ = site
    scores = project.table("quantile_scores", study=study).set_index("level")["above"]
    rows = project.table("predictions", study=study).dropna(subset=f"upper{suffix}")
    assert scores[0.95] == pytest.approx((rows["measured"] > rows[f"upper{suffix}"]).mean())
    assert scores[0.05] == pytest.approx((rows["measured"] > rows[f"lower{suffix}"]).mean())
    page = TestClient(create_service(project.store)).get(f"/models/{study}/reports/1").text
    assert f"{where}, {scores[0.95]:.1%} of the rows were above" in page
    assert "not well calibrated" not in page


def test_quantiles_that_are_passed_too_often_are_named():
    rng, rows = np.random.default_rng(0), np.arange(400)
    snapshot = SimpleNamespace(y=rng.normal(size=400), groups=rows)

    def section(spread):
        quantiles = np.tile(stats.norm(0, spread).ppf(PINBALL_LEVELS), (400, 1))
        found = score_quantiles(snapshot, HeldOut(rows, {}, quantiles[:, [0, -1]], quantiles))
        summary = SimpleNamespace(**found.summary, headline=SimpleNamespace(protocol="grouped"))
        return chances_section(summary)

    sound, narrow = section(1.0), section(0.6)
    assert sound.is_folded and sound.sentences[0].startswith("The chances are calibrated")
    assert not narrow.is_folded and "the 95% quantile was passed by" in narrow.sentences[0]
