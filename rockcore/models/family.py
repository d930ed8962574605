"""What a family of models is: a scikit-learn estimator that can also fit many jobs at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rockcore.common.arrays import Floats, Ints, Mask
from rockcore.models.folds import deal_folds, number_groups
from rockcore.models.predictors import Bag, Predictor
from rockcore.models.predictors.formulas import Units
from rockcore.models.scaling import Scaler


@dataclass(frozen=True)
class Job:
    """One model to fit. Its result depends on nothing else, whatever is fitted beside it.

    Attributes
    ----------
    x, y
        Finite, scaled inputs, and a target of about zero mean and unit spread. For classes, the
        target has an indicator of each, as rows × classes.
    groups
        Rows with the same number share rock, and must stay on one side of any split.
    folds
        Each row's inner fold, numbered from 0. No group spans two.
    settings
        All the family's constructor arguments but `random_state`.
    units, measured
        For the families that fit formulas: what undoes the scaling of `x` and `y`, and the
        numeric inputs as they were measured, with NaN for a gap.
    gap_flags
        For a variant that sees gaps: for each of the first columns of `x`,
        the column that is 1 where its value was imputed, or else -1.
    directions
        For a family that `obeys_signs`: 1 for each column of `x` that predictions must not fall
        with, -1 for each that they must not rise with, and else 0.
    """

    x: Floats
    y: Floats
    groups: Ints
    folds: Ints
    settings: Mapping[str, Any]
    seed: int
    units: Units | None = None
    measured: Floats | None = None
    gap_flags: Ints | None = None
    directions: Ints | None = None

    def held_out(self) -> list[Mask]:
        """Return, for each inner fold, which rows it holds out."""
        return [self.folds == fold for fold in np.unique(self.folds)]

    def on(self, rows: Mask | Ints) -> "Job":
        """Return the same job on only some of its rows."""
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            groups=self.groups[rows],
            folds=self.folds[rows],
            measured=None if self.measured is None else self.measured[rows],
        )


@dataclass(frozen=True)
class Fit:
    """A fitted job.

    Attributes
    ----------
    details
        JSON values worth reporting: self-tuned settings, a `loss_curve`, or a `note` that says
        in a sentence how a large table was approximated.
    out_of_fold
        From `cross_fit`: each row's prediction by a model that never saw the row's group.
    """

    predictor: Predictor
    details: dict[str, Any] = field(default_factory=dict)
    out_of_fold: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of_folds(cls, job: Job, fits: Sequence["Fit"]) -> "Fit":
        """Return the mean of `fits`, each of which was made without one of the job's folds."""
        out_of_fold = np.empty(job.y.shape)
        for held_out, fit in zip(job.held_out(), fits, strict=True):
            out_of_fold[held_out] = fit.predictor.predict(job.x[held_out])
        return cls(Bag([fit.predictor for fit in fits]), fits[0].details, out_of_fold)


@dataclass(frozen=True)
class Variant:
    """A way that the recipe fits a family.

    Attributes
    ----------
    power
        Fit the target (1), its root (0.5) or its logarithm (0): scatter often grows with strength.
    settings
        In place of the constructor's defaults.
    sees_gaps
        Give the family the gaps in place of their imputed values. Either can be much the better,
        so this is tried beside the usual way, and only on tables with many gaps.
    is_spare
        Leave it out where inputs have known signs. It adds little beside their trend, which takes
        about as long to fit.
    """

    power: float = 1.0
    settings: Mapping[str, Any] = field(default_factory=dict)
    sees_gaps: bool = False
    is_spare: bool = False


class BaseFamily(BaseEstimator):
    """Base of all families. A subclass stores its settings and implements `fit_jobs`.

    Attributes
    ----------
    space
        The settings that are searched; empty for a family that tunes itself.
    trials
        Trials of a search at standard effort. The first is the constructor's defaults.
    sampler
        The search's sampler, unless the study names one.
    variants, more_variants
        The recipe searches each variant, and blends their best trials. `more_variants` are
        searched only at thorough effort.
    obeys_signs
        Whether it keeps to `Job.directions`. If not, the recipe shows it no signed input.
    """

    space: ClassVar[Mapping[str, BaseDistribution]] = {}
    trials: ClassVar[int] = 1
    sampler: ClassVar[Literal["tpe", "pso"]] = "tpe"
    variants: ClassVar[Sequence[Variant]] = (Variant(),)
    more_variants: ClassVar[Sequence[Variant]] = ()
    obeys_signs: ClassVar[bool] = False

    @classmethod
    def fit_jobs(cls, jobs: Sequence[Job]) -> list[Fit]:
        """Fit each job on all its rows. Jobs may differ in rows, inputs and settings."""
        raise NotImplementedError

    @classmethod
    def cross_fit(cls, jobs: Sequence[Job]) -> list[Fit]:
        """Fit each job once without each inner fold, and return the mean of those models.

        Each model predicts the rows that it held out, which gives `Fit.out_of_fold`. Families with
        a closed form for those predictions override this.
        """
        inner = [
            replace(job.on(~held_out), seed=job.seed + number)
            for job in jobs
            for number, held_out in enumerate(job.held_out())
        ]
        fits = iter(cls.fit_jobs(inner))
        return [Fit.of_folds(job, [next(fits) for _ in job.held_out()]) for job in jobs]

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name != "random_state"}


class Family(RegressorMixin, BaseFamily):
    """A family for numbers, which is also a scikit-learn regressor on its own."""

    random_state: int | None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit one model with the constructor's settings, on z-scored inputs and target."""
        x, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        target = target.astype(np.float64)
        self.input_scaler_, self.target_scaler_ = Scaler.fit(x), Scaler.fit(target)
        numbers = np.arange(len(x)) if groups is None else number_groups(groups)
        seed = int(check_random_state(self.random_state).randint(2**30))
        folds = deal_folds(numbers, 5, np.random.default_rng(seed))
        scaled = self.input_scaler_.apply(x), self.target_scaler_.apply(target)
        units = Units.of_scalers(self.input_scaler_, self.target_scaler_)
        (fit,) = self.fit_jobs([Job(*scaled, numbers, folds, self.settings(), seed, units, x)])
        self.predictor_, self.details_ = fit.predictor, fit.details
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return self.target_scaler_.undo(self.predictor_.predict(self.input_scaler_.apply(x)))
