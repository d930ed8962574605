"""What a first run learns, reuses and refuses."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rockcore import BadInput
from rockcore.simulate import lab
from rockcore.store.ledger import FORMAT

QUICK = {"target": "ucs_mpa", "name": "ucs", "families": "linear,extra_trees", "repeats": 5}
CORES = lab.cores(60)


def test_the_same_request_reuses_and_one_edit_recomputes(project):
    CORES.to_csv("cores.csv", index=False)
    first, again = (project.train("cores.csv", **QUICK) for _ in range(2))
    assert again.tasks == {"computed": 0, "reused": first.tasks["computed"]}
    assert (again.version, again.published) == (1, False)
    assert again.leaderboard.equals(first.leaderboard)
    wider = project.train("cores.csv", **QUICK | {"families": "linear,extra_trees,elm"})
    assert wider.tasks["reused"] == first.tasks["computed"]
    CORES.assign(ucs_mpa=CORES["ucs_mpa"] + (CORES.index == 3)).to_csv("cores.csv", index=False)
    edited = project.train("cores.csv", **QUICK)
    assert (edited.version, edited.rows, edited.tasks["reused"]) == (3, 60, 0)


def assert_nothing_is_learned(project):
    run = project.train("cores.csv", target="ucs_mpa", name="ucs", effort="quick", repeats=15)
    assert run.leaderboard["r2"].max() < 0.08
    assert (run.published, run.champion) == (False, None)
    assert any("The inputs explain little" in caution for caution in run.cautions)
    with pytest.raises(BadInput, match="has no champion"):
        project.predict("ucs", "cores.csv")
    return run


def test_a_shuffled_target_gives_no_champion(project):
    cores = lab.cores(120)
    shuffled = np.random.default_rng(0).permutation(cores["ucs_mpa"])
    cores.assign(ucs_mpa=shuffled).to_csv("cores.csv", index=False)
    assert_nothing_is_learned(project)


def test_a_target_that_is_random_by_hole_gives_no_champion_though_rows_would_flatter(project):
    rng, hole = np.random.default_rng(1), np.arange(180) // 6
    rows = {
        "hole": hole,
        "date": pd.date_range("2024-01-01", periods=180),
        "density_g_cm3": rng.uniform(2, 3, 30)[hole] + rng.normal(0, 0.0001, 180),
        "ucs_mpa": rng.uniform(20, 200, 30)[hole],
    }
    pd.DataFrame(rows).to_csv("cores.csv", index=False)
    assert assert_nothing_is_learned(project).protocols["row_wise"]["r2"] > 0.8


def test_a_family_that_fails_is_reported_and_the_rest_go_on(project):
    CORES.to_csv("cores.csv", index=False)
    Path("ucs.toml").write_text(
        'files = ["cores.csv"]\ntarget = "ucs_mpa"\nfamilies = ["linear", "gaussian_process"]\n'
        'repeats = 5\n[settings.gaussian_process]\nshape = "square"\n'
    )
    run = project.train(study="ucs.toml")
    assert (list(run.failed), run.published) == (["gaussian_process"], True)
    assert "gaussian_process is left out: shape is 'square'" in " ".join(run.notes)


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (CORES, {"target": "usc_mpa"}, "Did you mean 'ucs_mpa'"),
        (CORES.assign(ucs_mpa=5), {}, "is constant"),
        (CORES[:6], {}, "Too few rows"),
        (CORES[:18], {}, "Too few groups"),
        (CORES, {"families": "forest"}, "Did you mean 'random_forest'"),
        (CORES, {"name": "../out"}, "cannot name a study"),
        (CORES, {"repeats": 0}, "repeats"),
        (CORES, {"inputs": ["ucs_mpa"]}, "cannot be an input"),
        (CORES, {"filter": {"rock_type": "chalk"}}, "No row has"),
        (b"", {}, "cores.csv"),
        (bytes(range(256)) * 9, {}, "cores.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_writes_nothing(project, content, options, said):
    Path("cores.csv").write_bytes(
        content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    )
    with pytest.raises(BadInput, match=said):
        project.train("cores.csv", **{"target": "ucs_mpa"} | options)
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
def test_a_lab_preset_gives_its_studys_tables(project, preset, table, families):
    table.to_csv("simulated.csv", index=False)
    table[::9].to_csv("apart.csv", index=False)
    run = project.train("simulated.csv", preset=preset, name="s", repeats=2, validation="apart.csv")
    assert set(run.leaderboard["family"]) >= {*families, "mean", "linear", "blend"}
    assert (run.failed, run.validation["rows"]) == ({}, len(table[::9]))
    assert "The data are simulated." in run.cautions
    tables = "describe kendall score_spread pairwise sensitivity shapley response trials"
    assert all(len(project.table(name, study="s")) > 1 for name in tables.split())
    for key in project.store.stamps("studies"):
        assert key.endswith((".json", ".copy", ".parquet", ".safetensors", ".html"))
        assert not key.endswith(".json") or json.loads(project.store.get(key))["format"] == FORMAT
