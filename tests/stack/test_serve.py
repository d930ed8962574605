"""`rockcore serve` on one machine. The tests run in order, on one site."""

import io
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from unicodedata import normalize
from uuid import UUID

import httpx
import pandas as pd
import pytest
from prefect import get_client
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

from rockcore import load_champion
from rockcore.deployments import watching
from rockcore.deployments.recovery import Recovery
from rockcore.deployments.register import ServedStore, register
from rockcore.pipeline.ingest.inbox import Inbox
from rockcore.simulate import lab
from rockcore.simulate.rounds import Conditions
from rockcore.simulate.tunnel import write_campaign
from rockcore.store.objects import Store
from rockcore.web.service import MAX_REQUEST_BYTES
from tests.processes import descendants, environment, finish, is_running, serving, start, until
from tests.stack.prefect_ui import log_in_to_prefect

PASSWORD = "a dummy: Grüße, 岩 & $5"
NEW = lab.cores(5, seed=9).drop(columns="ucs_mpa")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    env = environment(ROCKCORE_HOME=folder / "home", ROCKCORE_PASSWORD=PASSWORD)
    with serving(folder, env, "--nightly", "30 3 * * *") as site:
        site.folder, site.env, site.store = folder, env, Store(folder / "rockcore-store")
        yield site


def events(served, name):
    found = served.api.post(
        "/events/filter", json={"filter": {"event": {"name": [f"rockcore.{name}"]}}}
    )
    return [each["payload"] for each in found.raise_for_status().json()["events"]]


def test_every_form_describes_its_parameters_and_none_names_a_store(served):
    deployments = {each["name"]: each for each in served.find("deployments")}
    assert set(deployments) == {
        "inbox",
        "ingest",
        "interpret",
        "train",
        "retrain",
        "predict",
        "promote",
        "rollback",
        "withdraw",
        "restore",
        "prune",
    }
    for deployment in deployments.values():
        parameters = deployment["parameter_openapi_schema"]["properties"]
        assert "store" not in parameters
        assert all(each["description"] and each["type"] for each in parameters.values())
    assert [each["schedule"]["cron"] for each in deployments["retrain"]["schedules"]] == [
        "30 3 * * *"
    ]
    assert [each["schedule"]["cron"] for each in deployments["prune"]["schedules"]] == ["0 4 * * *"]


def test_a_form_trains_while_others_submit_and_the_run_shows_its_artifacts(served):
    served.store.put("uploads/cores.csv", lab.cores(150).to_csv(index=False).encode())
    run = served.submit(
        "train",
        target="ucs_mpa",
        name="ucs",
        path="uploads/cores.csv",
        families="linear",
        repeats=10,
    )
    until(lambda: served.state(run)["type"] != "SCHEDULED")
    route = f"/deployments/{served.deployment('retrain')['id']}/create_flow_run"
    when = {"scheduled_time": "2999-01-01T00:00:00Z"}
    later = {"state": {"type": "SCHEDULED", "state_details": when}}
    with ThreadPoolExecutor(10) as pool:  # SQLite is busy, and these clients do not try again
        submits = list(pool.map(lambda _: served.api.post(route, json=later), range(100)))
    assert [answer.status_code for answer in submits] == [201] * 100
    assert served.ended(run)["name"] == "Published"
    artifacts = served.artifacts(run)
    assert {"verdict-ucs", "leaderboard-ucs", "data-quality-ucs", "drift-ucs"} <= set(artifacts)
    link = artifacts["verdict-ucs"].rpartition("(")[2].rstrip(")")
    assert "/studies/ucs)" in artifacts["verdict-ucs"]
    assert "was published" in (page := served.service.get(link).text)
    Path(served.store.where("studies/ucs/reports/v1.html")).unlink()
    assert served.service.get(link).text == page


def test_pruning_clears_the_fits_of_a_finished_run(served):
    assert served.store.names("fits")
    assert "Pruning freed" in served.ended(served.submit("prune"))["message"]
    assert not served.store.names("fits")


