"""Laws of blasting: which ones a table allows, which one predictions follow, and how."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rockcore.columns.catalogue import meanings_by_name
from rockcore.columns.quantities import SHAKING
from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.learn.censored import impute_censored
from rockcore.models.predictors.laws import Law, from_log, to_log
from rockcore.models.solvers.law_fitting import LawForm, choose_law, fit_law

# By leaderboard row: the law, and where it comes from. The sources are quoted from memory.
LAW_SOURCES = {
    "square_root_law": "K × (distance / √charge per delay)^−b, with K and b fitted "
    "(Duvall and Petkof 1959; Siskind and others 1980)",
    "cube_root_law": "K × (distance / ∛charge per delay)^−b, with K and b fitted "
    "(Ambraseys and Hendron 1968; for air overpressure, Siskind and others 1980)",
    "free_law": "K × distance^−b × charge per delay^a, with K, a and b fitted "
    "(Davies, Farmer and Attewell 1964)",
    "power_law": "the scaled-distance law in the one input that the table has of it: "
    "K × that input^b, with K and b fitted (Duvall and Petkof 1959)",
    "kuz_ram": "A × powder factor^−0.8 × charge per hole^(1/6) × (115 / strength)^(19/30), in the "
    "inputs that the table has, with A fitted (Kuznetsov 1973; Cunningham 1983)",
    "free_kuz_ram": "the product of `kuz_ram`, with A and each power fitted "
    "(after Kuznetsov 1973; Cunningham 1983)",
}
# The usual b, and the roots of the charge with the usual one first.
_ATTENUATION = {"vibration": (1.6, (2, 3)), "air_overpressure": (1.2, (3, 2))}
_ROOT_LAWS = {2: "square_root_law", 3: "cube_root_law"}
_CHARGES = ("charge_per_delay_kg", "charge_per_hole_kg", "explosives_kg")  # the best first
_HOLE_VOLUME = ("burden_m", "spacing_m", "bench_height_m")
_LOGARITHM = re.compile(r"(?i)(?<![a-z])(log|ln|lg)(?![a-z])")
_DECIBELS = re.compile(r"(?i)(?<![a-z])(v?db[acl]?|decibels?)(?![a-z])")
_USUAL_DECIBELS = (60, 190)
_LEAST_ROWS, _LEAST_SHARE = 3, 0.25  # that have a reading and all of a law's inputs
_MOST_NEGATIVE_SHARE = 0.2


@dataclass(frozen=True)
class Laws:
    """The forms of the law that a table allows, from the usual one to the freest.

    All read the same inputs. `redundant` has any that repeat them, such as a scaled distance.
    """

    forms: list[LawForm] = field(default_factory=list)
    redundant: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, target: str, numeric: Sequence[str], declared: Mapping[str, str]) -> "Laws":
        """Find the law by the columns' names, and by what the user has `declared` them to be."""
        found = meanings_by_name([target, *numeric], declared)
        quantity = "" if _LOGARITHM.search(target) else found[target].quantity
        columns = {
            found[name].quantity: name for name in numeric[::-1] if not _LOGARITHM.search(name)
        }
        if quantity in SHAKING:
            return cls(*_scaled_distance(columns, *_ATTENUATION[quantity]))
        return cls(_kuz_ram(columns) if quantity == "fragment_size" else [])

    @property
    def inputs(self) -> list[str]:
        return self.forms[0].inputs if self.forms else []

    def among(self, names: Collection[str]) -> "Laws":
        """Return the same forms with only the named inputs."""
        return replace(self, forms=[form.among(names) for form in self.forms])

    def allowed_by(self, values: Floats, names: Sequence[str]) -> "Laws":
        """Return the same forms in the inputs that are amounts, and that most rows have."""
        columns = {name: values[:, names.index(name)] for name in self.inputs}
        kept = [name for name, x in columns.items() if _are_amounts(x) and (x > 0).mean() >= 0.5]
        return self if kept == self.inputs else replace(self.among(kept), redundant=[])

    def without_zeros(self, values: Floats, names: Sequence[str]) -> Floats:
        """Return measured rows with a gap for each distance or charge of zero or less."""
        if not self.inputs:
            return values
        return np.where(np.isin(names, self.inputs) & (values <= 0), np.nan, values)


def _scaled_distance(
    columns: Mapping[str, str], decay: float, roots: tuple[int, int]
) -> tuple[list[LawForm], list[str]]:
    distance, scaled = columns.get("blast_distance_m"), columns.get("scaled_distance")
    charge = next((columns[name] for name in _CHARGES if name in columns), None)
    if distance and charge and (not scaled or _CHARGES[0] in columns):
        scalings = {_ROOT_LAWS[root]: np.array([1, -1 / root]) for root in roots}
        forms = [
            LawForm(name, [distance, charge], -decay * scaling, scaling[None])
            for name, scaling in scalings.items()
        ]
        freedom = np.array([*forms[0].freedom, [0, 1]])
        free = LawForm("free_law", [distance, charge], forms[0].usual, freedom)
        return [*forms, free], [scaled] if scaled else []
    if not (only := scaled or distance or columns.get(_CHARGES[0])):
        return [], []
    usual = -decay if scaled or distance else decay / roots[0]
    return [LawForm("power_law", [only], np.array([usual]), np.ones((1, 1)))], []


