"""The whole recipe as scikit-learn estimators."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from rockcore.columns.matching import align_columns
from rockcore.common.arrays import Floats, Mask
from rockcore.common.errors import BadInput, unknown
from rockcore.common.formatting import listed
from rockcore.common.frames import is_numeric
from rockcore.learn.class_names import find_classes
from rockcore.learn.classification import classification_of
from rockcore.learn.problem import REGRESSION, Problem
from rockcore.learn.recipe import fit_recipe, prepare
from rockcore.learn.settings import EFFECTS, Effort, Recipe, Sampler
from rockcore.learn.signs import contradictions
from rockcore.learn.splits import identical_rows
from rockcore.models.folds import number_groups
from rockcore.models.scaling import ScalerName
from rockcore.read.tabular.dataframe import typed_as_text, with_numbers

_LEAST_ROWS = 5


class _RockEstimator(BaseEstimator):
    """What the estimators share: their settings, the reading of `X`, and the recipe."""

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

    def assess(self, X: Any, confidence: float = 0.9) -> pd.DataFrame:
        """Predict each row, with its bounds and whether it is like the training rows.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.
        confidence : float, default 0.9
            The share of rows that the bounds should hold for.

        Returns
        -------
        DataFrame
            The columns that `rockcore predict` writes, from `predicted` to `in_domain` and `note`.
        """
        frame = self._as_frame(X)
        return self.model_.assess(frame, confidence)

    def _fit_recipe(
        self,
        frame: pd.DataFrame,
        y: Floats,
        groups: ArrayLike | None,
        problem: Problem,
        target: str = "",
    ) -> None:
        check_consistent_length(frame, y, groups)
        if len(frame) < _LEAST_ROWS:
            raise BadInput(f"Found {len(frame)} sample(s); at least {_LEAST_ROWS} are needed.")
        numbers = identical_rows(frame) if groups is None else number_groups(groups)
        if not numbers.any():
            raise BadInput("All rows are in one group, so none can be held out.")

        recipe = self._recipe().model_copy(update={"effects": self._effects(frame)})
        with threadpool_limits(1):  # threads slow such small matrices, and change their rounding
            training = prepare(
                frame, y, numbers, recipe, recipe.seed, problem=problem, target=target
            )
            self.model_, fitted, self.failed_ = fit_recipe(training, recipe)
        for sentence in contradictions(self.model_.features.signs, target or "the target"):
            warnings.warn(sentence, stacklevel=3)
        for name, reason in self.failed_.items():
            warnings.warn(f"Family {name} is left out: {reason}", stacklevel=3)
        shares = zip(self.model_.members, self.model_.weights.tolist(), strict=True)
        self.weights_ = {member.family: weight for member, weight in shares}
        scores = [
            {"family": name, **problem.metrics(y, fit.out_of_fold)}
            | {"weight": self.weights_.get(name, 0.0)}
            for name, fit in fitted.items()
        ]
        self.inner_scores_ = (
            pd.DataFrame(scores).set_index("family").sort_values(problem.error_name, kind="stable")
        )

    def _recipe(self) -> Recipe:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**30)
        families = self.families.split(",") if isinstance(self.families, str) else self.families
        return Recipe(
            families=list(families or []),
            effort=self.effort,
            sampler=self.sampler,
            scaler=self.scaler,
            seed=int(seed),
        )

    def _effects(self, frame: pd.DataFrame) -> dict[str, str]:
        return {}

    def _check_given(self, y: ArrayLike | None) -> None:
        if y is None:
            name = type(self).__name__
            raise BadInput(f"{name} requires y to be passed, but the target y is None")

    def _as_frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """Return `X` as the model's inputs, found by name if they have names, else by position."""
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


