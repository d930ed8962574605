"""Tables for accuracy benchmarks: `fold`, `group`, the inputs, and the target last."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_digits, load_iris, make_friedman1

from rockcore.models.folds import deal_folds, number_groups
from rockcore.simulate import lab

REAL = Path(__file__).resolve().parents[2] / "shared" / "data" / "benchmark"
# A table of the real data, the input that becomes its target, and the step that thins its rows.
_RETARGETED = [
    ("classes/force_lith", "NPHI", 8),
    ("classes/hansen_rock", "RotaPressNormMean", 1),
    ("classes/rockburst", "sigma_theta", 1),
    ("classes/squeezing", "H(m)", 1),
    ("classes/volve_lith", "TORQUE", 1),
    ("benchmark/blasts", "advance_m", 1),
    ("benchmark/concrete", "water", 3),
    ("benchmark/forth", "water_content_pct", 1),
    ("benchmark/fragmentation", "Pf", 1),
    ("benchmark/intact_young", "Porosity (%)", 1),
    ("benchmark/intact_young", "Is50 (MPa)", 1),
    ("benchmark/intact_young", "P-wave velocity(km/s)", 2),
    ("benchmark/seybaplaya", "porosity_pct", 1),
    ("benchmark/taupo", "vp_m_s", 1),
]


def real_tables(folder: str = REAL.name) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_csv(path) for path in sorted(REAL.with_name(folder).glob("*.csv"))}


def retargeted_tables() -> dict[str, pd.DataFrame]:
    """Return real tables with one of their inputs as the target, to check a choice of defaults."""
    tables = {}
    for source, target, step in _RETARGETED if REAL.exists() else []:
        table = pd.read_csv(REAL.parent / f"{source}.csv").dropna(subset=target)[::step]
        table = table[[*table.columns.drop(target), target]].reset_index(drop=True)
        tables[f"{Path(source).name}_{re.split(r'[^A-Za-z0-9]', target)[0]}"] = table
    return tables


def other_tables() -> dict[str, pd.DataFrame]:
    """Return simulated tables and the diabetes set: 70 to 2,000 rows, two of them mostly gaps."""
    diabetes = load_diabetes(as_frame=True, scaled=False).frame
    return {
        "simulated_cores_70": with_folds(lab.cores(70, 11).drop(columns="specimen"), "hole"),
        "simulated_cores_400_gappy": with_folds(
            lab.cores(400, 12).drop(columns="specimen"), "hole", empty_share=0.55
        ),
        "simulated_cores_2000": with_folds(lab.cores(2000, 13).drop(columns="specimen"), "hole"),
        "simulated_drilling": with_folds(lab.rotary_drilling(197, 14), "source"),
        "simulated_dynamic": with_folds(lab.dynamic_tests(164, 15), "rock"),
        "diabetes": with_folds(diabetes, None),
        "diabetes_gappy": with_folds(diabetes, None, empty_share=0.55),
    }


def long_tables() -> dict[str, pd.DataFrame]:
    """Return simulated tables of 2,000 to 5,000 rows, where kernels cost the most."""
    x, y = make_friedman1(2_500, 12, noise=1.0, random_state=21)
    return {
        "simulated_cores_2000": with_folds(lab.cores(2000, 13).drop(columns="specimen"), "hole"),
        "simulated_friedman_2500": with_folds(pd.DataFrame(x).add_prefix("x").assign(y=y), None),
        "simulated_cores_5000": with_folds(lab.cores(5000, 22).drop(columns="specimen"), "hole"),
    }


def other_class_tables() -> dict[str, pd.DataFrame]:
    """Tables of classes that no default was chosen on."""
    numbered = {
        "iris": with_folds(load_iris(as_frame=True).frame, None),
        "digits_500": with_folds(load_digits(as_frame=True).frame[:500], None),
    }
    # The thirds of a measured target, as grades are.
    for name, table in other_tables().items():
        thirds = pd.qcut(table.iloc[:, -1], 3, labels=False)
        numbered[f"{name}_thirds"] = table.assign(**{table.columns[-1]: thirds})
    return {
        name: table.assign(**{table.columns[-1]: "class " + table.iloc[:, -1].astype("str")})
        for name, table in numbered.items()
    }


def with_folds(
    table: pd.DataFrame, group: str | None, empty_share: float = 0.0, seed: int = 0
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    groups = np.arange(len(table)) if group is None else number_groups(table[group])
    inputs = table.drop(columns=[group] if group else []).iloc[:, :-1].reset_index(drop=True)
    inputs = inputs.mask(rng.random(inputs.shape) < empty_share)
    keys = pd.DataFrame({"fold": deal_folds(groups, 5, rng), "group": groups})
    return pd.concat([keys, inputs, table.iloc[:, -1].reset_index(drop=True)], axis=1)
