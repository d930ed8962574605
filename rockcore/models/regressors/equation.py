"""A readable equation: proportional, linear, a power law or exponential, by rock type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rockcore.models.family import Family, Fit, Job
from rockcore.models.predictors.formulas import UNSCALED, Formula, InUnits, Units
from rockcore.models.scaling import Scaler
from rockcore.models.solvers.equation_fitting import UnscaledRows, fit_equation


class FormulaFamily(Family):
    """Base of the families that are fitted in the columns' own units, as one formula."""

    obeys_signs = True

    @classmethod
    def fit_formula(cls, rows: UnscaledRows, job: Job) -> Formula:
        """Fit the formula on a job's rows."""
        raise NotImplementedError

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        return [Fit(InUnits(cls.fit_formula(_unscaled(job), job), _units(job))) for job in jobs]

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        # The mean of the folds' formulas would be no formula, so the member is that of all rows.
        fits = []
        for job in jobs:
            rows, units, out_of_fold = _unscaled(job), _units(job), np.empty(len(job.y))
            for held_out in job.held_out():
                formula = cls.fit_formula(rows.on(~held_out), job)
                out_of_fold[held_out] = formula.predict(
                    rows.numbers[held_out], rows.rocks[held_out]
                )
            whole = InUnits(cls.fit_formula(rows, job), units)
            fits.append(Fit(whole, {}, units.target.apply(out_of_fold)))
        return fits


@dataclass(eq=False, repr=False)
class EquationRegressor(FormulaFamily):
    """The simplest equation of up to three inputs that the rows support.

    Parameters
    ----------
    random_state : int, optional
        Unused, since nothing is drawn at random.
    """

    random_state: int | None = None

    @classmethod
    def fit_formula(cls, rows: UnscaledRows, job: Job) -> Formula:
        return fit_equation(rows, job.directions).equation


def _unscaled(job: Job) -> UnscaledRows:
    """Return a job's rows in the columns' own units."""
    units = _units(job)
    numbers = units.numbers(job.x)
    is_gap = np.zeros(numbers.shape, np.bool_)
    if job.measured is not None:  # exactly as measured, since a zero must stay one
        is_gap = np.isnan(job.measured)
        numbers = np.where(is_gap, numbers, job.measured)
    y = units.target.undo(job.y)
    y[np.abs(y) < 1e-9 * units.target.spread] = 0.0
    return UnscaledRows(numbers, is_gap, units.indicators(job.x), y, job.groups)


def _units(job: Job) -> Units:
    """Return the job's units or, if it has none, units that leave its columns as they are."""
    count = job.x.shape[1]
    return job.units or Units.of_scalers(Scaler(np.zeros(count), np.ones(count)), UNSCALED)
