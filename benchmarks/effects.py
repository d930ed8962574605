"""Whether records are judged to show a control's effect when they do, and only then.

Usage: python -m benchmarks.effects [records|logs] [TRIALS]

All is simulated. `records` draws tables in which the truth is known. `logs` drives tunnels whose
overbreak is in proportion to the charge, so that its true exponent is 1, and whose crew charges
hard rock more.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from rockcore import Project
from rockcore.analysis.design.effects import effect_of, why_unmeasured
from rockcore.analysis.design.measurement import measure
from rockcore.simulate.tunnel import write_campaign
from rockcore.study.history import History

BLASTS = (20, 60, 240)
TUNNEL_ROUNDS = (120, 400)


@dataclass(frozen=True)
class Site:
    """Overbreak is `effect` × charge − `masking` × hardness + noise, all of unit scatter.

    The charge is a `rule` of the hardness, plus a free `choice`. Each blast has some `readings`.
    """

    effect: float
    rule: Callable[[np.ndarray], np.ndarray] = lambda hardness: hardness
    choice: float = 1.0
    masking: float = 1.0
    is_recorded: bool = True
    readings: int = 1
    sign: int = 1

    def is_shown(self, blasts: int, seed: int) -> bool:
        rng, blast = np.random.default_rng(seed), np.arange(blasts).repeat(self.readings)
        hardness, choice, shared, width = rng.normal(size=(4, blasts))[:, blast]
        by_rule = self.rule(hardness)
        charge = by_rule + self.choice * choice
        noise = 0.8 * shared + 0.6 * rng.normal(size=len(blast))
        overbreak = self.effect * charge - self.masking * by_rule + noise
        conditions = pd.DataFrame({"width": width, "hardness": hardness})
        recorded = conditions if self.is_recorded else conditions[["width"]]
        return not why_unmeasured(measure(recorded, charge, overbreak, blast), self.sign)


SITES = {
    "should refuse: no effect": Site(0.0),
    "should refuse: no effect, and no known sign": Site(0.0, sign=0),
    "should refuse: no effect, 20 readings a blast": Site(0.0, readings=20),
    "should refuse: no effect, a curved rule": Site(0.0, np.exp, 0.3, masking=-1.0),
    "should refuse: set by a curved rule alone": Site(1.0, np.exp, 0.0, masking=0.0),
    "should refuse: hardly varied": Site(1.0, np.zeros_like, 0.01),
    "should refuse: unrecorded hardness cancels it": Site(0.5, is_recorded=False),
    "should refuse: unrecorded hardness reverses it": Site(0.5, masking=2.0, is_recorded=False),
    "should refuse: unrecorded hardness halves it": Site(1.0, is_recorded=False),
    "should answer: an effect as large as the noise": Site(1.0),
    "should answer: the same, with no known sign": Site(1.0, sign=0),
    "should answer: half as large": Site(0.5),
}


def records(trials: int = 200) -> Iterator[dict[str, object]]:
    """Yield the share of trials, in %, in which each site's records are taken to show an effect."""
    for name, site in SITES.items():
        yield {"records": name} | {
            f"{blasts} blasts": 100 * np.mean([site.is_shown(blasts, at) for at in range(trials)])
            for blasts in BLASTS
        }


def _exponent(folder: Path, source: Path) -> tuple[float, bool]:
    """Return the exponent of the charge that a study of overbreak shows, and if it counts."""
    site = Project(folder / "store", workers=1)
    site.train(source, target="overbreak_m3", name="overbreak", families="linear", repeats=2)
    history = History.of(site.store, "overbreak")
    run = history.run_of(history.version(1))
    effect, rows = effect_of(run, "explosives_kg"), run.snapshot.rows
    conditions = effect.with_indices(rows).filter(run.model.features.names)
    conditions = conditions.drop(columns="explosives_kg")
    charge = rows["explosives_kg"].to_numpy()
    in_logs = measure(conditions, charge, run.snapshot.y, run.snapshot.groups, in_logs=True)
    return in_logs.slope, not effect.why_unknown


def logs(tunnels: int = 6) -> Iterator[dict[str, object]]:
    """Yield what is measured of the charge's exponent, from each kind of record."""
    for rounds in TUNNEL_ROUNDS:
        found: dict[str, list[tuple[float, bool]]] = {}
        for seed in range(tunnels):
            with TemporaryDirectory() as name:
                tunnel = (folder := Path(name)) / "tunnel"
                write_campaign(tunnel, 1, rounds, holes_per_round=6, seed=seed, log_format="boomer")
                blasts = pd.read_csv(next(tunnel.glob("*-blasts.csv")))
                blasts["overbreak_m3"] = blasts["excavated_volume_m3"] - blasts["planned_volume_m3"]
                blasts.to_csv(mapped := folder / "simulated-mapped.csv", index=False)
                bare = blasts.drop(columns=["rock_type", "support_class"])
                bare.to_csv(alone := folder / "simulated-alone.csv", index=False)
                sources = {"alone": alone, "with the rock type": mapped, "with logs": tunnel}
                for kind, source in sources.items():
                    found.setdefault(kind, []).append(_exponent(folder / kind, source))
        for kind, results in found.items():
            exponents, is_shown = np.array(results).T
            yield {
                "blast records": kind,
                "rounds": rounds,
                "mean exponent": exponents.mean(),
                "range": f"{exponents.min():.2f} to {exponents.max():.2f}",
                "judged to show it": f"{is_shown.sum():.0f} of {tunnels}",
            }


def main() -> None:
    part = {"records": records, "logs": logs}[sys.argv[1] if len(sys.argv) > 1 else "records"]
    print_table(part(*map(int, sys.argv[2:])))


if __name__ == "__main__":
    main()
