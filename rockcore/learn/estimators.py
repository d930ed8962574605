"""The whole recipe as one scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from rockcore.arrays import Floats
from rockcore.columns.matching import align_columns
from rockcore.errors import BadInput
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import Effort, Recipe, Sampler
from rockcore.learn.splits import identical_rows
from rockcore.models.folds import number_groups
from rockcore.models.scaling import ScalerName
from rockcore.read.tabular.dataframe import typed_as_text, with_numbers

_LEAST_ROWS = 5


class RockRegressor(RegressorMixin, BaseEstimator):
    """Search several families on grouped folds, blend them, and calibrate intervals.

    `X` may be a DataFrame with gaps and text columns. Every column given is an input.

    Parameters
    ----------
    families
        Names from `rockcore.models.FAMILIES`, or "all". By default `effort` decides.
    sampler
        Optuna sampler for every search; by default each family's own.

    Attributes
    ----------
    weights_
        Each family's share of the blend.
    failed_
        Families that were left out, and why.

    Examples
    --------
    >>> from rockcore.simulate import lab
    >>> cores = lab.cores(60)  # simulated
    >>> X = cores[["rock_type", "porosity_pct", "is50_mpa"]]
    >>> model = RockRegressor(effort="quick", random_state=0).fit(X, cores.ucs_mpa, cores.hole)
    >>> model.predict_interval(X[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        families: Sequence[str] | str | None = None,
        effort: Effort = "standard",
        sampler: Sampler | None = None,
        scaler: ScalerName = "zscore",
        random_state: int | None = None,
    ) -> None:
        self.families = families
        self.effort = effort
        self.sampler = sampler
        self.scaler = scaler
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows with the same label in `groups`, or else with identical inputs, are never split."""
        if y is None:
            raise BadInput("RockRegressor requires y to be passed, but the target y is None")
        frame = self._as_frame(X, reset=True)
        target = column_or_1d(
            check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True
        )
        check_consistent_length(frame, target, groups)
        if len(frame) < _LEAST_ROWS:
            raise BadInput(f"Found {len(frame)} sample(s); at least {_LEAST_ROWS} are needed.")
        numbers = identical_rows(frame) if groups is None else number_groups(groups)
        if not numbers.any():
            raise BadInput("All rows are in one group, so none can be held out.")

        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**30)
        families = self.families.split(",") if isinstance(self.families, str) else self.families
        recipe = Recipe(
            families=list(families or []),
            effort=self.effort,
            sampler=self.sampler,
            scaler=self.scaler,
            seed=int(seed),
        )
        with threadpool_limits(1):  # threads slow such small matrices, and change their rounding
            training = prepare(frame, target, numbers, recipe, recipe.seed)
            self.model_, _, self.failed_ = fit_recipe(training, recipe)
        for name, reason in self.failed_.items():
            warnings.warn(f"Family {name} is left out: {reason}", stacklevel=2)
        shares = zip(self.model_.members, self.model_.weights.tolist(), strict=True)
        self.weights_ = {member.family: weight for member, weight in shares}
        return self

    def predict(self, X: Any) -> Floats:
        frame = self._as_frame(X)
        return self.model_.predict(frame)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Lower and upper bounds, as rows × 2."""
        frame = self._as_frame(X)
        return self.model_.predict_interval(frame, confidence)

    def assess(self, X: Any, confidence: float = 0.9) -> pd.DataFrame:
        """`predicted`, `lower`, `upper`, `in_domain` and `note` for each row."""
        frame = self._as_frame(X)
        return self.model_.assess(frame, confidence)

    def _as_frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """Named columns are found by name, in any order; others are taken by position."""
        if not reset:
            check_is_fitted(self)
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
        elif not reset and hasattr(self, "feature_names_in_"):
            inputs = self.model_.features.inputs
            return align_columns(with_numbers(X, inputs.numeric, self._typed), inputs.names, "X")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(X.shape[1])])
        frame = pd.DataFrame(X).set_axis(list(names), axis=1)
        if reset:
            self._typed: list[str] = typed_as_text(frame)
        numeric = self._typed if reset else self.model_.features.inputs.numeric
        return with_numbers(frame, numeric, self._typed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
