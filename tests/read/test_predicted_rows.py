"""Every way to predict gives a row for each row given, so that results can be pasted back."""

import io
from pathlib import Path

import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore.web.service import create_service

NEW = "hole,porosity_pct,is50_mpa\nA,5,4\n,,\nB,5,8\nMean,5,6\nC,5,\nD,5,-999\nTotal,3,3\n"


def test_all_interfaces_give_the_same_row_for_each_row(project, rockcore):
    base = Path(__file__).parents[1] / "cases/rows/empty-row/base.csv"
    project.train(base, target="ucs_mpa", name="ucs", families="linear", repeats=3, effort="quick")
    Path("new.csv").write_text(NEW)
    frame = pd.read_csv("new.csv")
    frame.to_excel("new.xlsx", index=False)
    client, url = TestClient(create_service(project.store)), "/models/ucs/predict"
    as_json = frame.to_json(orient="records")
    json_answer = client.post(url, content=as_json, headers={"content-type": "application/json"})
    expected = project.predict("ucs", frame)["predicted"].tolist()
    assert len(expected) == 7
    assert expected[0] < expected[3] < expected[2]
    assert expected[5] == pytest.approx(expected[4])  # the filler is a gap
    for rows in (
        rockcore("predict ucs new.csv").rows,
        rockcore("predict ucs new.xlsx").rows,
        pd.read_csv(io.StringIO(client.post(url, content=NEW).text)),
        pd.DataFrame(json_answer.json()["predictions"]),
    ):
        assert rows["predicted"].tolist() == pytest.approx(expected, rel=1e-3)
