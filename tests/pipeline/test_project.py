"""`Project` does what the commands do, and leaves its caller's process alone."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rockcore import BadInput, Project, read_table
from rockcore.pipeline.views.kept_pages import self_contained
from rockcore.simulate import lab

# A script with no `__main__` guard, which workers started by multiprocessing would run again.
SCRIPT = """
import gc, json, multiprocessing, os, signal, subprocess, sys
import psutil, sklearn
from rockcore import Project

def state():
    return dict(os.environ), gc.get_threshold(), signal.getsignal(signal.SIGINT), os.getcwd()

bystander = multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True)
bystander.start()
before = state()
run = Project("two", workers=2).train("cores.csv", target="ucs_mpa", effort="quick", repeats=5)
workers = [each for each in psutil.Process().children() if "LokyProcess" in str(each.cmdline())]
print(json.dumps({
    "leaderboard": run.to_dict()["leaderboard"],
    "is_unchanged": state() == before,
    "has_prefect": "prefect" in sys.modules,
    "has_bystander": bystander.is_alive(),
    "workers": len(workers),
}))
"""


def test_a_plain_script_with_workers_gets_the_same_numbers_and_is_left_as_it_was(project):
    lab.cores(60).to_csv("cores.csv", index=False)
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    alone = project.train("cores.csv", target="ucs_mpa", effort="quick", repeats=5)
    assert json.loads(done.stdout) == {
        "leaderboard": alone.to_dict()["leaderboard"],
        "is_unchanged": True,
        "has_prefect": False,
        "has_bystander": True,
        "workers": 0,
    }
    pd.testing.assert_frame_equal(
        *(each.predict("ucs_mpa", "cores.csv") for each in (project, Project("two")))
    )


def test_results_are_typed_and_read_well_in_a_notebook(project):
    cores = lab.cores(60)
    cores.to_csv("cores.csv", index=False)
    (landing,) = project.ingest(Path("cores.csv"), table="lab")
    assert repr(landing) == "<Landing 'cores': 1 of 1 files new; rows: lab 60>"
    run = project.train(target="ucs_mpa", name="ucs", families=["linear"], repeats=5)
    assert repr(run).startswith("<TrainResult 'ucs', version 1, 60 rows: published. It beats")
    assert list(run.leaderboard) == list(json.loads(json.dumps(run.to_dict()))["leaderboard"][0])
    assert project.models()[["study", "champion"]].to_numpy().tolist() == [["ucs", 1]]
    assert project.table("lab")[list(cores)].equals(cores)
    assert project.table("leaderboard", study="ucs")["rmse"].equals(run.leaderboard["rmse"])
    assert pd.read_parquet(project.export("lab", "lab.parquet"))["ucs_mpa"].equals(cores["ucs_mpa"])
    saved, kept = project.report("ucs", out="copy.html").read_bytes(), Path(run.report).read_bytes()
    assert saved == self_contained(kept)


def test_a_frame_keeps_its_index_and_gives_what_its_file_does(project):
    cores = lab.cores(60)
    cores.to_csv("cores.csv", index=False)
    project.train("cores.csv", target="ucs_mpa", name="ucs", families="linear", repeats=5)
    labelled = cores.set_index("hole", drop=False)
    of_frame, of_file = (project.predict("ucs", rows) for rows in (labelled, "cores.csv"))
    assert of_frame.index.equals(labelled.index)
    pd.testing.assert_frame_equal(of_frame.reset_index(drop=True), of_file)


def test_a_refused_file_is_a_warning_among_others_and_an_error_alone(project):
    lab.cores(12).to_csv("cores.csv", index=False)
    Path("photo.jpg").write_bytes(bytes(range(256)))
    for read in (read_table, project.ingest):
        with pytest.warns(UserWarning, match="Refused: photo.jpg"):
            read(["cores.csv", "photo.jpg"])
        with pytest.raises(BadInput, match=r"photo\.jpg"):
            read("photo.jpg")


def test_files_are_read_with_no_store(project):
    Path("lab.csv").write_text("Borehole;UCS (kPa)\nBH-1;41500\nBH-2;52500\n")
    assert read_table("lab.csv", table="cores")["ucs_mpa"].tolist() == [41.5, 52.5]
    assert list(read_table("lab.csv")) == ["Borehole", "UCS (kPa)"]
    assert not Path("rockcore-store").exists()


def test_plain_files_with_no_store_share_units_and_count_a_row_once(project):
    Path("week1.csv").write_text("Specimen,UCS (MPa),Class\nS1,40,1\nS2,50,2\nS3,60,2\n")
    Path("week2.csv").write_text(
        "specimen,UCS (kPa),Class\nS1,40000,1\nS2,50000,2\nS3,60000,2\nS4,70000,4a\n"
    )
    files = ["week1.csv", "week2.csv"]
    rows = read_table(files, table="lab")
    assert rows["UCS (MPa)"].tolist() == [40, 50, 60, 70]
    assert rows["Class"].tolist() == ["1", "2", "2", "4a"]
    for table in (None, "lab"):
        values = project.characteristic(files, target="UCS (MPa)", table=table)
        assert values[["n", "mean"]].to_numpy().tolist() == [[4, 55]]
    with pytest.raises(BadInput, match=r"several tables: week1\.csv, week2\.csv"):
        read_table(files)


def test_an_unknown_setting_is_named(project):
    with pytest.raises(BadInput, match="Did you mean 'sampler'"):
        project.train(target="ucs_mpa", sampeler="tpe")


def test_the_process_that_plans_a_run_leaves_the_learning_libraries_to_its_workers():
    steps = ["run", "plan", "screen", "describe_sources", "fit", "finalize", "publish"]
    heavy = {"sklearn", "optuna", "numba", "lightgbm", "torch", "scipy.stats"}
    code = "".join(f"import rockcore.pipeline.train.{name}; " for name in steps)
    code += f"import sys; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
