"""A site engineer's first week, in a real browser. The tests run in order, on one site."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from rockcore import Project
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from tests.processes import environment, serving, until
from tests.stack.prefect_ui import log_in_to_prefect

PASSWORD = "a dummy password: grün"
CORES = lab.cores(72)
RUN_MS = 400_000


@pytest.fixture(scope="module")
def site(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("site")
    env = environment(ROCKCORE_HOME=folder / "home", ROCKCORE_PASSWORD=PASSWORD)
    with serving(folder, env) as served:
        home, faults = str(served.service.base_url).rstrip("/"), []
        login = {"username": "engineer", "password": PASSWORD}
        page = browser.new_context(base_url=home, http_credentials=login).new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith((home, "blob:")) or faults.append(sent))
        project = Project(folder / "rockcore-store", workers=1)
        yield SimpleNamespace(served=served, page=page, folder=folder, project=project)
        assert faults == []


@pytest.fixture(scope="module")
def alerts(site):
    """What a webhook on loopback is told by the automation of docs/operations.md."""
    told, api = [], site.served.api

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kind = api.get("/block_types/slug/custom-webhook").json()["id"]
        (schema,) = site.served.find(
            "block_schemas", block_schemas={"block_type_id": {"any_": [kind]}}
        )
        url = f"http://127.0.0.1:{server.server_port}/"
        block = {
            "name": "alerts",
            "block_type_id": kind,
            "block_schema_id": schema["id"],
            "data": {"name": "alerts", "url": url, "json_data": {"text": "{{body}}"}},
        }
        action = {
            "type": "send-notification",
            "block_document_id": api.post("/block_documents/", json=block).json()["id"],
            "body": re.search(r"with the body `(.*?)`", manual)[1],
        }
        trigger = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
        automation = {"name": "alerts", "trigger": trigger, "actions": [action]}
        api.post("/automations/", json=automation).raise_for_status()
        yield told
        server.shutdown()


def look(page, screenshots, name):
    """Keep a picture of the page on a desk and on a phone, where it must not scroll sideways."""
    for width in (390, 1100):
        page.set_viewport_size({"width": width, "height": 800})
        page.screenshot(path=screenshots / f"page-{name}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def drop(page, path):
    """Drag a file or folder from the desktop, as the browser itself would be told of it."""
    box, browser = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        browser.send("Input.dispatchDragEvent", event)


def press(scope, button):
    scope.get_by_role("button", name=button, exact=True).click()


def outcome(page):
    return page.locator("#outcome").inner_text(timeout=RUN_MS)


def run_named(served, name):
    found = until(lambda: served.find("flow_runs", flow_runs={"name": {"like_": name}}), 300, 1)
    return served.ended(found[0]["id"])


def test_a_study_is_started_from_a_preview(site, screenshots):
    page = site.page
    CORES.to_csv(site.folder / "simulated cores.csv", index=False)
    page.goto("/")
    page.get_by_role("link", name="Send a file", exact=True).click()
    page.get_by_label("Choose files").set_input_files(site.folder / "simulated cores.csv")
    look(page, screenshots, "upload")
    press(page, "Preview")
    page.get_by_label("Column to predict").select_option("ucs_mpa")
    look(page, screenshots, "preview")
    press(page, "See the inputs")
    page.get_by_label("water_content_pct", exact=True).check()
    page.get_by_label("Name of the study").fill(" ucs ")
    page.get_by_label("Effort").select_option("quick")
    look(page, screenshots, "proposal")
    press(page, "Train")
    page.locator(".share progress").first.wait_for(timeout=RUN_MS)
    assert outcome(page).startswith("Published.")
    assert page.inner_text("h1") == "train ucs: version 1 published"
    look(page, screenshots, "run")
    link = page.get_by_role("link", name="This run in Prefect").get_attribute("href")
    assert link == f"{site.served.ui}/runs/flow-run/{page.url.rpartition('/')[2]}"
    assert "water_content_pct" not in site.project.champion("ucs").inputs


def test_a_study_predicts_from_typed_values_and_from_a_file(site, screenshots):
    page = site.page
    page.get_by_role("link", name="Open ucs").click()
    for label, value in {"is50": "3,1", "rock type": "sandstone", "vp": "3600"}.items():
        page.get_by_label(re.compile(f"^{label}")).fill(value)
    page.get_by_label("What if").select_option("is50_mpa")
    press(page, "Predict")
    page.locator("svg.curve").wait_for()
    look(page, screenshots, "study")
    page.get_by_label("Choose files").set_input_files(site.folder / "simulated cores.csv")
    press(page, "Predict from the files")
    page.wait_for_selector("body[data-drawn]")
    with page.expect_download() as download:
        press(page.locator("figure").last, "Save CSV")
    assert len(Path(download.value.path()).read_text().splitlines()) == 1 + len(CORES)


def test_a_dropped_folder_lands_is_held_and_is_withdrawn(site, alerts, screenshots):
    page, folder = site.page, site.folder / "week 2"
    (folder / "lab").mkdir(parents=True)
    spoiled = lab.cores(36, seed=2).eval("ucs_mpa = 10 * ucs_mpa")
    spoiled.to_csv(folder / "lab" / "cores.csv", index=False)
    (folder / "photo.jpg").write_bytes(bytes(range(256)))
    page.goto("/upload")
    drop(page, folder)
    page.get_by_role("cell", name="lab/cores.csv").wait_for()
    press(page, "Land")
    assert outcome(page).startswith("Partly landed.")
    assert run_named(site.served, "retrain ucs: unchanged, week 2 held")["name"] == "Held"
    until(lambda: len(alerts) >= 3)
    for words in ("photo.jpg", "ucs: Its forecasts have become clearly poor", "10 times too large"):
        assert sum(words in alert for alert in alerts) == 1

    page.goto("/")
    look(page, screenshots, "attention")
    held = page.locator(".item", has_text="Held from ucs")
    held.get_by_label("Reason to withdraw").fill("The press was in kPa")
    press(held, "Withdraw")
    assert "is withdrawn" in outcome(page)
    page.goto("/")
    assert page.inner_text("#attention").endswith("Nothing.")
    page.goto("/campaigns")
    look(page, screenshots, "campaigns")
    assert "The press was in kPa" in page.inner_text(".campaign")


def test_a_version_is_rolled_back_and_promoted_with_a_reason(site):
    page = site.page
    site.project.train(
        site.folder / "simulated cores.csv",
        target="ucs_mpa",
        name="ucs",
        families="linear",
        repeats=5,
    )
    for button, reason, champion in (
        ("Roll back", "Too simple", 1),
        ("Promote", "Simple is good", 2),
    ):
        page.goto("/studies/ucs")
        page.get_by_label(f"Reason to {button}").fill(reason)
        press(page, button)
        assert f"Version {champion} is" in outcome(page)
        page.get_by_role("link", name="Open ucs").click()
        page.get_by_role("link", name="Open the full report").click()
        assert reason in page.inner_text("header .verdict")


def test_a_double_click_and_a_page_that_is_out_of_date_undo_one_version(site):
    site.project.promote("ucs", 1)  # so that there are two champions to undo
    page, out_of_date = site.page, site.page.context.new_page()
    for each in (page, out_of_date):
        each.goto("/studies/ucs")
        each.get_by_label("Reason to roll back").fill("Once")
    with page.expect_request("**/rollback") as first_click:
        press(page, "Roll back")
    form = first_click.value.post_data_json
    second_click = site.served.service.post("/studies/ucs/rollback", data=form)
    assert "Version 2 is the champion of ucs again" in outcome(page)
    assert page.url.endswith(second_click.headers["location"])
    press(out_of_date, "Roll back")
    assert outcome(out_of_date).startswith("Unchanged. Version 1 is not the champion")
    out_of_date.close()
    assert site.served.champion("ucs") == 2


def test_the_password_may_come_in_latin_1_as_prefects_ui_sends_it(site, browser):
    login = (b"engineer", PASSWORD.encode("latin-1"))
    assert site.served.service.get("/models", auth=login).status_code == 200
    with log_in_to_prefect(browser, site.served, PASSWORD) as page:
        page.goto(f"{site.served.ui}/deployments")
        expect(page.get_by_role("link", name="rollback").first).to_be_visible(timeout=90_000)


def test_a_waiting_file_is_answered_on_the_home_page(site, alerts):
    site.project.store.put("inbox/survey/readings.csv", b"station,reading\n1,2.5\n2,3.5\n")
    assert run_named(site.served, "inbox survey: 1 waiting")["name"] == "Waiting"
    until(lambda: any("readings.csv" in each for each in alerts))
    site.page.goto("/")
    waiting = site.page.locator(".item", has_text="A file waits")
    assert "--" not in waiting.inner_text()
    waiting.get_by_label("Table").fill("survey")
    press(waiting, "Land")
    assert outcome(site.page).startswith("Landed.")
    assert len(site.project.table("survey")) == 2


def test_failures_name_fields_and_files_and_reach_the_home_page(site):
    served = site.served
    site.project.store.put("inbox/photos/face.jpg", bytes(range(256)))
    runs = [
        served.submit("predict", name=" ucs ", path="inbox/survey/reading.csv"),
        served.submit("train", target="ucs_mpa", table="ucs", inputs="is50_mpa, vpp, densty"),
    ]
    no_file, no_columns = (served.ended(run, 300)["message"] for run in runs)
    assert "inbox/survey/readings.csv" in no_file and str(site.folder) not in no_file
    assert all(name in no_columns for name in ("'vpp'", "'densty'", "bulk_density_g_cm3"))
    assert run_named(served, "inbox photos")["type"] == "FAILED"
    site.page.goto("/")
    assert "inbox photos failed" in site.page.inner_text("#attention")
    names = [run["name"] for run in served.find("flow_runs")]
    assert "retrain nightly" in names and all(" " in name for name in names)


def test_home_gives_the_latest_rounds_forecast(site, screenshots):
    size = {"holes_per_round": 4, "samples_per_hole": 12}
    write_campaign(site.folder / "first", 1, 30, **size)
    write_campaign(site.folder / "next", 31, 2, records=False, **size)
    study = {"target": "explosives_kg", "name": "charge", "families": "linear", "repeats": 5}
    site.project.train(site.folder / "first", table="sdf", **study)
    site.project.promote("charge", 1)  # so few rounds may not pass the gate
    site.project.ingest(site.folder / "next")
    site.page.goto("/")
    look(site.page, screenshots, "home")
    latest = site.project.table("predictions").query("round == 'R0032'")
    said = site.page.inner_text("#forecast")
    assert "Round R0032" in said and f"{latest['predicted'].mean():.3g} kg" in said


def test_another_origin_cannot_send_files(site):
    before, files = site.project.store.names("uploads"), {"files": ("a.csv", b"a,b\n1,2\n")}
    for origin in ("http://127.0.0.1:1", "null"):
        sent = site.served.service.post("/upload", files=files, headers={"Origin": origin})
        assert sent.status_code == 403
    assert site.project.store.names("uploads") == before