class RockRegressor(RegressorMixin, _RockEstimator):
    """Predict a number: search several families on grouped folds, blend them, and add intervals.

    `X` may be a DataFrame with gaps and text columns. Every column given is an input.

    Parameters
    ----------
    families : list of str, or str, optional
        Names from `rockcore.models.FAMILIES`, as a list or joined by commas, or "all". By default
        `effort` decides.
    effort : {"quick", "standard", "thorough"}, default "standard"
        How many families, and how many trials of each, to spend.
    sampler : {"tpe", "grid", "pso"}, optional
        The Optuna sampler of every search. By default, each family's own.
    scaler : {"zscore", "minmax", "robust"}, default "zscore"
        How numeric inputs are scaled.
    random_state : int, optional
        Decides every fold and every random draw.
    monotonic_cst : dict, or array of int of shape (inputs,), optional
        1 for an input that raises the target, -1 for one that lowers it, and 0 for no known sign.
        A dict names columns of `X`. Predictions and quantiles then never move the other way,
        whatever the records show. Where `X` and `y` have names, an input that is not given here
        has the sign that the catalogue knows, unless the records clearly contradict it.

    Attributes
    ----------
    weights_ : dict
        Each family's share of the blend.
    inner_scores_ : DataFrame
        Each family's metrics on the inner folds, and its weight, the best first. The searches
        chose on those folds, so these rank the families but flatter them: cross-validate for a
        score to quote.
    failed_ : dict
        Families that were left out, and why. If all fail, `fit` raises a `RockcoreError`.
    model_ : Model
        The fitted arrays, which `rockcore.common.packing.pack` stores without a pickle.

    Examples
    --------
    >>> from rockcore.simulate import lab
    >>> cores = lab.cores(60)  # simulated
    >>> X, y, holes = cores[["rock_type", "porosity_pct", "is50_mpa"]], cores.ucs_mpa, cores.hole
    >>> model = RockRegressor(effort="quick", random_state=0).fit(X, y, groups=holes)
    >>> model.predict_interval(X[:3]).shape
    (3, 2)

    In cross-validation both the splitter and `fit` need the groups:

    >>> from sklearn.model_selection import GroupKFold, cross_val_score
    >>> model, folds = RockRegressor("linear", random_state=0), GroupKFold(3)
    >>> plain = cross_val_score(model, X, y, cv=folds, groups=holes, params={"groups": holes})

    With metadata routing, `fit` asks for them by default, and they are given once:

    >>> from sklearn import config_context
    >>> with config_context(enable_metadata_routing=True):
    ...     routed = cross_val_score(model, X, y, cv=folds, params={"groups": holes})
    >>> bool((plain == routed).all())
    True
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        families: Sequence[str] | str | None = None,
        effort: Effort = "standard",
        sampler: Sampler | None = None,
        scaler: ScalerName = "zscore",
        random_state: int | None = None,
        monotonic_cst: Mapping[str, int] | ArrayLike | None = None,
    ) -> None:
        super().__init__(families, effort, sampler, scaler, random_state)
        self.monotonic_cst = monotonic_cst

    def _effects(self, frame: pd.DataFrame) -> dict[str, str]:
        """Return `monotonic_cst` as a study's `effects`."""
        if (given := self.monotonic_cst) is None:
            return {}
        if isinstance(given, Mapping):
            if not hasattr(self, "feature_names_in_"):
                raise BadInput("monotonic_cst names columns, and X has no names. Give an array.")
            if strange := [name for name in given if name not in frame]:
                raise BadInput(
                    f"monotonic_cst: {unknown('column', str(strange[0]), frame.columns)}"
                )
            directions = dict(given)
        elif np.shape(given) == (frame.shape[1],):
            directions = dict(zip(frame.columns, np.asarray(given).tolist(), strict=True))
        else:
            raise BadInput(
                f"monotonic_cst has shape {np.shape(given)}, and X has {frame.shape[1]} inputs."
            )
        words = {direction: word for word, direction in EFFECTS.items()}
        for name, direction in directions.items():
            if direction not in list(words):
                raise BadInput(f"monotonic_cst of {name!r} is {direction!r}. Give 1, -1 or 0.")
            if direction and not is_numeric(frame[name]):
                raise BadInput(
                    f"monotonic_cst names {name!r}, which holds text. Only numbers have signs."
                )
        return {name: words[direction] for name, direction in directions.items()}

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search, blend and calibrate.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs. NaN is a gap, and a DataFrame may have text columns.
        y : array of shape (rows,)
            The measured values. If it is a Series named as UCS and an input is Is50, the usual
            correlations join the blend, and predictions fall toward zero with Is50. If it is named
            as vibration, air overpressure or fragment size, so do the laws that the inputs allow.
        groups : array of shape (rows,), optional
            Rows with the same label, such as a hole, are never split between folds. By default,
            rows with identical inputs stay together.

        Returns
        -------
        self
        """
        self._check_given(y)
        frame = self._as_frame(X, reset=True)
        target = column_or_1d(
            check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True
        )
        self._fit_recipe(frame, target, groups, REGRESSION, str(getattr(y, "name", "") or ""))
        return self

    def predict(self, X: Any) -> Floats:
        """Predict each row's value.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs. Named columns are found in any order, and their units are converted.

        Returns
        -------
        array of shape (rows,)
        """
        frame = self._as_frame(X)
        return self.model_.predict(frame)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Predict each row's conformal interval.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.
        confidence : float, default 0.9
            The share of rows that the intervals should hold for.

        Returns
        -------
        array of shape (rows, 2)
            The lower and upper bounds.
        """
        frame = self._as_frame(X)
        return self.model_.predict_interval(frame, confidence)

    def predict_quantiles(self, X: Any, levels: ArrayLike) -> Floats:
        """Predict the value that each row stays under with each chance.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.
        levels : list of float
            Chances between 0 and 1. The 90% interval runs from 0.05 to 0.95.

        Returns
        -------
        array of shape (rows, levels)
            A higher level never has a lower value.
        """
        frame = self._as_frame(X)
        return self.model_.distribution(frame).quantiles(levels)

    def predict_exceedance(self, X: Any, limit: ArrayLike) -> Floats:
        """Predict each row's chance that the target is more than a limit.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.
        limit : float, or array of shape (rows,)
            In the target's unit: one limit, or one for each row.

        Returns
        -------
        array of shape (rows,)
            It is 0.05 where the limit is the row's 0.95 quantile, and never quite 0 or 1.
        """
        frame = self._as_frame(X)
        return self.model_.distribution(frame).exceedance(limit)


