"""Study B's baseline: the static strength times a factor that grows with the strain rate."""

import numpy as np

from rockcore.arrays import Floats, Ints
from rockcore.learn.inputs import as_numbers
from rockcore.study.definition import RateFactor
from rockcore.study.snapshot import Snapshot

NAME = "rate_factor"
_EXPONENTS = (0.1, 0.2, 1 / 3, 0.5, 2 / 3, 1.0)


def find_columns(snapshot: Snapshot, wanted: RateFactor) -> tuple[str, str] | None:
    """The inputs that are, or alone contain, the two names."""
    numeric = [name for name in snapshot.roles.inputs if snapshot.rows[name].dtype.kind in "fi"]
    found = []
    for part in (wanted.static_strength, wanted.strain_rate):
        matches = [name for name in numeric if part.casefold() in name.casefold()]
        if part not in numeric and len(matches) != 1:
            return None
        found.append(part if part in numeric else matches[0])
    return found[0], found[1]


def predict_by_rate_factor(snapshot: Snapshot, columns: tuple[str, str], trained: Ints) -> Floats:
    """Every row's static·(a + b·rateᵏ), fitted on the training rows; their mean for a gap."""
    static, rate = (as_numbers(snapshot.rows[name]) for name in columns)
    y = snapshot.y
    known = (static > 0) & (rate >= 0)
    used = trained[known[trained]]
    best = np.full(len(y), y[trained].mean())
    for exponent in _EXPONENTS:
        design = static[:, None] * np.column_stack([np.ones(len(y)), np.abs(rate) ** exponent])
        factors = np.linalg.lstsq(design[used], y[used])[0]
        predicted = np.where(known, design @ factors, y[trained].mean())
        if np.sum((predicted - y)[used] ** 2) < np.sum((best - y)[used] ** 2):
            best = predicted
    return best
