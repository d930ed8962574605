"""Published rules for strength, such as UCS from Is50: which apply, and the ceiling they set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rockcore.columns.catalogue import column_of, meaning
from rockcore.columns.units import factor
from rockcore.common.arrays import Floats, Ints
from rockcore.learn.features import Features
from rockcore.learn.inputs import Inputs
from rockcore.learn.laws import LAW_SOURCES, Laws
from rockcore.learn.problem import REGRESSION, Problem, Regression
from rockcore.learn.settings import Recipe
from rockcore.models.predictors.formulas import UNSCALED, Ceiling, Units
from rockcore.models.scaling import Scaler

# By leaderboard row: the rule, and where it comes from.
SOURCES = {
    "textbook_factor": "UCS = 24 × Is50 (Broch and Franklin 1972; Bieniawski 1975)",
    "site_factor": "UCS = k × Is50, with k fitted by rock type (as in Rusnak and Mark 2000)",
    "rate_factor": "static strength × (a + b × strain rate^k), with a, b and k fitted",
    **LAW_SOURCES,
}
_LOWEST = 0.01  # a quantile, so that one stray pair does not stand for a range
_LEAST_PAIRS = 3
_HEAD_START_GROUPS = 4


def point_load_input(target: str, numeric: Sequence[str]) -> str | None:
    """Return the input that is Is50, if there is one and the target is UCS."""
    return column_of("is50_mpa", numeric) if meaning(target).quantity == "ucs_mpa" else None


def applicable(
    recipe: Recipe, problem: Problem, target: str, numeric: Sequence[str]
) -> dict[str, list[str]]:
    """Return the correlations that some numeric inputs allow, with the inputs of each."""
    found: dict[str, list[str]] = {}
    if not isinstance(problem, Regression):
        return found
    if is50 := point_load_input(target, numeric):
        found |= {"textbook_factor": [is50], "site_factor": [is50]}
    if wanted := recipe.rate_factor:
        names = [_named(part, numeric) for part in (wanted.static_strength, wanted.strain_rate)]
        if all(names):
            found["rate_factor"] = names
    return found


def with_correlations(
    recipe: Recipe, problem: Problem, target: str, numeric: Sequence[str]
) -> list[str]:
    """Return all that a recipe fits: its families, and then any correlations and laws."""
    forms = Laws.of(target, numeric, recipe.meanings).forms if problem == REGRESSION else []
    rules = [*applicable(recipe, problem, target, numeric), *(form.name for form in forms)]
    return [*problem.family_names(recipe), *rules]


def favoured(families: Sequence[str], out_of_fold: Floats, y: Floats, groups: Ints) -> Floats:
    """Return the predictions to weigh members by, with the rate factor's errors made smaller.

    Its groups are whole rocks. On a few of them, some flexible family beats the physical law by
    luck, and then fails on the next rock. So the law has a head start, which fades with more
    groups. A factor on Is50 has none: one stray point load throws it far out.
    """
    if "rate_factor" not in families:
        return out_of_fold
    shrunk, at = out_of_fold.copy(), families.index("rate_factor")
    shrunk[at] = y + (shrunk[at] - y) / np.sqrt(1 + _HEAD_START_GROUPS / len(np.unique(groups)))
    return shrunk


def _named(part: str, numeric: Sequence[str]) -> str:
    """Return the input whose name is `part`, or the only one that contains it, or else nothing."""
    matches = [name for name in numeric if part.casefold() in name.casefold()]
    return part if part in numeric else matches[0] if len(matches) == 1 else ""


def unit_ratio(column: str, target: str) -> float:
    """Return what turns a strength's unit into the target's. With no unit, it is in MPa."""
    return factor(meaning(column).unit or "MPa", meaning(target).unit or "MPa")


def settings_of(name: str, recipe: Recipe, features: Features, target: str) -> dict[str, Any]:
    """Return where a correlation finds its inputs. It has none if one of them never varies."""
    inputs = applicable(recipe, REGRESSION, target, features.inputs.numeric)[name]
    measured = features.measured_names
    return {
        "columns": tuple(map(measured.index, inputs)) if set(inputs) <= set(measured) else (),
        "ratio": 1.0 if name == "rate_factor" else unit_ratio(inputs[0], target),
    }


def levels_by(inputs: Inputs) -> str:
    """Return the text input that formulas have a level for: the rock type, or else the first."""
    return inputs.rock_type or next(iter(inputs.levels), "")


def units_of(features: Features, target: Scaler = UNSCALED) -> Units:
    """Return the way back from encoded inputs to the columns' own units."""
    encoder, by = features.encoder, levels_by(features.inputs)
    rocks = encoder.indicators_of(features.names.index(by)) if by else np.empty(0, np.int64)
    return replace(encoder.units(), rocks=rocks, target=target)


def fit_ceiling(
    features: Features, values: Floats, x: Floats, y: Floats, target: str
) -> Ceiling | None:
    """Find each rock's lowest paired Is50 and median ratio of UCS to Is50, if there are pairs.

    Weak beds give point loads but no core that is fit to crush, so the pairs stop short of them,
    and a fit to the pairs levels off. The ceiling carries predictions down toward zero with Is50.
    """
    if not (is50 := point_load_input(target, features.measured_names)):
        return None
    if (direction := features.directions.get(is50, 0)) < 0:
        return None
    measured = values[:, features.names.index(is50)]
    if (pairs := (measured > 0) & (y > 0)).sum() < _LEAST_PAIRS:
        return None
    units = replace(units_of(features), rocks=features.rock_indicators)
    measured, ratios = measured[pairs], y[pairs] / measured[pairs]
    everyone = np.ones(len(ratios), np.bool_)
    rocks = [*(units.indicators(x[pairs]) == 1).T, everyone]
    ratio = [
        np.median(ratios[in_rock if in_rock.sum() >= _LEAST_PAIRS else everyone])
        for in_rock in rocks
    ]
    lowest = [
        np.quantile(measured[in_rock if in_rock.any() else everyone], _LOWEST) for in_rock in rocks
    ]
    column = features.measured_names.index(is50)
    return Ceiling(
        units,
        column,
        int(features.encoder.gap_flags[column]),
        np.array(ratio),
        np.array(lowest),
        0.01 * float(np.median(measured)),
        is_monotone=direction > 0,
    )
