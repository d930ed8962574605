"""What an earlier rockcore stored opens whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from rockcore.packing import unpack
from rockcore.store.ledger import FORMAT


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
