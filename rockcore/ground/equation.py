"""A study's equation as a user gets it: in words and as JSON. `workbook` makes it a spreadsheet."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from rockcore.columns.names import symbol_of
from rockcore.common.formatting import figure
from rockcore.ground.site_law import BEYOND, WHOSE_CHOICE, SiteLaw

OTHER = "any other"
Entry = Literal["power", "exponential", "linear", "log10"]


@dataclass(frozen=True)
class Estimate:
    """A coefficient with its 90% confidence limits, which are None where they cannot be had."""

    value: float
    lower: float | None
    upper: float | None

    @property
    def limits(self) -> str:
        return "–" if self.lower is None else f"{figure(self.lower, 3)} to {figure(self.upper, 3)}"


@dataclass(frozen=True)
class Term:
    """One input of an equation. It enters as a `power`, `exponential`, `linear` or `log10` term."""

    input: str
    unit: str
    enters: Entry
    coefficient: Estimate


@dataclass(frozen=True)
class RockEquation:
    """The equation of one rock type. The last of an equation's is for any other.

    Attributes
    ----------
    n
        The tests that it rests on.
    coefficient
        The factor of a product, or the intercept of a sum.
    ranges
        By input, the lowest and highest value in those tests: the range of validity.
    """

    name: str
    n: int
    formula: str
    coefficient: Estimate
    ranges: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class RockFactor:
    """The plain factor from Is50 to UCS of one rock type, and the pairs that it rests on."""

    name: str
    n: int
    factor: Estimate


@dataclass(frozen=True)
class Spread:
    """What gives the 90% interval of one specimen, on the scale of the sum or its logarithm.

    The half-width is `t` × √(`variance` + d′ `covariance` d), where d is the terms less `centres`.

    Attributes
    ----------
    variance, centres
        For each of the equation's rock types.
    smear
        How far the logarithm of a product's mean lies above the interval's middle.
    least
        For a sum that is a positive quantity, the least that it is taken to be; else None.
    """

    t: float
    variance: list[float]
    centres: list[list[float]]
    covariance: list[list[float]]
    smear: float
    least: float | None


@dataclass(frozen=True)
class WeakBeds:
    """The ceiling on UCS below the paired values of `input`, for each of the equation's rocks."""

    input: str
    ratio: list[float]
    lowest: list[float]
    least: float


