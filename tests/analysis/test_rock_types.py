import numpy as np
import pandas as pd
import pytest

from rockcore.analysis.repeats import BLEND, HeldOut
from rockcore.analysis.rock_types import score_rock_types
from rockcore.study.snapshot import GROUP, Roles, Snapshot


def test_each_rock_type_is_counted_and_scored_apart():
    rocks = ["Granite"] * 20 + ["granite "] * 10 + ["shale"] * 20 + ["coal"] * 2 + [None]
    rows = pd.DataFrame({"Lithology": rocks, "ucs_mpa": 50.0, GROUP: np.arange(53) // 10})
    snapshot = Snapshot(rows, Roles("t", "ucs_mpa", [], {}, "hole", rock_type="Lithology"))
    predicted = np.full(53, 53.0)
    predicted[30:40] = 70.0
    held_out = HeldOut(np.arange(53), {BLEND: predicted}, predicted[:, None] + [-10, 10])
    results = score_rock_types(snapshot, held_out)
    table = results.tables["rock_types"]
    assert table[["rock_type", "rows", "groups", "coverage"]].to_numpy().tolist() == [
        ["granite", 30, 3, 1.0],
        ["shale", 20, 2, 0.5],
        ["coal", 2, 1, 1.0],
        ["(not given)", 1, 1, 1.0],
    ]
    assert table["rmse"][:2].tolist() == pytest.approx([3, ((400 + 9) / 2) ** 0.5])
    low, few = results.summary["cautions"]
    assert low == "The 90% interval covered only 50% in shale."
    assert few.endswith("coal (2).")
