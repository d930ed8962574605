"""The pages, as far as they only read. tests/stack makes changes through them, in a browser."""

import html
import os
import re
import shutil
import time
import zipfile
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from rockcore import Project
from rockcore.simulate import lab
from rockcore.simulate.investigation import write_investigation
from rockcore.store.objects import Store
from rockcore.web import uploads
from rockcore.web.service import create_service

MARKUP = "<img src=x onerror=alert(1)>"
CORES = lab.cores(90).rename(columns={"water_content_pct": MARKUP})


def text(response, status=200):
    assert response.status_code == status, response.text
    assert "<img" not in response.text
    body = response.text.partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    project = Project(folder / "store", workers=1)
    spoiled = lab.cores(36, seed=2).eval("ucs_mpa = 10 * ucs_mpa").set_axis(CORES.columns, axis=1)
    CORES.to_csv(folder / "cores.csv", index=False)
    spoiled.to_csv(folder / "spoiled.csv", index=False)
    project.train(folder / "cores.csv", target="ucs_mpa", name="ucs", families="linear", repeats=5)
    project.ingest(folder / "spoiled.csv", table="ucs")
    project.retrain("ucs")
    return project


@pytest.fixture(scope="module")
def client(site):
    return TestClient(create_service(site.store))


def send(client, files, route="/upload"):
    return client.post(route, files=[("files", each) for each in files.items()])


def test_home_shows_what_needs_attention_and_each_study(client, site):
    said = text(client.get("/"))
    assert "Held from ucs" in said and "'spoiled' is held" in said
    assert f"ucs UCS version 1 {site.models()['rmse'][0]:.3g} MPa, against" in said
    assert "spoiled held" in text(client.get("/campaigns?find=SPO"))


def test_the_pages_lead_with_live_figures_and_say_what_held_rows_did(client, site, tmp_path):
    assert "bounds that covered 0%" in text(client.get("/studies/ucs"))
    site = Project(shutil.copytree(site.store.url, tmp_path / "store"), workers=1)
    client, new = TestClient(create_service(site.store)), tmp_path / "new.csv"
    lab.cores(24, seed=3).set_axis(CORES.columns, axis=1).to_csv(new, index=False)
    site.ingest(new, table="ucs")
    with pytest.warns(UserWarning, match="Held: 36 new rows"):
        live = site.monitor("ucs").set_index("period").loc["new"]
    assert f"version 1 {live['error']:.3g} MPa live on 24 new rows" in text(client.get("/"))
    answer = client.get("/studies/ucs")
    assert f"Live error (RMSE) {live['error']:.3g} MPa" in text(answer)
    assert f"new 24 {live['error']:.3g} {live['rule_error']:.3g}" in text(answer)
    assert 'aria-label="RMSE (MPa) by campaign"' in answer.text
    assert "by month" in text(client.get("/studies/ucs?by=month"))


def test_typed_values_give_the_champions_answer_and_a_curve(client, site):
    row = CORES.dropna().iloc[:1]
    expected = site.predict("ucs", row).iloc[0]
    typed = {f"in:{name}": f" {row[name].iloc[0]} " for name in site.champion("ucs").inputs}
    typed["in:is50_mpa"] = typed["in:is50_mpa"].replace(".", ",")
    answer = client.get("/studies/ucs", params=typed | {"vary": "is50_mpa"})
    assert f"{expected['predicted']:.3g} MPa 90% interval {expected['lower']:.3g} to" in text(
        answer
    )
    points = re.search('<polyline points="(.*?)"', answer.text)[1].split()
    assert float(points[-1].split(",")[1]) < float(points[0].split(",")[1])  # stronger is higher

    wrong = client.get("/studies/ucs", params=typed | {"in:vp_m_s": "fast", "in:is50_mpa": ">9"})
    assert all(words in text(wrong, 422) for words in ("'fast'", "'>9'"))


def test_a_file_to_predict_from_gives_a_page_or_all_that_it_lacks(client):
    route = "/studies/ucs/predict"
    assert "90 rows, by version 1" in send(client, {"new.csv": CORES.to_csv()}, route).text
    lacking = CORES.drop(columns=["vp_m_s", "porosity_pct"]).to_csv()
    said = text(send(client, {"new.csv": lacking}, route), 422)
    assert "'vp_m_s'" in said and "'porosity_pct'" in said and "/tmp" not in said


