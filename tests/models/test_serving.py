"""What a program that only predicts needs of its machine."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import rockcore
from rockcore.common.packing import pack
from rockcore.models import CLASSIFIERS, FAMILIES, find_classifier, find_family
from rockcore.models.family import Job
from rockcore.simulate import lab

PREDICTING = """
import sys
from pathlib import Path
import numpy as np
from rockcore import load_champion
from rockcore.common.packing import unpack
from rockcore.simulate import lab

assert len(load_champion("ucs", "store").assess(lab.cores(3))) == 3
x, fitted = unpack(Path("fitted").read_bytes())
for predictor, expected in fitted:
    assert np.allclose(predictor.predict(x), expected)
print(sorted({"torch", "prefect", "optuna", "lightgbm", "sklearn"} & set(sys.modules)))
"""


def python(script, folder, **settings):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=os.environ | settings, text=True,
        capture_output=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_every_family_predicts_without_the_libraries_that_fit_or_orchestrate(tmp_path):
    x, rows = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40)
    targets = {find_family(name): x[:, 0] for name in FAMILIES}
    targets |= {find_classifier(name): np.eye(2)[(x[:, 0] > 0) * 1] for name in CLASSIFIERS}
    fitted = []
    for family, y in targets.items():
        (fit,) = family.cross_fit([Job(x, y, rows, rows % 2, family().settings(), 0)])
        fitted.append((fit.predictor, fit.predictor.predict(x)))
    (tmp_path / "fitted").write_bytes(pack((x, fitted)))
    lab.cores(60).to_csv(cores := tmp_path / "simulated.csv", index=False)
    rockcore.Project(tmp_path / "store", workers=1).train(
        cores, target="ucs_mpa", name="ucs", families=["linear", "cnn"], repeats=5, effort="quick"
    )
    assert python(PREDICTING, tmp_path) == "[]"


def test_loops_compile_where_no_cache_can_be_written(tmp_path):
    assert not [
        path.name
        for path in Path(rockcore.__file__).parent.rglob("*.py")
        if "cache=True" in path.read_text() and path.name != "compiled.py"
    ]
    (tmp_path / "loop.py").write_text(
        "from rockcore.models.compiled import compiled\n@compiled()\ndef twice(x): return 2 * x"
    )
    # Files in the places of the cache folders stop even root from writing there.
    (blocked := tmp_path / "__pycache__").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    script = "from loop import twice; print(twice(2), twice.stats.cache_path)"
    assert python(script, tmp_path, **places) == "4 None"
