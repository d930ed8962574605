"""One site on S3, PostgreSQL and Dask. The tests run in order, as its weeks would."""

import json
import re
import threading
from pathlib import Path

import psutil
import pytest

from rockcore import load_champion
from rockcore.simulate import lab
from rockcore.store.objects import Store
from rockcore.study.history import History
from rockcore.study.runs import Run
from tests.processes import descendants, finish, start, until
from tests.stack.parts import SECRET, answers

STORE = "s3://rockcore/site"
WEEKS = {"week-1": lab.cores(90, seed=1), "week-2": lab.cores(42, seed=3)}
STUDY = {"target": "ucs_mpa", "name": "ucs", "families": "linear,extra_trees", "repeats": 10}


def csv(week):
    return WEEKS[week].to_csv(index=False).encode()


def scores(store, version):
    summary = Run(store, "ucs", History(store, "ucs").version(version).run).summary
    return {row["family"]: row["rmse_by_repeat"] for row in summary.leaderboard}


@pytest.fixture
def local(folder, rockcore, monkeypatch):
    """Commands typed by hand on one machine, with a store of their own."""
    monkeypatch.setenv("ROCKCORE_STORE", str(folder / "local"))
    for week in WEEKS:
        Path(f"{week}.csv").write_bytes(csv(week))
    return rockcore


def options(study):
    return " ".join(f"--{name}={value}" for name, value in study.items())


def confine(page, home):
    """Refuse the page every address outside `home`. The list fills with those it asks for."""
    refused = []
    page.route(
        lambda url: not url.startswith(home),
        lambda route: refused.append(route.request.url) or route.abort(),
    )
    return refused


def test_a_run_from_the_form_completes_and_shows_its_artifacts(stack, local, browser, screenshots):
    served = stack.served
    Store(STORE).put("uploads/week-1.csv", csv("week-1"))
    local(f"train week-1.csv {options(STUDY)}")
    page = browser.new_page(viewport={"width": 1300, "height": 1400})
    confine(page, served.ui)
    page.goto(f"{served.ui}/deployments/deployment/{served.deployment('train')['id']}/run")
    page.get_by_text("The column to predict").wait_for()
    for name, value in (STUDY | {"path": "uploads/week-1.csv"}).items():
        page.get_by_label(re.compile(rf"^{name}\b", re.I)).last.fill(str(value))
    page.screenshot(path=screenshots / "form.png", full_page=True)
    with page.expect_response("**/create_flow_run"):
        page.get_by_role("button", name="Submit").click()

    (run,) = until(lambda: served.find("flow_runs", flows={"name": {"any_": ["train"]}}))
    assert (state := served.ended(run["id"]))["type"] == "COMPLETED", state
    assert scores(Store(STORE), 1) == scores(Store(), 1)
    page.goto(f"{served.ui}/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_text("leaderboard-ucs").first.wait_for()
    page.screenshot(path=screenshots / "artifacts.png")
    found = {each["key"]: each["id"] for each in served.find("artifacts")}
    page.goto(f"{served.ui}/artifacts/artifact/{found['leaderboard-ucs']}")
    page.get_by_role("cell", name="extra_trees").wait_for()
    page.screenshot(path=screenshots / "leaderboard.png")
    page.goto(f"{served.ui}/artifacts/artifact/{found['verdict-ucs']}")
    link = page.get_by_role("link", name="Open the report").get_attribute("href")
    page.screenshot(path=screenshots / "verdict.png")
    page.unroute_all()
    page.goto(link)
    page.wait_for_selector("body[data-drawn]")
    assert "was published" in page.inner_text(".verdict")


def test_a_campaign_in_the_inbox_becomes_a_champion_with_the_local_scores(stack, local):
    Store(STORE).put("inbox/week-2/week-2.csv", csv("week-2"))
    local("ingest week-2.csv --table ucs")
    assert local("retrain ucs --json").json["published"]
    until(lambda: stack.served.champion("ucs") == 2 or stack.served.failures())
    assert not stack.served.failures()
    assert scores(Store(STORE), 2) == scores(Store(), 2)


def test_the_services_manual_works_without_another_host(stack, browser):
    home, page = str(stack.served.service.base_url), browser.new_page()
    elsewhere = confine(page, home)
    page.goto(f"{home}/docs")
    page.get_by_text("/health").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/health") as answer:
        page.get_by_role("button", name="Execute").click()
    assert (answer.value.json(), elsewhere) == (True, [])


def test_a_running_service_sees_another_process_promote(stack):
    def version():
        return stack.served.service.post("/models/ucs/predict", content=csv("week-2")).headers[
            "Rockcore-Version"
        ]

    assert version() == "2"
    finish(start("rollback", "ucs", cwd=stack.folder, env=stack.env))
    assert version() == "1"


SURVIVOR = {
    "target": "ucs_mpa",
    "table": "ucs",
    "families": "linear,extra_trees,gaussian_process",
    "repeats": 40,
}


def kill_dask_worker(stack):
    stack.workers[0].kill()
    stack.workers[0].start()


def kill_flow(stack):
    (run,) = [
        each
        for each in descendants(stack.served.process)
        if "PREFECT__FLOW_RUN_ID" in each.environ()
    ]
    run.kill()


def kill_s3(stack):
    stack.s3.kill()
    stack.s3.start()
    until(lambda: answers(f"{stack.env['AWS_ENDPOINT_URL']}/healthz"))


@pytest.mark.parametrize(("seed", "kill"), [(1, kill_dask_worker), (2, kill_flow), (3, kill_s3)])
def test_a_run_survives_a_kill_with_the_same_result(stack, local, seed, kill):
    served, store, name = stack.served, Store(STORE), kill.__name__
    expected = local(f"train --json --seed {seed} --name {name} {options(SURVIVOR)}").json
    fits_before, seen, done = len(store.stamps("fits")), [], threading.Event()

    def predict_all_the_while():
        while not done.wait(0.5):
            try:
                seen.append(load_champion(name, STORE).predict(WEEKS["week-2"]).tolist())
            except Exception as error:
                if not re.search(
                    "There is no study|does not answer|connect|Connection|Internal", repr(error)
                ):
                    seen.append(repr(error))

    watcher = threading.Thread(target=predict_all_the_while)
    watcher.start()
    try:
        run = served.submit("train", name=name, seed=seed, **SURVIVOR)
        until(lambda: len(store.stamps("fits")) > fits_before + 4)
        assert not History(store, name).versions
        kill(stack)
        assert served.ended(run, 240)["type"] == (
            "CRASHED" if kill is kill_flow else "COMPLETED"
        ), served.log.read_text()[-3000:]
        until(lambda: seen)
    finally:
        done.set()
        watcher.join()
    (version,) = History(store, name).versions
    board = Run(store, name, version.run).summary.leaderboard
    assert board == expected["leaderboard"]
    whole = load_champion(name, Store().url).predict(WEEKS["week-2"]).tolist()
    assert all(each == whole for each in seen)


def test_nothing_listens_beyond_loopback_and_no_key_is_shown(stack):
    served = stack.served
    ours = [
        psutil.Process(served.process.pid),
        *descendants(served.process),
        *(psutil.Process(each.process.pid) for each in stack.workers),
    ]
    listening = {
        each.laddr.ip
        for process in ours
        if process.is_running()
        for each in process.net_connections()
        if each.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    kept = [
        served.find(kind)
        for kind in (
            "logs",
            "flow_runs",
            "deployments",
            "artifacts",
            "block_documents",
            "work_pools",
        )
    ]
    assert SECRET not in json.dumps(kept) + served.log.read_text()
