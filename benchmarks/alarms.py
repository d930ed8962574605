"""How often sound forecasts are called clearly poor, and how soon poor ones are.

Usage: python -m benchmarks.alarms [real]

The test's constants were set on the simulated errors. With `real`, a study of each sequence is
trained on its first 40%, the rest lands with no retrain, and the spells in its record are listed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.sequences import SEQUENCES
from benchmarks.timing import print_table
from rockcore import Project
from rockcore.analysis.track_record import evidence, spells
from rockcore.pipeline.track.record import track_record
from rockcore.study.history import History

ROUNDS, TRIALS = 200_000, 500
RNG = np.random.default_rng(0)


def groups(errors: np.ndarray, reach: float, rule_errors: np.ndarray) -> pd.DataFrame:
    """Return the means of rounds × holes of errors, whose usual mean square is 1."""
    losses = {"loss": errors**2, "rule_loss": rule_errors**2, "covered": np.abs(errors) <= reach}
    means = {name: values.mean(axis=1) for name, values in losses.items()}
    return pd.DataFrame(means).assign(usual_loss=1.0)


def sound(errors: np.ndarray, coverage: float = 0.9) -> pd.DataFrame:
    """The rule is as good as the forecast, and their errors have a correlation of 0.8."""
    errors = errors / errors.std()
    rule_errors = 0.8 * errors + 0.6 * RNG.permutation(errors)
    return groups(errors, np.quantile(np.abs(errors), coverage), rule_errors)


def starts(means: pd.DataFrame) -> np.ndarray:
    """Return the groups at which spells begin."""
    is_poor = spells(evidence(means))[0].any(axis=1)
    return np.flatnonzero(np.diff(is_poor.astype(int), prepend=0) > 0)


def false_alarms() -> list[dict[str, object]]:
    def normal(holes: int = 1) -> np.ndarray:
        return RNG.normal(size=(ROUNDS, holes))

    noise = normal()
    cases = {
        "normal": sound(normal()),
        "heavy tails (t, 3 degrees)": sound(RNG.standard_t(3, (ROUNDS, 1))),
        "20 holes that share half their error": sound(normal() + normal(20)),
        "correlated 0.5 with the last round": sound(noise + np.roll(noise, 1)),
        "bounds that cover 85%": sound(normal(), 0.85),
    }
    return [
        {"errors": name, "spells in 1,000 rounds": f"{1000 * len(starts(means)) / ROUNDS:.2f}"}
        for name, means in cases.items()
    ]


def delays() -> list[dict[str, object]]:
    def first_alarm(scale: float, bias: float, reach: float, rule_scale: float) -> float:
        noise = RNG.normal(size=(200, 1))
        found = starts(groups(scale * noise + bias, reach, rule_scale * noise))
        return found[0] + 1 if len(found) else np.inf

    faults = {
        "off by ten times the usual error": (1, 10, 1.645, 20),
        "off by three times": (1, 3, 1.645, 20),
        "twice the error": (2, 0, 1.645, 20),
        "twice the error, with bounds to match": (2, 0, 3.29, 20),
        "1.5 times the rule's error": (1, 0, 1.645, 1 / 1.5),
    }
    return [
        {
            "fault": name,
            "median rounds to the alarm": np.median([first_alarm(*fault) for _ in range(TRIALS)]),
        }
        for name, fault in faults.items()
    ]


def on_sequences() -> list[dict[str, object]]:
    found = []
    for sequence in SEQUENCES:
        rows, trained = sequence.rows(0.4)
        with TemporaryDirectory() as folder:
            site, first, rest = Project(Path(folder, "store"), 1), *(Path(folder, n) for n in "ab")
            rows[:trained].to_csv(first := first.with_suffix(".csv"), index=False)
            rows[trained:].to_csv(rest := rest.with_suffix(".csv"), index=False)
            terms = {"target": rows.columns[-1], "order": "step", "group": "group"}
            site.train(first, name="s", families="linear", repeats=5, **terms)
            site.promote("s", 1)
            site.ingest(rest, table="s")
            lines = track_record(History(site.store, "s"))
        ratio = (lines["loss"] / lines["usual_loss"]).mean()
        found.append(
            {
                "sequence": sequence.name,
                "rounds": len(lines),
                "covered": f"{lines['covered'].mean():.0%}",
                "loss over the usual": f"{ratio:.2f}",
                "over the rule's": f"{lines['loss'].mean() / lines['rule_loss'].mean():.2f}",
                "spells": len(starts(lines)),
            }
        )
    return found


if __name__ == "__main__":
    for table in [on_sequences] if "real" in sys.argv[1:] else [false_alarms, delays]:
        print_table(table())
