"""What an earlier rockcore stored opens whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from starlette.testclient import TestClient

from rockcore.common.packing import unpack
from rockcore.store.ledger import FORMAT
from rockcore.web.service import create_service


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_site_predicts_exports_and_reports_as_it_did(rockcore, number):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / f"store-{number}.zip", ".")
    for command, saved in {
        "predict ucs simulated-cores.csv": "predicted-ucs",
        "predict charge next": "predicted-charge",
        **({"predict rock simulated-cores.csv": "predicted-rock"} if number > 1 else {}),
        **{f"export {table}": f"table-{table}" for table in ("ucs", "sdf", "predictions")},
    }.items():
        rockcore(f"{command} --out now.csv")
        before = pd.read_csv(f"{saved}.csv")
        pd.testing.assert_frame_equal(pd.read_csv("now.csv")[list(before)], before)
    assert "predicting" in Path(rockcore("report charge").out.strip()).read_text()
    assert rockcore("retrain charge --json").json["version"] == 2
    x, members = unpack(Path("families.safetensors").read_bytes())
    for member, predicted in members:
        assert member.predict(x) == pytest.approx(predicted, rel=1e-4), member.family


def test_a_stored_law_and_track_record_are_as_they_were(rockcore):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "store-3.zip", ".")
    for command, saved in {
        "predict ppv later-readings.csv --limit 5 --quantile 0.99": "predicted-ppv",
        "solve later-readings.csv --vary MIC --limit ppv<5": "solved-ppv",
        **{f"monitor {study} --by row": f"record-{study}" for study in ("charge", "ppv")},
    }.items():
        before = pd.read_csv(f"{saved}.csv")
        assert len(before)
        now = rockcore(command).rows[list(before)]
        pd.testing.assert_frame_equal(now, before, check_dtype=False)


def test_what_came_later_works_on_a_store_of_the_first_format(project):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "store-1.zip", ".")
    cores, before = pd.read_csv("table-ucs.csv"), pd.read_csv("predicted-charge.csv")
    design = project.characteristic(target="ucs_mpa", table="ucs")
    assert design["mean"][0] == pytest.approx(cores["ucs_mpa"].mean())
    assert project.equation("ucs").formula.startswith("ucs_mpa = ")
    cores.drop(columns="ucs_mpa").to_csv("untested.csv", index=False)
    assert len(project.suggest("ucs", "untested.csv", count=3)) == 3
    by_round = project.predict("charge", "next", by_round=True)
    assert by_round["predicted"].tolist() == pytest.approx([before["predicted"].mean()])
    assert project.interpret().indices["predicted_charge"].notna().any()

    client = TestClient(create_service(project.store))
    sent = {"files": ("cores.csv", Path("simulated-cores.csv").read_bytes())}
    upload = client.post("/upload", files=sent).url.path
    for page in ("/logs", "/studies/ucs?in:vp_m_s=4000&vary=vp_m_s", f"{upload}/study?target=ucs"):
        assert client.get(page).status_code == 200, page
    assert "48 rows, by version 1" in client.post("/studies/ucs/predict", files=sent).text

    stored = project.table("sdf")
    assert project.reread()
    pd.testing.assert_frame_equal(project.table("sdf"), stored)
