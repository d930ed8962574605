"""A study of classes over HTTP and on the site's pages."""

import io

import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore import Project
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.web.service import create_service
from tests.web.test_pages import MARKUP, send, text

CORES = lab.cores(90).replace({"granite": MARKUP})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    CORES.to_csv(folder / "cores.csv", index=False)
    project = Project(folder / "store", workers=1)
    project.train(folder / "cores.csv", target="rock_type", families="discriminant", repeats=5)
    return project


@pytest.fixture(scope="module")
def client(site):
    return TestClient(create_service(site.store))


def test_json_and_csv_give_the_projects_answers(client, site):
    rows, route = CORES.drop(columns="rock_type")[::15], "/models/rock_type/predict"
    expected = site.predict("rock_type", rows)
    as_json = client.post(
        route, content=rows.to_json(orient="records"), headers={"content-type": "application/json"}
    )
    as_csv = client.post(route, content=rows.to_csv(index=False))
    for answer in (
        pd.DataFrame(as_json.json()["predictions"]),
        pd.read_csv(io.StringIO(as_csv.text)),
    ):
        assert answer["plausible"].tolist() == expected["plausible"].tolist()
        assert answer[f"p_{MARKUP}"].tolist() == pytest.approx(expected[f"p_{MARKUP}"].tolist())
    assert client.get("/models").json()[0]["brier"] == site.models()["brier"][0]


def test_the_pages_give_a_class_and_keep_its_name_as_text(client, site):
    assert f"{site.models()['brier'][0]:.3g}, against" in text(client.get("/"))
    row = CORES.dropna().query("rock_type == @MARKUP").iloc[0]
    typed = {f"in:{name}": row[name] for name in site.champion("rock_type").inputs}
    said = text(client.get("/studies/rock_type", params=typed | {"vary": "vp_m_s"}))
    assert f"Predicted {MARKUP} with a probability of" in said


def test_an_upload_of_numbered_classes_is_asked_about(client):
    rows = CORES.assign(grade=1 + (CORES["ucs_mpa"] < 70)).drop(columns="ucs_mpa")
    route = f"{send(client, {'graded.csv': rows.to_csv(index=False)}).url.path}/study"
    asked = client.get(route, params={"target": "grade"})
    assert "Is it a class?" in text(asked, 422)
    assert 'name="classes"' in asked.text
    answered = client.get(route, params={"target": "grade", "classes": "1,2"})
    assert "The classes are 1, 2, in that order." in text(answered)


def test_the_home_page_forecasts_a_class_alone_and_beside_a_number(project):
    size = {"holes_per_round": 3, "samples_per_hole": 8}
    write_campaign("first", 1, 30, **size)
    project.ingest("first")
    client = TestClient(create_service(project.store))
    studies = {"rock_type": "discriminant", "explosives_kg": "linear"}
    for number, (target, family) in enumerate(studies.items(), 31):
        project.train(table="sdf", target=target, families=family, repeats=3, order="none")
        project.promote(target, 1)
        write_campaign(folder := f"round-{number}", number, 1, records=False, **size)
        project.ingest(folder)
        rock = project.predict("rock_type", folder, by_round=True)["predicted"][0]
        assert f"Round R00{number} {rock} Plausible:" in text(client.get("/"))
    assert "kg 90% interval:" in text(client.get("/"))
