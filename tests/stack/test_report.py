"""Reports in a real browser."""

import io

import pandas as pd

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
    assert MARKUP in page.inner_text("table")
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
    page = opened(browser, rockcore("retrain ucs --json").json["report"])
    assert views | {
        "Quality of the datasets",
        "Scalers compared",
        "Error and coverage by version",
    } <= titles(page)
    assert "Ahead of the face" in page.inner_text("header")