def test_the_service_predicts_from_json_and_csv(served):
    expected = load_champion("ucs", served.store.url).predict(NEW)
    as_json = served.service.post(
        "/models/ucs/predict",
        content=NEW.to_json(orient="records"),
        headers={"content-type": "application/json"},
    )
    assert [row["predicted"] for row in as_json.json()["predictions"]] == pytest.approx(expected)
    as_csv = served.service.post(
        "/models/ucs/predict", content=NEW.to_csv(index=False, sep=";", decimal=",")
    )
    assert pd.read_csv(io.StringIO(as_csv.text))["predicted"].to_numpy() == pytest.approx(expected)
    assert [each["champion"] for each in served.service.get("/models").json()] == [1]
    assert "/models/{name}/predict" in served.service.get("/openapi.json").json()["paths"]


def test_the_service_refuses_bad_requests_with_a_reason(served):
    def status(route="/models/ucs/predict", **body):
        answer = served.service.post(route, **body)
        assert answer.json()["detail"]
        return answer.status_code

    row = NEW.fillna(1).iloc[0].to_dict()
    assert (
        status(json=[{"vp_m_s": 1}])
        == status(json=[[1]])
        == status(json=[row | {"vp_m_s": ">9"}])
        == status(content=b"")
        == 422
    )
    assert (
        status("/models/..%2F..%2Fx/predict", json=[row])
        == status("/models/usc/predict", json=[row])
        == 404
    )
    assert status(files={"file": NEW.to_csv()}) == 415
    assert status(content=b"1" * (MAX_REQUEST_BYTES + 1)) == 413


def test_both_apis_want_the_password_and_their_own_origin(served):
    routes = [(served.service, route) for route in ("models", "docs", "openapi.json")]
    for client, route in [(served.api, "admin/version"), *routes]:
        assert client.get(route).status_code == 200
        assert httpx.get(client.base_url.join(route)).status_code == 401
        assert client.get(route, auth=("rockcore", "Grüße")).status_code == 401
        assert client.get(route, auth=("rockcore", normalize("NFD", PASSWORD))).status_code == 200
        assert client.get(route, headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_the_inbox_retrains_holds_and_tells(served):
    bad = lab.cores(36, seed=2)
    files = {
        "sound/cores.csv": lab.cores(36, seed=1),
        "spoiled/cores.csv": bad.assign(ucs_mpa=10 * bad["ucs_mpa"]),
    }
    served.store.put_many(
        {f"inbox/{name}": rows.to_csv(index=False).encode() for name, rows in files.items()}
    )
    served.store.put("inbox/sound/photo.jpg", bytes(range(256)))
    until(lambda: served.champion("ucs") == 2 and events(served, "campaign.held"), 240, 1)
    assert [each["subject"] for each in events(served, "campaign.held")] == ["spoiled"]
    assert "photo.jpg" in events(served, "file.refused")[0]["message"]
    assert served.service.get("/models/ucs").json()["versions"][-1]["rows"] == 186
    runs = sorted(
        (each["start_time"], each["end_time"] or "9")
        for each in served.find("flow_runs", flow_runs={"tags": {"all_": ["training"]}})
        if each["start_time"]
    )
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(runs))


def test_a_landing_of_logs_announces_the_zone_ahead_of_the_face(served):
    assert not served.find("flow_runs", flows={"name": {"any_": ["interpret"]}})
    folder = served.folder / "rockcore-store" / "inbox" / "logs"
    size = {"holes_per_round": 12, "samples_per_hole": 45, "records": False}
    write_campaign(folder, 1, 1, seed=5, conditions=Conditions("planted"), **size)
    found = until(lambda: events(served, "zone.found"), 240, 1)[0]
    assert found["subject"] == "R0001"
    assert found["message"].startswith("Weak zone in round R0001 of simulated-tunnel")
    assert "m ahead of the face" in found["message"]