class RockClassifier(ClassifierMixin, _RockEstimator):
    """Predict a class, with calibrated probabilities and conformal sets of the plausible ones.

    It is the recipe of `RockRegressor`, on grouped and stratified folds. `X` may be a DataFrame
    with gaps and text columns. Labels that differ only in letter case or spaces are one class.

    Parameters
    ----------
    families : list of str, or str, optional
        Names from `rockcore.models.CLASSIFIERS`, as a list or joined by commas, or "all". By
        default `effort` decides.
    effort, sampler, scaler, random_state
        As for `RockRegressor`.
    classes : list, optional
        All the classes, from the best ground to the worst, if they have an order. A far miss then
        costs more than a near one, sets have no holes, and `assess` gives the `cautious` class.
        An ordered categorical `y` gives its own order.

    Attributes
    ----------
    classes_ : array
        The classes, sorted as scikit-learn's metrics expect, whatever their order in the rock.
        These are the columns of `predict_proba` and `predict_set`.
    weights_, inner_scores_, failed_, model_
        As for `RockRegressor`, which also shows how to pass `groups` through cross-validation.

    Examples
    --------
    >>> from rockcore.simulate import lab
    >>> cores = lab.cores(120)  # simulated
    >>> X = cores[["porosity_pct", "bulk_density_g_cm3", "vp_m_s"]]
    >>> model = RockClassifier(effort="quick", random_state=0).fit(X, cores.rock_type, cores.hole)
    >>> model.predict_set(X[:3]).shape == (3, len(model.classes_))
    True
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        families: Sequence[str] | str | None = None,
        effort: Effort = "standard",
        sampler: Sampler | None = None,
        scaler: ScalerName = "zscore",
        random_state: int | None = None,
        classes: Sequence[object] | None = None,
    ) -> None:
        super().__init__(families, effort, sampler, scaler, random_state)
        self.classes = classes

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search, blend and calibrate.

        Parameters
        ----------
        X, groups
            As for `RockRegressor.fit`.
        y : array of shape (rows,)
            Each row's class, as text or a whole number.

        Returns
        -------
        self
        """
        self._check_given(y)
        frame = self._as_frame(X, reset=True)
        order, dtype = self.classes, getattr(y, "dtype", None)
        if order is None and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            order = dtype.categories.tolist()
        labels = _as_labels(y)
        names = find_classes(labels) if order is None else order
        problem = classification_of(names, order is not None, "y")
        codes = problem.read(labels)
        if np.isnan(codes).any():
            raise BadInput(f"y has {np.isnan(codes).sum():,} rows with no class. Leave them out.")
        if (codes < 0).any():
            others = listed(find_classes(labels[codes < 0]))
            raise BadInput(f"y has classes that are not in `classes`: {others}.")
        self._fit_recipe(frame, codes, groups, problem)
        # Each class keeps the type that it was given in, under its commonest spelling.
        spellings = [
            labels[codes == code].mode().iloc[0] if code in codes else name
            for code, name in enumerate(names)
        ]
        self.classes_, self._columns = np.unique(pd.Series(spellings).to_numpy(), return_index=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's likeliest class.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs. Named columns are found in any order, and their units are converted.

        Returns
        -------
        array of shape (rows,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> Floats:
        """Predict each row's probability of each class.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`. Each row sums to one.
        """
        frame = self._as_frame(X)
        return self.model_.predict(frame)[:, self._columns]

    def predict_set(self, X: Any, confidence: float = 0.9) -> Mask:
        """Predict each row's conformal set of plausible classes, which is never empty.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, inputs)
            The inputs.
        confidence : float, default 0.9
            The share of rows whose true class should be in their set.

        Returns
        -------
        array of bool, of shape (rows, classes)
            In the order of `classes_`.
        """
        frame = self._as_frame(X)
        return self.model_.predict_interval(frame, confidence)[:, self._columns].astype(np.bool_)


def _as_labels(y: ArrayLike) -> pd.Series:
    """Return `y` as one column of classes. Numbers must be whole, or they are measurements."""
    labels = pd.Series(column_or_1d(np.asarray(y), warn=True)).infer_objects()
    if labels.dtype.kind in "fc":
        check_classification_targets(check_array(labels, ensure_2d=False, input_name="y"))
    return labels