def _kuz_ram(columns: Mapping[str, str]) -> list[LawForm]:
    """A hole's charge is its powder factor times its volume, so any two of the three will do."""
    factor, charge = "powder_factor_kg_m3", "charge_per_hole_kg"
    if factor in columns and charge in columns:
        powers = {factor: -0.8, charge: 1 / 6}
    elif factor in columns:
        powers = {factor: -0.8 + 1 / 6, **dict.fromkeys(_HOLE_VOLUME, 1 / 6)}
    elif {charge, "burden_m", "spacing_m"} <= set(columns):
        powers = {charge: -0.8 + 1 / 6, **dict.fromkeys(_HOLE_VOLUME, 0.8)}
    else:
        return []
    powers |= {"rock_factor": 1.0, "explosive_strength": -19 / 30}
    inputs = {columns[name]: power for name, power in powers.items() if name in columns}
    usual = np.array(list(inputs.values()))
    return [
        LawForm("kuz_ram", list(inputs), usual, usual[None], is_published=True),
        LawForm("free_kuz_ram", list(inputs), usual, np.eye(len(usual))),
    ]


def _are_amounts(column: Floats) -> bool:
    """Whether a column can have a power. A few negatives are slips; many show it is a z-score."""
    return bool((column < 0).sum() <= _MOST_NEGATIVE_SHARE * np.isfinite(column).sum())


def are_decibels(target: str, y: Floats) -> bool:
    """Whether readings are in decibels: by their name or, if that has no unit, by their size."""
    found = meanings_by_name([target])[target]
    if _DECIBELS.search(target) or found.unit or found.quantity != "air_overpressure":
        return bool(_DECIBELS.search(target))
    return bool(((y <= 0) | ((y > _USUAL_DECIBELS[0]) & (y < _USUAL_DECIBELS[1]))).all())


def impute_limits(x: Floats, y: Floats, sides: Ints, seed: int, target: str) -> Floats:
    """Do what `impute_censored` does, on the logarithms of the rows that have a reading."""
    in_decibels, rows, y = are_decibels(target, y), y > 0, y.copy()
    if sides[rows].any():
        logs = to_log(y[rows], in_decibels)
        # Negative logarithms are drawn as they are, with no floor and no power of their own.
        drawn = impute_censored(x[rows], logs - logs.max(), sides[rows], seed) + logs.max()
        y[rows] = np.where(sides[rows] == 0, y[rows], from_log(drawn, in_decibels))
    return y


@dataclass(frozen=True)
class Readings:
    """Training rows as a law sees them: its inputs, with NaN for a gap, and `to_log` of y."""

    names: list[str]
    numbers: Floats
    log_y: Floats
    groups: Ints
    in_decibels: bool

    @classmethod
    def of(
        cls, names: list[str], numbers: Floats, y: Floats, groups: Ints, target: str
    ) -> "Readings":
        in_decibels = bool(names) and are_decibels(target, y)
        log_y = to_log(y, in_decibels) if _are_amounts(y) else np.full(len(y), np.nan)
        return cls(names, numbers, log_y, groups, in_decibels)

    @cached_property
    def usable(self) -> Mask:
        """The rows with a reading and all the inputs."""
        return np.isfinite(self.log_y) & np.isfinite(self.numbers).all(axis=1)

    @property
    def are_enough(self) -> bool:
        return bool(self.usable.sum() >= max(_LEAST_ROWS, _LEAST_SHARE * len(self.usable)))

    def fit(self, form: LawForm, rows: Mask | bool = True) -> Law:
        """Fit a form on the usable ones of some rows, or on all usable rows if those are few."""
        used = self.usable & rows
        return fit_law(form, *self._on(form, used if used.sum() >= _LEAST_ROWS else self.usable))

    def choose(self, forms: Sequence[LawForm]) -> Law:
        """Fit the first form that the rows do not clearly reject."""
        return choose_law(forms, *self._on(forms[0], self.usable))

    def in_logs(self, predicted: Floats) -> tuple[Floats, Floats, Ints]:
        """Return the usable rows' logarithms, of fits × rows and of the readings, and their groups.

        A law's scatter is in proportion, so plain errors would be those of the nearest few rows.
        """
        rows = self.usable
        return to_log(predicted[:, rows], self.in_decibels), self.log_y[rows], self.groups[rows]

    def _on(self, form: LawForm, rows: Mask) -> tuple[Floats, Floats, Ints, bool]:
        numbers = self.numbers[rows][:, list(map(self.names.index, form.inputs))]
        return numbers, self.log_y[rows], self.groups[rows], self.in_decibels