def test_an_operator_rolls_back_and_predicts_but_cannot_leave_the_store(served):
    (served.folder / "outside.csv").write_text(NEW.to_csv(index=False))
    double_click = [served.submit("rollback", name="ucs") for _ in range(2)]
    assert {served.ended(run)["name"] for run in double_click} == {"Completed", "Unchanged"}
    inside, outside = (
        served.submit("predict", name="ucs", **given)
        for given in ({"rows": NEW.to_csv(index=False)}, {"path": "../outside.csv"})
    )
    assert served.champion("ucs") == 1
    assert served.ended(inside)["type"] == "COMPLETED"
    assert len(served.service.get(f"/predicted/{inside}.csv").text.splitlines()) == 6
    assert "only files inside the store" in served.ended(outside)["message"]
    assert until(lambda: events(served, "run.failed"))[0]["subject"] == "predict ucs"


def change(served, route, **values):
    served.api.patch(route, json=values, timeout=20).raise_for_status()


def inbox_runs(served, entry):
    return served.find("flow_runs", flow_runs={"name": {"like_": f"inbox {entry}"}})


def test_a_queue_is_paused_in_the_ui_and_its_runs_wait(served, browser):
    page = log_in_to_prefect(browser, served, PASSWORD)
    page.goto(f"{served.ui}/work-pools/work-pool/rockcore/queue/landing")
    with page.expect_response(lambda answer: answer.request.method == "PATCH") as paused:
        page.get_by_role("switch").first.click()
    assert paused.value.ok
    page.close()
    served.store.put("inbox/late/cores.csv", lab.cores(6, seed=4).to_csv(index=False).encode())
    (run,) = until(lambda: inbox_runs(served, "late"))
    assert run["state_type"] == "SCHEDULED"


def test_a_second_start_keeps_what_an_operator_set_and_stops_on_ctrl_c(served):
    def registered():
        kept = ["id", "is_paused", "paused", "enabled", "concurrency_limit", "parameters"]
        kept += ["global_concurrency_limit", "tags", "description", "actions"]
        return {
            (kind, each["name"]): [each.get(key) for key in kept]
            for kind in ("deployments", "work_pools", "work_pools/rockcore/queues", "automations")
            for each in served.find(kind)
        }

    retrain = served.deployment("retrain")
    nightly = f"/deployments/{retrain['id']}/schedules/{retrain['schedules'][0]['id']}"
    change(served, nightly, active=False)
    change(served, "/work_pools/rockcore", is_paused=True, concurrency_limit=2)
    change(served, "/work_pools/rockcore/queues/quick", concurrency_limit=1)
    change(served, f"/deployments/{served.deployment('inbox')['id']}", paused=True)
    train = served.deployment("train")
    own = {"concurrency_limit": 1, "parameters": {"seed": 7}, "tags": [*train["tags"], "north"]}
    change(served, f"/deployments/{train['id']}", **own)
    automations = served.find("automations")
    for each in automations:
        change(served, f"/automations/{each['id']}", enabled=False)
    before = registered()
    for each in automations[1:]:  # as an earlier release might have left them
        outdated = {key: each[key] for key in ("name", "trigger")} | {"enabled": False}
        outdated["actions"] = [{"type": "do-nothing"}]
        served.api.put(f"/automations/{each['id']}", json=outdated).raise_for_status()
    served.store.put("inbox/later/cores.csv", lab.cores(6, seed=5).to_csv(index=False).encode())
    env = served.env | {
        "PREFECT_API_URL": str(served.api.base_url),
        "PREFECT_API_AUTH_STRING": f"rockcore:{PASSWORD}",
    }
    with serving(served.folder, env, "--nightly", "45 4 * * *") as second:
        assert registered() == before
        (schedule,) = served.deployment("retrain")["schedules"]
        assert (schedule["schedule"]["cron"], schedule["active"]) == ("45 4 * * *", False)
        assert set(re.findall("Paused: +(.*)", second.log.read_text())) == {
            "work pool rockcore",
            "work queue landing",
            "deployment inbox",
            "schedule nightly of retrain",
            *(f"automation {each['name']}" for each in automations),
        }
        started = until(lambda: descendants(second.process))
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait(30) == 0
        assert not any(map(is_running, started))
    assert "--site" in finish(
        start("serve", "--service-port", 0, "--store", "other", cwd=served.folder, env=env), code=2
    )


