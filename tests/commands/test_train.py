import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rockcore import load_champion
from rockcore.simulate import lab
from rockcore.store.objects import Store

QUICK = "--target ucs_mpa --name ucs --families linear,extra_trees --repeats 10 --json"


def test_from_a_file_to_a_champion_and_its_predictions(rockcore):
    cores = lab.cores(90)
    cores.to_csv("cores.csv", index=False)
    told = rockcore(f"train cores.csv {QUICK}").json
    assert (told["study"], told["rows"], told["repeats"], told["version"], told["published"]) == (
        "ucs",
        90,
        10,
        1,
        True,
    )
    assert (told["grouped_by"], set(told["left"])) == ("hole", {"hole", "specimen", "depth_m"})
    board = {row["family"]: row for row in told["leaderboard"]}
    assert set(board) == {"mean", "linear", "extra_trees", "blend"}
    assert board["blend"]["rmse"] == pytest.approx(np.mean(board["blend"]["rmse_by_repeat"]))
    friedman = stats.friedmanchisquare(*(row["rmse_by_repeat"] for row in board.values()))
    assert (told["friedman"]["statistic"], told["friedman"]["p"]) == pytest.approx(tuple(friedman))
    assert Path(told["report"]).is_file()
    assert rockcore("report ucs").out.strip() == told["report"]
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


def test_the_same_command_reuses_and_one_edit_recomputes(rockcore):
    cores = lab.cores(60)
    cores.to_csv("cores.csv", index=False)
    first, again = (rockcore(f"train cores.csv {QUICK}").json for _ in range(2))
    assert again["tasks"] == {"computed": 0, "reused": first["tasks"]["computed"]}
    assert (again["version"], again["published"], again["leaderboard"]) == (
        1,
        False,
        first["leaderboard"],
    )
    wider = rockcore(f"train cores.csv {QUICK} --families linear,extra_trees,elm").json
    assert wider["tasks"]["reused"] == first["tasks"]["computed"]
    cores.loc[3, "ucs_mpa"] += 1
    cores.to_csv("cores.csv", index=False)
    edited = rockcore(f"train cores.csv {QUICK}").json
    assert (edited["version"], edited["rows"], edited["tasks"]["reused"]) == (3, 60, 0)
    assert len(rockcore("models ucs --json").json["versions"]) == 3


def assert_nothing_is_learned(rockcore, options=""):
    told = rockcore(
        f"train cores.csv --target ucs_mpa --name ucs --effort quick --json {options}"
    ).json
    assert max(row["r2"] for row in told["leaderboard"]) < 0.08
    assert not told["published"]
    assert "The inputs explain little" in told["cautions"][-1]
    assert rockcore("models ucs --json").json["champion"] is None
    assert "has no champion" in rockcore("predict ucs cores.csv", code=2).err
    return told


def test_a_shuffled_target_gives_no_champion(rockcore):
    cores = lab.cores(120)
    cores.assign(ucs_mpa=np.random.default_rng(0).permutation(cores["ucs_mpa"])).to_csv(
        "cores.csv", index=False
    )
    assert_nothing_is_learned(rockcore)


def test_a_target_that_is_random_by_hole_gives_no_champion_though_rows_would_flatter(rockcore):
    rng, hole = np.random.default_rng(1), np.arange(180) // 6
    rows = {
        "hole": hole,
        "elevation_m": rng.uniform(0, 99, 30)[hole] + rng.normal(0, 0.01, 180),
        "ucs_mpa": rng.uniform(20, 200, 30)[hole],
    }
    pd.DataFrame(rows).to_csv("cores.csv", index=False)
    assert assert_nothing_is_learned(rockcore)["protocols"]["row_wise"]["r2"] > 0.8


def test_one_worker_and_two_give_the_same_numbers(rockcore):
    lab.cores(60).to_csv("cores.csv", index=False)
    command = "train cores.csv --target ucs_mpa --repeats 5 --json"
    one, two = (rockcore(f"{command} --workers {count} --store s{count}").json for count in (1, 2))
    assert one["leaderboard"] == two["leaderboard"]
    assert (
        rockcore("predict ucs_mpa cores.csv --store s1").out
        == rockcore("predict ucs_mpa cores.csv --store s2").out
    )


def test_a_family_that_fails_is_reported_and_the_rest_go_on(rockcore):
    lab.cores(60).to_csv("cores.csv", index=False)
    Path("ucs.toml").write_text(
        'files = ["cores.csv"]\ntarget = "ucs_mpa"\nfamilies = ["linear", "gaussian_process"]\n'
        'repeats = 5\n[settings.gaussian_process]\nshape = "square"\n'
    )
    told = rockcore("train --study ucs.toml --json").json
    assert (list(told["failed"]), told["published"]) == (["gaussian_process"], True)
    assert "gaussian_process is left out: shape is 'square'" in " ".join(told["notes"])


CORES = lab.cores(60)


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (CORES, "--target usc_mpa", "Did you mean 'ucs_mpa'"),
        (CORES, "--target rock_type", "line 2: the target 'rock_type' holds text"),
        (CORES.assign(ucs_mpa=5), "--target ucs_mpa", "is constant"),
        (CORES[:6], "--target ucs_mpa", "Too few rows"),
        (CORES[:18], "--target ucs_mpa", "Too few groups"),
        (CORES, "--target ucs_mpa --families forest", "Did you mean 'random_forest'"),
        (CORES, "--target ucs_mpa --name ../out", "cannot name a study"),
        (CORES, "--target ucs_mpa --repeats 0", "repeats"),
        (CORES, "--target ucs_mpa --inputs ucs_mpa", "cannot be an input"),
        (CORES, "--target ucs_mpa --filter rock_type=chalk", "No row has"),
        (CORES, "", "--target"),
        (b"", "--target ucs_mpa", "cores.csv"),
        (bytes(range(256)) * 9, "--target ucs_mpa", "cores.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gives_one_message_and_leaves_no_store(rockcore, content, options, said):
    Path("cores.csv").write_bytes(
        content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    )
    error = rockcore(f"train cores.csv {options}", code=2).err
    assert said in error
    assert len(error.splitlines()) == 1
    assert not Path("rockcore-store").exists()


@pytest.mark.parametrize(
    ("preset", "table", "families"),
    [
        ("core-ucs", CORES, {"rbf", "br", "scg", "lm"}),
        ("drilling-ucs", lab.rotary_drilling(70), {"random_forest", "svr", "mlp", "cnn", "lstm"}),
        (
            "dynamic-strength",
            lab.dynamic_tests(72),
            {"elm", "random_forest", "svr", "pso_svr", "rate_factor"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lab_preset_gives_its_studys_tables(rockcore, preset, table, families):
    table.to_csv("simulated.csv", index=False)
    table[::9].to_csv("apart.csv", index=False)
    told = rockcore(
        f"train simulated.csv --preset {preset} --name s --repeats 2 --validation apart.csv --json"
    ).json
    assert {row["family"] for row in told["leaderboard"]} == {*families, "mean", "linear", "blend"}
    assert told["validation"]["rows"] == len(table[::9])
    assert "The data are simulated." in told["cautions"]
    for name in (
        "describe",
        "kendall",
        "score_spread",
        "pairwise",
        "sensitivity",
        "shapley",
        "response",
        "trials",
    ):
        assert len(rockcore(f"export {name} --study s").rows) > 1
    for key in Store().stamps("studies"):
        assert key.endswith((".json", ".parquet", ".safetensors", ".html"))
        assert not key.endswith(".json") or json.loads(Store().get(key))["format"] == 1
