"""What is known of a target before any fit, set against the training rows: signs, and a law."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rockcore.common.arrays import Mask
from rockcore.learn.features import Features, TrainingRows
from rockcore.learn.laws import Laws, Readings
from rockcore.learn.settings import Recipe
from rockcore.learn.signs import Sign, contradicted, directions_of
from rockcore.models.predictors.laws import Law


def with_signs(rows: TrainingRows, signs: dict[str, Sign], laws: Laws, recipe: Recipe) -> Features:
    """Judge known signs by the training rows, and return features that can obey those that hold."""
    features, measured = rows.features, rows.features.measured_names
    is_against = dict(zip(measured, _contradicted(rows, signs, recipe).tolist(), strict=False))
    signs = {
        name: replace(sign, is_contradicted=is_against.get(name, False))
        for name, sign in signs.items()
    }
    directions, unread = directions_of(signs, features.inputs.numeric, recipe.columns)
    inputs, indices = features.inputs, features.indices
    if indices and not directions.keys().isdisjoint(indices.needs):
        unread += indices.names  # they move with the signed input, and in no one direction
    if unread:
        unread += laws.redundant
        features = Features.fit(inputs, indices, rows.values, recipe, laws.inputs, unread)
    return features.obeying(signs, directions)


def _contradicted(rows: TrainingRows, signs: dict[str, Sign], recipe: Recipe) -> Mask:
    """Return the columns of `x` that contradict their signs."""
    features, stated = rows.features, {name: sign.direction for name, sign in signs.items()}
    # An input that is worked out from a signed one would hide that one's slope.
    directions, unread = directions_of(signs, features.inputs.numeric, recipe.columns)
    hiding = {*directions, *unread} - {*signs}
    x = rows.x.copy()
    x[:, [at for at, name in enumerate(features.measured_names) if name in hiding]] = 0.0
    return contradicted(x, rows.y, rows.groups, replace(features, directions=stated).x_directions)


def followed_law(
    features: Features, readings: Readings, laws: Laws, effects: Mapping[str, str]
) -> Law | None:
    """Fit the law that predictions are to follow: the usual form, unless the rows reject it.

    An input is dropped from it if the rows or the user's `effects` are against its usual sign.
    Without the first, which is the distance or the powder factor, there is no law.
    """
    if not laws.inputs or not readings.are_enough:
        return None
    usual = dict(zip(laws.inputs, np.sign(laws.forms[0].usual), strict=True))

    def may_stay(name: str) -> bool:
        if name in features.signs and features.signs[name].is_contradicted:
            return False
        return features.directions.get(name, 0 if name in effects else usual[name]) == usual[name]

    inputs = list(filter(may_stay, laws.inputs))
    while laws.inputs[0] in inputs:
        forms = laws.forms if inputs == laws.inputs else laws.among(inputs).forms[-1:]
        law = readings.choose(forms)
        slopes = zip(law.inputs, np.sign(law.exponents), strict=True)
        if (inputs := [name for name, sign in slopes if sign == usual[name]]) == law.inputs:
            return law
    return None
