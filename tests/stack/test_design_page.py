"""Designing to a limit in a real browser, and over HTTP with a workbook."""

import io

import pandas as pd
from playwright.sync_api import expect

from rockcore import Project
from rockcore.simulate.vibration import Quarry
from tests.processes import environment, serving


def test_a_blaster_finds_the_largest_charge_for_two_limits(tmp_path, browser, screenshots):
    site, readings = Project(tmp_path / "rockcore-store", workers=1), tmp_path / "simulated.csv"
    Quarry().readings(120).to_csv(readings, index=False)
    for name, target in (("ppv", "PPV (mm/s)"), ("air", "Air overpressure (dB)")):
        inputs = ["Distance (m)", "MIC (kg)"]
        site.train(readings, target=target, name=name, inputs=inputs, families="linear", repeats=10)
    house = pd.DataFrame({"Distance (m)": [400.0]})
    largest = site.solve(house, "MIC", ["ppv<4.5", "air<125"])["at_most"][0]

    with serving(tmp_path, environment(ROCKCORE_HOME=tmp_path / "home")) as served:
        page = browser.new_page(base_url=str(served.service.base_url))
        page.goto("/studies/ppv")
        page.get_by_role("link", name="Design to a limit").click()
        page.get_by_label("air:").check()
        page.get_by_role("button", name="Use these studies").click()
        page.get_by_role("button", name="Solve").click()
        expect(page.get_by_role("alert")).to_have_text("Fill in at least one limit.")
        page.get_by_label("ppv: PPV (mm/s) at most").fill("4,5")
        page.get_by_label("air: air overpressure (dB) at most").fill("125")
        page.get_by_role("textbox", name="distance (m)").fill("400")
        page.get_by_role("button", name="Solve").click()
        expect(page.locator("#answer")).to_contain_text(f"{largest:g} kg")
        expect(page.locator("#answer")).to_contain_text("stay the blaster's")
        page.screenshot(path=screenshots / "design.png", full_page=True)

        house.to_excel(workbook := io.BytesIO(), index=False)
        query = {"vary": "MIC", "limit": ["ppv<4.5", "air<125"]}
        answer = served.service.post("/solve", params=query, content=workbook.getvalue())
        assert pd.read_csv(io.StringIO(answer.text))["at_most"].tolist() == [largest]
