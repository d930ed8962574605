"""The commands that train, through a real Prefect server."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rockcore import Project, load_champion
from rockcore.simulate import lab

QUICK = "--target ucs_mpa --name ucs --families linear,extra_trees --repeats 10 --json"


def test_from_a_file_to_a_champion_and_its_predictions(rockcore):
    cores = lab.cores(90)
    cores.to_csv("cores.csv", index=False)
    run = rockcore(f"train cores.csv {QUICK}").json
    assert (run["study"], run["rows"], run["repeats"], run["version"], run["published"]) == (
        "ucs",
        90,
        10,
        1,
        True,
    )
    assert (run["grouped_by"], set(run["left"])) == ("hole", {"hole", "specimen", "depth_m"})
    board = {row["family"]: row for row in run["leaderboard"]}
    assert set(board) == {
        "mean",
        "linear",
        "extra_trees",
        "textbook_factor",
        "site_factor",
        "blend",
    }
    assert board["blend"]["rmse"] == pytest.approx(np.mean(board["blend"]["rmse_by_repeat"]))
    friedman = stats.friedmanchisquare(*(row["rmse_by_repeat"] for row in board.values()))
    assert (run["friedman"]["statistic"], run["friedman"]["p"]) == pytest.approx(tuple(friedman))
    assert Path(run["report"]).is_file()
    assert rockcore("report ucs").out.strip() == run["report"]
    assert rockcore("export ucs").rows[list(cores)].equals(cores)

    new = lab.cores(7, seed=1).drop(columns="ucs_mpa").assign(note="mine")
    new.to_csv("new.csv", index=False)
    rows = rockcore("predict ucs new.csv").rows
    assert list(rows) == [
        *list(new)[:-1],
        "note_given",
        "predicted",
        "lower",
        "upper",
        "in_domain",
        "note",
    ]
    assert rows["predicted"].to_numpy() == pytest.approx(load_champion("ucs").predict(new))
    assert (rockcore("predict ucs new.csv --confidence 0.5").rows["upper"] < rows["upper"]).all()
    rockcore("predict ucs new.csv --out out.xlsx --report out.html")
    assert pd.read_excel("out.xlsx", engine="calamine")["predicted"].to_numpy() == pytest.approx(
        rows["predicted"]
    )
    new.drop(columns="vp_m_s").to_csv("less.csv", index=False)
    assert "vp_m_s" in rockcore("predict ucs less.csv", code=2).err


def test_a_flow_gives_the_numbers_that_project_does(rockcore):
    lab.cores(60).to_csv("cores.csv", index=False)
    of_flow = rockcore(f"train cores.csv {QUICK} --workers 2").json
    in_process = Project("other", workers=1).train(
        "cores.csv", target="ucs_mpa", name="ucs", families="linear,extra_trees", repeats=10
    )
    assert of_flow | {"report": ""} == in_process.to_dict() | {"report": ""}
    assert (
        rockcore("predict ucs cores.csv").out == rockcore("predict ucs cores.csv --store other").out
    )


def test_a_study_is_retrained_rolled_back_and_rested_by_commands(rockcore):
    for name, seed in (("cores", 0), ("more", 1)):
        lab.cores(60, seed).to_csv(f"{name}.csv", index=False)
    rockcore("train cores.csv --target ucs_mpa --name ucs --families linear --repeats 5")
    assert "Rows: ucs 60" in rockcore("ingest more.csv --table ucs").out
    assert "Version 2 of ucs is the new champion" in rockcore("retrain").out
    assert "Version 1 is the champion" in rockcore("rollback ucs").out
    assert rockcore("retrain --json").json == []
    assert "is now the champion" in rockcore("promote ucs 2 --reason checked").out
    assert "checked" in rockcore("models ucs").out
    for campaign in ("cores", "more"):
        rockcore(f"withdraw {campaign}")
    assert "The study rests" in rockcore("retrain").out
    rockcore("restore more")
    assert [each["status"] for each in rockcore("campaigns --json").json] == [
        "withdrawn",
        "current",
    ]


@pytest.mark.parametrize(
    ("options", "said"), [("--target usc_mpa", "Did you mean 'ucs_mpa'"), ("", "--target")]
)
def test_bad_input_gives_one_message_and_exit_code_2(rockcore, options, said):
    lab.cores(60).to_csv("cores.csv", index=False)
    (message,) = rockcore(f"train cores.csv {options}", code=2).err.splitlines()
    assert said in message
