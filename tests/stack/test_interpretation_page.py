"""The page of `rockcore interpret`, in a real browser."""

import pandas as pd
import pytest

from rockcore.simulate.rounds import Conditions
from rockcore.simulate.tunnel import write_campaign
from tests.drilling.examples import log
from tests.stack.pages import MARKUP, opened, saved, titles

SIZE = {"holes_per_round": 18, "samples_per_hole": 45, "seed": 5}


def view(page, name):
    return page.locator(f"[data-view={name}]")


def on_screen(page, hole):
    """Where a hole's number is drawn on the face."""
    return view(page, "face").locator(".textpoint").get_by_text(hole, exact=True).bounding_box()


def test_each_face_is_drawn_looking_in_the_direction_of_drive(project, browser):
    bearings = (35, 125, 215, 305)
    for bearing in bearings:
        conditions = Conditions("even", bearing_deg=bearing)
        size = SIZE | {"seed": bearing, "samples_per_hole": 12}
        write_campaign(f"logs/{bearing}", 1, 1, site=str(bearing), conditions=conditions, **size)
    project.interpret([f"logs/{bearing}" for bearing in bearings], report="faces.html")
    page = opened(browser, "faces.html")
    for bearing in bearings:
        page.select_option("[name=round]", label=f"simulated-{bearing}, R0001")
        # The simulator puts hole 1 low on the right wall, 3 near the crown and 6 on the left.
        right, crown, left = (on_screen(page, hole) for hole in "136")
        assert left["x"] < crown["x"] < right["x"]
        assert crown["y"] < min(left["y"], right["y"])
    labels = [
        view(page, "face").get_by_text(side).bounding_box()["x"] for side in ("Left", "Right")
    ]
    assert labels == sorted(labels)


@pytest.mark.parametrize("width", [1280, 390])
def test_any_round_and_hole_can_be_picked_on_a_fixed_scale(project, browser, screenshots, width):
    write_campaign("logs", 1, 3, conditions=Conditions("planted"), **SIZE)
    result = project.interpret("logs", report="rock.html")
    page = opened(browser, "rock.html", width)
    assert {"The face of round R0003", "The tunnel unrolled", "Plan", "Long section"} <= titles(
        page
    )
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.screenshot(path=screenshots / f"interpretation-{width}.png", full_page=True)

    page.select_option("[name=round]", label="R0001")
    view(page, "face").evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box = on_screen(page, "4")
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.get_by_text("The log of hole 4, round R0001").wait_for()
    rows = result.indices.query("round == 'R0001' and hole == '4'")
    drawn = view(page, "log").evaluate("plot => plot.data.find(trace => trace.line).x")
    assert [each for each in drawn if each is not None] == pytest.approx(
        rows["hardness_index"].tolist(), abs=0.01
    )
    assert "weak" in view(page, "log").locator(".legend").text_content()

    # The weak slab of round 1 is the weakest place on the crown.
    zone = result.zones.query("round == 'R0001' and hole == '3'").iloc[0]
    crown = view(page, "unrolled").evaluate("({data: [{x, z}]}) => [x, z[z.length / 2]]")
    weakest_m = pd.Series(crown[1], crown[0], float)[:104.5].idxmin()
    assert zone["from_chainage_m"] - 0.3 < weakest_m < zone["to_chainage_m"] + 0.3
    assert view(page, "plan").evaluate("({data: [{zmin, zmax}]}) => [zmin, zmax]") == [-5, 5]
    assert saved(page, "The tunnel unrolled").startswith("<svg")


def test_a_lone_borehole_draws_and_its_name_stays_text(project, browser):
    log(MARKUP, round="", site=MARKUP, rows=60).drop(columns="log_id").to_csv(
        "log.csv", index=False
    )
    project.interpret("log.csv", report="hole.html")
    page = opened(browser, "hole.html")
    assert titles(page) == {"The holes of the site", f"The log of hole {MARKUP}"}
    assert page.locator("img, section a").count() == 0
