"""Reports in a real browser."""

import io
from pathlib import Path

import pandas as pd

from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign

MARKUP = '<a href="x">a</a></script><img src=x onerror=alert(1)>'
QUICK = "--repeats 5 --json"


def opened(browser, path):
    """The page, once it has drawn every figure without an error, a dialog or a request."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(("file:", "blob:", "data:")) or faults.append(request.url)
        ),
    )
    for event in ("pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.goto(Path(path).resolve().as_uri())
    page.wait_for_selector("body[data-drawn]")
    marks = ".point, .js-line, .box, .hm image"
    empty = page.evaluate(
        f"[...document.querySelectorAll('.plot')].filter(p => !p.querySelector('{marks}')).map(p "
        "=> p.parentNode.innerText)"
    )
    assert (faults, empty) == ([], [])
    assert Path(path).stat().st_size < 10e6
    return page


def titles(page):
    return {
        text.partition("Save")[0].strip() for text in page.locator("figure h3").all_inner_texts()
    }


def saved(page, title):
    with page.expect_download() as download:
        page.locator("figure", has=page.locator("h3", has_text=title)).first.get_by_role(
            "button"
        ).click()
    return Path(download.value.path()).read_text("utf-8-sig")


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
