"""The ways that a long table is worked through give the numbers of the usual ones."""

import pandas as pd

from rockcore import Project
from rockcore.models.gaussian_process import GaussianProcessRegressor
from rockcore.simulate import lab


def test_fitting_split_by_split_and_in_blocks_changes_no_number(tmp_path, monkeypatch):
    lab.cores(120).to_csv(cores := tmp_path / "simulated.csv", index=False)
    monkeypatch.setattr("rockcore.study.blocks._ROWS_A_BLOCK", 1)
    monkeypatch.setattr("rockcore.study.cross_validation._MOST_CELLS_KEPT", 0)
    monkeypatch.setattr(GaussianProcessRegressor, "most_rows", 110)  # so only the final fit fails

    def trained(store):
        site = Project(tmp_path / store, workers=1)
        families = ["linear", "gaussian_process"]
        site.train(cores, target="ucs_mpa", name="ucs", families=families, repeats=2)
        return [site.table(name, study="ucs") for name in ("predictions", "scores", "protocols")]

    usual = trained("usual")
    monkeypatch.setattr("rockcore.pipeline.jobs._LONG_ROWS", 0)
    monkeypatch.setattr("rockcore.arrays._BLOCK_ROWS", 50)
    assert "gaussian_process" not in set(usual[1]["family"])
    for ours, theirs in zip(trained("long"), usual, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)