@pytest.fixture
def client(served):
    """Prefect's client of that server, for the steps of `serve` to be called in this process."""
    settings = {
        PREFECT_API_URL: str(served.api.base_url),
        PREFECT_API_AUTH_STRING: f"rockcore:{PASSWORD}",
    }
    with temporary_settings(settings), get_client(sync_client=True) as opened:
        yield opened


def test_what_waited_lands_after_a_pause_and_no_retrain_comes_unasked(served, client, monkeypatch):
    def retrains():
        runs = served.find("flow_runs", flows={"name": {"any_": ["retrain"]}})
        return sum(not run["auto_scheduled"] for run in runs)

    deployments = {each["name"]: UUID(each["id"]) for each in served.find("deployments")}
    assert not inbox_runs(served, "later")
    change(served, f"/deployments/{deployments['inbox']}", paused=False)
    until(lambda: inbox_runs(served, "later"))
    in_two_hours = SimpleNamespace(now=lambda zone: datetime.now(zone) + timedelta(hours=2))
    monkeypatch.setattr(watching, "datetime", in_two_hours)
    watching.InboxWatch(Inbox(served.store), deployments["inbox"], 0).look(client)
    waiting, before = inbox_runs(served, "late"), retrains()
    change(served, "/work_pools/rockcore", is_paused=False)
    change(served, "/work_pools/rockcore/queues/landing", is_paused=False)
    assert [served.ended(run["id"])["name"] for run in waiting] == ["Landed", "Landed"]

    recovery = Recovery(ServedStore(served.store, "", None, ""), deployments)
    recovery.catch_up(client)
    assert retrains() == before
    change(served, "/work_pools/rockcore", is_paused=True)
    client.resume_automation(client.find_automation("rockcore-retrain-on-new-data").id)
    recovery.catch_up(client)
    assert retrains() == before + 1


def test_an_edited_schedule_stands_until_serve_is_given_one(served, client):
    def crons_after_start(nightly):
        register(ServedStore(served.store, "", nightly, ""), may_replace=False)
        return [each["schedule"]["cron"] for each in served.deployment("retrain")["schedules"]]

    assert crons_after_start("off") == []
    assert crons_after_start(None) == ["0 2 * * *"]
    retrain = served.deployment("retrain")
    nightly = f"/deployments/{retrain['id']}/schedules/{retrain['schedules'][0]['id']}"
    change(served, nightly, schedule={"cron": "0 5 * * *"})
    assert crons_after_start(None) == ["0 5 * * *"]
    assert crons_after_start("0 2 * * *") == ["0 2 * * *"]
    assert served.deployment("retrain")["schedules"][0]["parameters"] == {"force": True}


@pytest.mark.parametrize("option", ["--port", "--service-port"])
def test_a_port_in_use_gives_one_message(served, tmp_path, option):
    command = ["serve", "--port", 0, "--service-port", 0, option, served.api.base_url.port]
    assert "port is in use" in finish(start(*command, cwd=tmp_path), code=2)


def test_another_address_needs_a_password(tmp_path):
    assert "ROCKCORE_PASSWORD" in finish(start("serve", "--host", "0.0.0.0", cwd=tmp_path), code=2)


def test_a_password_that_is_not_text_is_refused(tmp_path):
    env = environment(ROCKCORE_PASSWORD=os.fsdecode(b"gr\xfcn"))
    assert "ROCKCORE_PASSWORD" in finish(start("serve", cwd=tmp_path, env=env), code=2)


def test_without_a_password_only_a_loopback_host_name_is_answered():
    from starlette.responses import PlainTextResponse
    from starlette.testclient import TestClient

    from rockcore.web.guard import SameOrigin

    client = TestClient(SameOrigin(PlainTextResponse("in"), has_password=False))
    hosts = ("localhost:4200", "127.0.0.1", "[::1]:1", "rebound.test", "[")
    assert [client.get("/", headers={"Host": host}).status_code for host in hosts] == [
        200,
        200,
        200,
        403,
        403,
    ]