def test_a_study_of_a_plain_table_predicts_for_the_point_loads_of_an_ags_file(client, tmp_path):
    ags = write_investigation(tmp_path / "site.AGS", holes=2)
    answer = send(client, {ags.name: ags.read_bytes()}, "/studies/ucs/predict")
    assert answer.status_code == 200 and "BH02" in answer.text


def test_an_upload_is_previewed_and_a_study_proposed_with_nothing_landed(client, site):
    files = {
        "week 3/lab/cores.csv": CORES.to_csv(index=False),
        "week 3/photo.jpg": bytes(range(256)),
    }
    preview = send(client, files | {"week 3/.DS_Store": b"x"})
    said = text(preview)
    assert "Preview of week 3 1 of 2 files can be read" in said and MARKUP in said
    assert 'name="table" value="ucs" list' in preview.text  # the table with its columns
    said = text(client.get(f"{preview.url.path}/study?target=ucs_mpa"))
    assert "grouped by hole into 15 groups" in said
    assert "is50_mpa" in said.partition("Not inputs")[0].partition("Inputs")[2]
    assert "is50_mpa" in text(client.get(f"{preview.url.path}/study?target=ucs_mpaa"), 422)
    assert len(site.campaigns()) == 2


def test_a_proposal_offers_the_columns_of_a_file_that_has_landed(client):
    preview = send(client, {"cores.csv": CORES.to_csv(index=False)})
    for target, status in (("ucs_mpa", 200), ("absent", 422)):
        answer = client.get(f"{preview.url.path}/study?target={target}&table=ucs")
        assert answer.status_code == status and '<option value="specimen">' in answer.text


def test_old_uploads_are_deleted_and_a_users_own_files_stay(tmp_path):
    store = Store(tmp_path)
    client = TestClient(create_service(store))
    store.put("uploads/mine/cores.csv", b"a,b\n1,2\n")
    old, again, recent = (send(client, {name: b"a,b\n1,2\n"}).url.path for name in "abc")
    for file in tmp_path.glob("uploads/*/*"):
        days = uploads.KEPT_DAYS + (-1 if file.name == "c" else 1)
        os.utime(file, (time.time() - days * 24 * 3600,) * 2)
    send(client, {"b": b"a,b\n1,2\n"})
    assert [client.get(path).status_code for path in (old, again, recent)] == [404, 200, 200]
    assert store.exists("uploads/mine/cores.csv")


@pytest.mark.parametrize(
    "names",
    [
        ["../out.csv"],
        ["/out.csv"],
        ["a\\..\\..\\out.csv"],
        ["x" * 300],
        ["a.csv", "A.csv"],
        ["a", "a/b"],
    ],
)
def test_a_bad_file_name_is_refused_and_nothing_is_written(tmp_path, names):
    client = TestClient(create_service(Store(tmp_path / "store")))
    assert "Nothing was changed" in text(send(client, dict.fromkeys(names, b"a,b\n1,2\n")), 422)
    assert not list(tmp_path.iterdir())


def test_an_upload_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 1_000)
    monkeypatch.setattr(uploads, "MAX_UPLOAD_FILES", 2)
    assert "at most" in text(send(client, {"a.csv": b"1" * 5_000}), 413)
    part = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n'
    undeclared = iter([part, b"1" * 5_000])
    headers = {"content-type": "multipart/form-data; boundary=b"}
    assert client.post("/upload", content=undeclared, headers=headers).status_code == 413
    assert "Too many files" in text(send(client, dict.fromkeys("abc", b"1")), 400)


def test_a_decision_needs_a_reason(client):
    assert "Fill in the reason" in text(
        client.post("/studies/ucs/rollback", data={"reason": " "}), 422
    )
    assert "Did you mean 'ucs'" in text(client.get("/studies/ucs2"), 404)


def test_one_password_guards_every_page(site):
    guarded = TestClient(create_service(site.store, "blåbær"))
    for route in ("/", "/upload", "/studies/ucs", "/static/site.css", "/docs"):
        assert guarded.get(route, auth=("anyone", "wrong")).status_code == 401
        assert guarded.get(route, auth=("anyone", "blåbær")).status_code == 200


def test_a_store_of_the_last_release_opens(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "store-1.zip") as archive:
        archive.extractall(tmp_path)
    store = Store(next(tmp_path.rglob("catalog")).parent)
    client = TestClient(create_service(store))
    assert text(client.get("/")) and text(client.get("/campaigns"))
    for study in client.get("/models").json():
        name, version = study["study"], study["champion"] or 1
        assert f"version {version}" in text(client.get(f"/studies/{name}"))
        assert f"se version {version}" in client.get(f"/models/{name}/reports/{version}").text
