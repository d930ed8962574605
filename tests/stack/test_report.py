"""Reports in a real browser."""

import io

import numpy as np
import pandas as pd
import pytest

from rockcore import Project
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from tests.stack.pages import MARKUP, opened, saved, titles

QUICK = "--repeats 5 --json"


def test_a_lab_report_draws_keeps_markup_as_text_and_saves(rockcore, browser, screenshots):
    cores = lab.cores(90).rename(columns={"is50_mpa": MARKUP})
    cores.assign(specimen=cores["specimen"] + MARKUP, rock_type=cores["rock_type"] + "<b>").to_csv(
        "simulated.csv", index=False
    )
    told = rockcore(f"train simulated.csv --target ucs_mpa {QUICK}").json
    page = opened(browser, told["report"])
    assert {
        "Scatter matrix",
        "Parallel coordinates",
        "Rank diagram",
        "Loss curves",
        "Search history",
        "Shapley values",
    } <= titles(page)
    assert "The data are simulated." in page.inner_text("header")
    assert page.locator("header").bounding_box()["height"] < 760
    assert MARKUP in "".join(page.locator("table").all_inner_texts())
    assert page.locator("img, section a").count() == 0

    point = (
        page.locator("figure", has_text="Predicted against measured").first.locator(".point").first
    )
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    assert "SIM-0" in page.locator(".hovertext").first.text_content()
    assert page.locator("section a").count() == 0
    assert saved(page, "Rank diagram").startswith("<svg")
    assert pd.read_csv(io.StringIO(saved(page, "Leaderboard")))["family"].tolist() == [
        row["family"] for row in told["leaderboard"]
    ]
    page.pdf(path=screenshots / "lab-report.pdf")


def test_a_tunnels_report_and_a_new_rounds_page(rockcore, browser):
    size = {"holes_per_round": 6, "samples_per_hole": 20}
    write_campaign("first", 1, 40, **size)
    rockcore(f"train first --table df --target ucs_mpa --name ucs --families linear {QUICK}")
    write_campaign("next", 41, 5, **size)
    rockcore("predict ucs next --report next.html")
    rockcore("ingest next")
    views = {"Along the hole", "Along the tunnel: simulated-tunnel"}
    assert views | {"The face of round R0045"} <= titles(opened(browser, "next.html"))
    check_phone_and_print(opened(browser, "next.html", width=390))
    page = opened(browser, rockcore("retrain ucs --json").json["report"])
    assert views | {
        "Quality of the datasets",
        "Scalers compared",
        "Error and coverage by version",
    } <= titles(page)
    assert "Ahead of the face" in page.inner_text("header")


@pytest.fixture(scope="module")
def rounds_report(tmp_path_factory):
    """A plain table of simulated rounds, in two rocks whose names differ only in the middle."""
    folder, random = tmp_path_factory.mktemp("rounds"), np.random.default_rng(0)
    rock, rmr = random.integers(0, 2, 80), random.integers(30, 80, 80)
    names = [f"Weathered fine-grained {each} with calcite veins" for each in ("tuffs", "slate")]
    rounds = {
        "Round": np.arange(80) + 1,
        "Chainage (m)": 1000 + 4.5 * np.arange(80),
        "Rock type": np.take(names, rock),
        "RMR": rmr,
        "Holes": random.integers(90, 120, 80),
        "Overbreak (m3)": 70 + 36 * rock - rmr / 3 + random.normal(0, 4, 80),
    }
    pd.DataFrame(rounds).to_csv(folder / "simulated.csv", index=False)
    site = Project(folder / "store", workers=1)
    study = {"target": "Overbreak (m3)", "families": "linear", "repeats": 5}
    return site.train(folder / "simulated.csv", **study).report


# The plots that reach beyond their frames, and the pairs of axis titles that overlap.
CLIPPED = """[...document.querySelectorAll('.plot')].filter(
    p => p.querySelector('svg').getBoundingClientRect().width > p.parentNode.clientWidth + 1
).length"""
OVERPRINTED = """[...document.querySelectorAll('.plot')].flatMap(plot => {
    const titles = [...plot.querySelectorAll('.infolayer text[class*=title]')];
    return titles.flatMap((one, at) => titles.slice(at + 1).filter(other => {
        const a = one.getBoundingClientRect(), b = other.getBoundingClientRect();
        return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    }).map(other => [one.textContent, other.textContent]));
})"""


def test_a_report_leads_with_the_decision_and_then_the_tunnel(browser, rounds_report, screenshots):
    page = opened(browser, rounds_report, unfold=False)
    page.screenshot(path=screenshots / "rounds-report.png", full_page=True)
    for words in ("Use version 1", " m³", "The rule that it beats", "the upper bound"):
        assert words in page.inner_text("header")
    shown = [each.inner_text() for each in page.locator("figure h3").all() if each.is_visible()]
    assert [each.partition("Save")[0].strip() for each in shown[:3]] == [
        "Along the tunnel",
        "Errors along the tunnel",
        "The rock along the tunnel",
    ]
    assert page.evaluate("document.documentElement.scrollHeight") < 2_800
    page.get_by_role("link", name="Sensitivity").click()
    bars = page.locator("figure", has_text="Response to Rock type")
    labels = bars.locator(".ytick").all_text_contents()
    assert sorted(("slate" in each, "tuffs" in each) for each in labels) == [(0, 1), (1, 0)]


def check_phone_and_print(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(OVERPRINTED) == []
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(CLIPPED) == 0
    assert page.evaluate("document.querySelector('.plot').clientWidth") == 920


def test_a_report_fits_a_phone_and_prints_whole_from_it(browser, rounds_report, screenshots):
    page = opened(browser, rounds_report, width=390)
    page.screenshot(path=screenshots / "phone.png")
    check_phone_and_print(page)


def test_it_does_so_in_firefox_too(firefox, rounds_report, screenshots):
    firefox.open(rounds_report, width=390)
    firefox.save(screenshots / "phone-firefox.png")
    firefox.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    check_phone_and_print(firefox)
    firefox.save(screenshots / "rounds-firefox.pdf")