@dataclass(frozen=True)
class EquationResult:
    """The simplest equation that a study's rows support. `str` gives it in words.

    Attributes
    ----------
    study, version, target, unit
        What it predicts, and the version whose rows it was fitted on.
    form : str
        `constant`, `proportional`, `linear`, `power law` or `exponential`; or `site law` or
        `Kuz-Ram`.
    formula : str
        The equation, with k for the coefficient of each rock type.
    is_product : bool
        Whether k multiplies the terms. Otherwise it is added to them.
    by : str
        The column that names the rock type. Empty if there is none.
    n, groups : int
        The tests that it was fitted on, and the holes or other groups that they are from.
    terms : list of Term
        Its inputs.
    rocks : list of RockEquation
        The equation of each rock type, and last that of any other.
    factors : list of RockFactor
        Where the target is UCS and an input is Is50, the plain factors between them.
    rmse : dict of str to float
        The held-out error of the `equation`, the `champion`, the `mean` and any correlations.
    spread : Spread
        What gives a specimen's interval.
    weak_beds : WeakBeds or None
        The ceiling that holds where Is50 is low.
    simulated : bool
        Whether the rows are simulated.
    warnings : list of str
        One for each control, such as a charge, whose effect the records cannot show.
    law : SiteLaw or None
        Where the equation is a site's law: its 95% line, and its table of largest charges.
    """

    study: str
    version: int
    target: str
    unit: str
    form: str
    formula: str
    is_product: bool
    by: str
    n: int
    groups: int
    terms: list[Term]
    rocks: list[RockEquation]
    factors: list[RockFactor]
    rmse: dict[str, float]
    spread: Spread
    weak_beds: WeakBeds | None
    simulated: bool
    warnings: list[str] = field(default_factory=list)
    law: SiteLaw | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `equation --json` prints."""
        return asdict(self)

    def __repr__(self) -> str:
        return f"<Equation of {self.study!r}: {self.formula}; n = {self.n:,}>"

    def __str__(self) -> str:
        lines = [*self.headlines(), "", *self.sentences(), ""]
        if law := self.law:
            if law.charges:
                remark = f"* is {BEYOND}. {WHOSE_CHOICE}"
                lines += [f"{law.table_title}:", "", *_aligned(law.table()), "", remark]
            return "\n".join(lines).rstrip()
        rows = [[self.by or "rows", "n", "equation", "90% limits of k", "valid for"]]
        for rock in self.rocks:
            ranges = (
                f"{name} {figure(low, 3)} to {figure(high, 3)}"
                for name, (low, high) in rock.ranges.items()
            )
            rows.append(
                [rock.name, f"{rock.n:,}", rock.formula, rock.coefficient.limits, "; ".join(ranges)]
            )
        lines += _aligned(rows)
        if self.factors:
            rows = [[self.by or "rows", "pairs", "UCS / Is50", "90% limits"]]
            rows += [
                [rock.name, f"{rock.n:,}", figure(rock.factor.value, 3), rock.factor.limits]
                for rock in self.factors
            ]
            lines += ["", self.factor_sentence(), "", *_aligned(rows)]
        return "\n".join(lines)

    def headlines(self) -> list[str]:
        """Return the formula, a law's 95% line, and the warnings."""
        line_95 = [f"95% line: {self.law.formula(self.law.k_95)}"] if self.law else []
        return [self.formula, *line_95, *self.warnings]

    def sentences(self) -> list[str]:
        """Return what must be said beside the equation: its basis, units, error and limits."""
        units = [f"{symbol_of(self.target)} in {self.unit}"] if self.unit else []
        units += [f"{symbol_of(term.input)} in {term.unit}" for term in self.terms if term.unit]
        kind = "simulated " * self.simulated + ("records" if self.law else "tests")
        lines = [
            f"The form is {self.form}, fitted on n = {self.n:,} {kind} in {self.groups:,} groups."
            + (f" Units: {', '.join(units)}." if units else ""),
            f"Held-out RMSE: {self._error('equation')} for the equation, {self._error('champion')} "
            f"for version {self.version} of {self.study}, and {self._error('mean')} for the mean.",
        ]
        lines += [
            f"The 90% limits of the {'exponent' if term.enters == 'power' else 'coefficient'} "
            f"of {term.input} are {term.coefficient.limits}."
            for term in self.terms
            if term.coefficient.lower is not None
        ]
        if len(self.rocks) > 1:
            lines.append(f"The k of a {self.by} with few tests is drawn toward that of all.")
        if self.weak_beds:
            lines.append(
                f"Below a rock's range of {self.weak_beds.input}, take its strength to fall toward "
                "zero with it, as the workbook does: weak beds gave no cores to fit."
            )
        return lines + (self.law.notes if self.law else [])

    def factor_sentence(self) -> str:
        """Return the held-out errors of the plain factors on Is50, in words."""
        return (
            f"As a plain factor on Is50, the held-out RMSE is {self._error('site_factor')}. "
            f"With the textbook's 24 it is {self._error('textbook_factor')}."
        )

    def _error(self, name: str) -> str:
        return f"{figure(self.rmse[name], 3)} {self.unit}".strip()


def formula_of(target: str, coefficient: str, terms: list[Term]) -> str:
    """Return an equation as text.

    Examples
    --------
    >>> formula_of("UCS (MPa)", "21", [Term("Is50", "", "power", Estimate(0.8, None, None))])
    'UCS = 21 × Is50^0.8'
    """
    text = f"{symbol_of(target)} = {coefficient}"
    for term in terms:
        name, value = symbol_of(term.input), term.coefficient.value
        if term.enters == "linear":
            text += f" {'-' if value < 0 else '+'} {abs(value):.4g} × {name}"
        elif term.enters == "exponential":
            text += f" × exp({value:.4g} × {name})"
        else:
            text += f" × {name}" if value == 1 else f" × {name}^{value:.4g}"
    return text


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
