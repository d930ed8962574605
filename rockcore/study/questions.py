"""What a prediction is asked beyond its interval: quantiles, and the chance of passing a limit."""

import re
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rockcore.common.arrays import Floats
from rockcore.common.errors import BadInput
from rockcore.learn.bounds.distribution import LEAST_CHANCE, Distribution, read_levels
from rockcore.read.tabular.dataframe import with_numbers

P_ABOVE = "p_above"
_MOST_LEVELS = 100
_GRID = "grid_quantile_"
_FARTHEST_Z = -NormalDist().inv_cdf(LEAST_CHANCE)
_GRID_LEVELS = [
    NormalDist().cdf(z) for z in _FARTHEST_Z * np.sinh(np.linspace(-2, 2, 41)) / np.sinh(2)
]


@dataclass(frozen=True)
class Questions:
    """A limit and some levels, which add the columns `p_above` and `quantile_0.95` and the like.

    Attributes
    ----------
    limit, levels
        The limit in the target's unit, if any, and the levels of the quantiles.
    by_round
        Whether rounds will be answered too. A round's quantiles are the means of its rows', but
        its chance is not the mean of theirs. So rows then carry a grid of quantiles, from which
        `of_rounds` finds it.
    """

    limit: float | None = None
    levels: tuple[float, ...] = ()
    by_round: bool = False

    @classmethod
    def of(
        cls, limit: float | None, quantiles: ArrayLike | None, by_round: bool = False
    ) -> "Questions":
        """Check what a user asked."""
        if limit is not None and not (isinstance(limit, Real) and isfinite(limit)):
            raise BadInput(f"A limit is a number in the target's unit, such as 50; got {limit!r}.")
        if quantiles is None or not np.asarray(quantiles, object).size:
            return cls(limit, (), by_round)
        levels = dict.fromkeys(read_levels(quantiles).tolist())
        if len(levels) > _MOST_LEVELS:
            raise BadInput(f"Ask for {_MOST_LEVELS} quantiles at most; got {len(levels):,}.")
        return cls(limit, tuple(levels), by_round)

    @classmethod
    def typed(cls, limit: str, quantiles: str, by_round: bool = False) -> "Questions":
        """Read a form's fields, which may be empty. Levels are parted by commas or spaces."""
        words = re.split(r",?[;\s]+|,(?=0?\.)", quantiles.strip(), maxsplit=_MOST_LEVELS)
        levels = [_number(word, "quantiles") for word in words if word]
        return cls.of(_number(limit, "limit") if limit.strip() else None, levels, by_round)

    def __bool__(self) -> bool:
        return self.limit is not None or bool(self.levels)

    @property
    def quantile_columns(self) -> list[str]:
        """The names of the columns of `levels`."""
        return [f"quantile_{level}" for level in self.levels]

    def of_rows(self, distribution: Distribution, confidence: float) -> dict[str, Floats]:
        """Return the columns that answer for each row. `confidence` is that of its interval."""
        columns = {}
        if self.levels:
            quantiles = distribution.quantiles(self.levels)
            columns = dict(zip(self.quantile_columns, quantiles.T, strict=True))
        if self.limit is not None:
            columns[P_ABOVE] = distribution.exceedance(self.limit)
            if self.by_round:
                # With these in the grid, a round's chance agrees with the quantiles shown for it.
                shown = [(1 - confidence) / 2, (1 + confidence) / 2, *self.levels]
                grid = np.unique([*_GRID_LEVELS, *shown])
                names = [f"{_GRID}{level}" for level in grid]
                columns |= dict(zip(names, distribution.quantiles(grid).T, strict=True))
        return columns

    def of_rounds(self, rows: pd.DataFrame, round_of_row: np.ndarray) -> pd.DataFrame:
        """Return the answers for each round, from rows that have the columns of `of_rows`."""
        rounds = rows.groupby(round_of_row)
        answers = rounds[self.quantile_columns].mean()
        if self.limit is None or not (grid := _grid_columns(rows)):
            return answers
        levels = np.array([float(name.removeprefix(_GRID)) for name in grid])
        log_odds = np.log(levels / (1 - levels))
        found = [np.interp(self.limit, each, log_odds) for each in rounds[grid].mean().to_numpy()]
        # The chance lies among the rows' own, which makes it exact for a round of one row.
        chances = pd.Series(1 / (1 + np.exp(found)), answers.index)
        return answers.assign(
            **{P_ABOVE: chances.clip(rounds[P_ABOVE].min(), rounds[P_ABOVE].max())}
        )


NO_QUESTIONS = Questions()


def without_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """Return predictions as users get them, without what `Questions.by_round` added."""
    return rows.drop(columns=grid) if (grid := _grid_columns(rows)) else rows


def _grid_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows if re.fullmatch(rf"{_GRID}\d[\d.e-]*", str(name))]


def _number(text: str, field: str) -> float:
    try:
        return float(with_numbers(pd.DataFrame({field: [text.strip()]}), [field])[field].iloc[0])
    except BadInput:
        raise BadInput(f"The field “{field}” needs plain numbers; got {text[:40]!r}.") from None
