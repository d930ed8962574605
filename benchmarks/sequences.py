"""Tables whose rows follow each other, for the benchmarks of forecasts and of a site's life.

Defaults are chosen on the sequences that are `for_choosing`, and confirmed on the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from rockcore import read_table
from rockcore.simulate.tunnel import write_campaign

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_SMOOTHINGS, _SPANS = (1, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05), (2, 3, 5, 10, 20)


@dataclass(frozen=True)
class Sequence:
    """A table in order, with its target last. `heading` names the column of its faces, if any."""

    name: str
    for_choosing: bool
    read: Callable[[], pd.DataFrame]
    heading: str = ""
    has_classes: bool = False

    def rows(self, trained_share: float) -> tuple[pd.DataFrame, int]:
        """Return the rows, ordered by `step` and grouped by `group`; and how many are trained."""
        rows = self.read().reset_index(drop=True)
        trained = int(trained_share * len(rows))
        if "group" not in rows:
            rows.insert(0, "group", rows.index // max(5, trained // 30))
        rows.insert(0, "step", rows.index)
        return rows, trained


def _table(name: str, folder: str = "benchmark") -> pd.DataFrame:
    return pd.read_csv(DATA / folder / f"{name}.csv").drop(columns="fold")


def _well(number: int, name: str = "force_sonic", folder: str = "benchmark") -> pd.DataFrame:
    rows = _table(name, folder).query("group == @number").drop(columns=["group", "DEPT"])
    return rows.dropna(axis=1, how="all")


def _tunnel(*tubes: str, target: str = "PenetrNormMean") -> pd.DataFrame:
    """Twin tubes advance side by side, each a heading."""
    rows = pd.read_csv(DATA / "drives" / "norway-rock-types.csv").query("Tunnel in @tubes")
    rows = rows.sort_values("PegStart", kind="stable").rename(columns={"Tunnel": "heading"})
    inputs = rows.filter(like="Mean").columns.drop(target, errors="ignore")
    return rows[[*["heading"] * (len(tubes) > 1), *inputs, target]]


def _simulated(seed: int, target: str) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        write_campaign(folder, 1, 150, holes_per_round=3, samples_per_hole=20, seed=seed)
        rounds = read_table(folder, "rounds")
    return rounds.filter(regex="_mean$").join(rounds[target])


_GRAN, _SOEGNE = ("gran_east", "gran_west"), ("soegne_east", "soegne_west")
SEQUENCES = [
    Sequence("blasts", True, partial(_table, "blasts"), "section"),
    Sequence("volve_porosity", True, partial(_table, "volve_porosity")),
    Sequence("sonic_5", True, partial(_well, 5)),
    Sequence("sonic_9", True, partial(_well, 9)),
    Sequence("penetration_soegne", True, partial(_tunnel, *_SOEGNE), "heading"),
    Sequence("rock_gran", True, partial(_tunnel, *_GRAN, target="Rock"), "heading", True),
    Sequence("simulated_charge", True, partial(_simulated, 7, "explosives_kg")),
    Sequence("sonic_11", False, partial(_well, 11)),
    Sequence("sonic_8", False, partial(_well, 8)),
    Sequence("sonic_0", False, partial(_well, 0)),
    Sequence("penetration_drammen", False, partial(_tunnel, "drammen")),
    Sequence("penetration_gran", False, partial(_tunnel, *_GRAN), "heading"),
    Sequence("rock_drammen", False, partial(_tunnel, "drammen", target="Rock"), has_classes=True),
    Sequence("lithology_volve", False, partial(_table, "volve_lith", "classes"), has_classes=True),
    Sequence("simulated_overbreak", False, partial(_simulated, 8, "overbreak_m3")),
]


def sequences(wanted: list[str]) -> list[Sequence]:
    """Pick sequences by name, or by the words `choose` and `confirm`. No word picks all."""
    return [
        each
        for each in SEQUENCES
        if not wanted or {each.name, "choose" if each.for_choosing else "confirm"} & set(wanted)
    ]


def tuned_moving_average(rows: pd.DataFrame, trained: int, heading: str = "") -> pd.Series:
    """Forecast the later rows by the span or smoothing that is best on the first `trained`."""
    y = rows.iloc[:, -1]
    by_heading = y.groupby(rows[heading] if heading else np.zeros(len(y)))
    averages = [
        by_heading.transform(lambda own: own.ewm(alpha=a).mean().shift()) for a in _SMOOTHINGS
    ]
    averages += [by_heading.transform(lambda own: own.rolling(n, 1).mean().shift()) for n in _SPANS]
    averages = [each.fillna(y[:trained].mean()) for each in averages]
    return min(averages, key=lambda each: np.square(each - y)[:trained].mean())[trained:]
