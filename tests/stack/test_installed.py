"""The working tree installs as a wheel, and gives a working command away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from rockcore.simulate import lab
from tests.processes import environment

ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_installed_copy_trains_and_predicts(tmp_path):
    """The libraries are borrowed from this environment, whose editable install is not."""
    pip, wanted = [sys.executable, "-m", "pip"], tmp_path / "source"
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (each for each in files.split("\0") if (ROOT / each).is_file()):
        (wanted / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, wanted / name)
    run(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    run(*pip, "--python", venv / "bin/python", "install", "--no-deps", wanted)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    (work := tmp_path / "work").mkdir()
    (work / "tasks.py").write_text("raise SystemExit('a file of the user was imported')")
    lab.cores(60).to_csv(work / "cores.csv", index=False)
    options = {"cwd": work, "env": environment(PYTHONPATH="")}
    assert run(
        venv / "bin/python", "-c", "import rockcore; print(rockcore.__file__)", **options
    ).startswith(os.fspath(venv))
    trained = run(
        venv / "bin/rockcore",
        "train",
        "cores.csv",
        "--preset",
        "core-ucs",
        "--families",
        "linear",
        "--repeats",
        5,
        **options,
    )
    assert "is the new champion" in trained
    assert (
        len(run(venv / "bin/rockcore", "predict", "ucs", "cores.csv", **options).splitlines()) == 61
    )
