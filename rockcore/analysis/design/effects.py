"""Whether a version's records can show what changing a control does. This is judged only here.

Records are not experiments: crews charge hard rock more, and hard rock breaks less. So an effect
counts as known only if the version follows a law that gives its size, or if the control varied
apart from the recorded conditions, by enough to measure it, and not against its known sign.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy  # which loads `special` only when it is used

from rockcore.analysis.design.measurement import Measurement, measure
from rockcore.analysis.design.ties import Follower, followers_of
from rockcore.columns.catalogue import meaning, meanings_by_name
from rockcore.columns.derived import direction_in, ingredients, source_columns, with_derived
from rockcore.columns.effects import controls
from rockcore.columns.quantities import Stage
from rockcore.common.arrays import Floats, thinning
from rockcore.drilling.indices import DrillIndices
from rockcore.learn.inputs import as_numbers
from rockcore.learn.model import Model
from rockcore.learn.signs import Sign, known_signs
from rockcore.study.runs import Run
from rockcore.study.snapshot import Snapshot
from rockcore.study.terms.effects import recipe_of

# With less of its scatter left than this, the control was set by a rule, and what is left is
# mostly the rule's shape.
_LEAST_APART = 0.15
_LEAST_GROUPS = 5
# How seldom a control with no effect may seem to have one: with its known sign, or with any.
_FALSE_WITH_SIGN, _FALSE_WITHOUT = 0.01, 0.005
_MOST_PROBED = 300
_CONTRADICTED = (
    "they contradict its known sign, so it stands in for something that was not recorded, "
    "such as the rock's hardness"
)


@dataclass(frozen=True)
class Effect:
    """What is known of a control's effect on a version's target.

    Attributes
    ----------
    why_unknown
        Why the records cannot show it. Empty if they can, or a law gives it.
    direction, is_obeyed
        1 if it is known to raise the target, -1 to lower it, and else 0; and whether the version
        knew that, which those of releases before 0.4.0 did not.
    followers, held
        The inputs that a formula ties to it; and the other charges, which stay as they are given.
    law_inputs
        The other inputs of the law that gives the effect. None if no law does.
    measured
        What the records show. None if they could not be asked.
    indices
        The drilling indices, which are among its conditions.
    """

    control: str
    target: str
    why_unknown: str = ""
    direction: int = 0
    is_obeyed: bool = True
    followers: list[Follower] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    law_inputs: list[str] | None = None
    measured: Measurement | None = None
    indices: DrillIndices | None = None

    @property
    def warning(self) -> str:
        """What to say beside anything that shows the model's response to the control, if any."""
        return self.why_unknown and (
            f"The records cannot show the effect of {self.control} on {self.target}: "
            f"{self.why_unknown}. Do not design with it."
        )

    @property
    def moving(self) -> list[str]:
        """The columns of a user's rows that `set_to` replaces."""
        return [self.control, *(follower.name for follower in self.followers)]

    def with_indices(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a model's inputs with the further conditions that `measured` reads."""
        if not self.indices:
            return rows
        return rows.assign(**dict(zip(self.indices.names, self.indices.apply(rows).T, strict=True)))

    def set_to(self, rows: pd.DataFrame, values: Floats) -> pd.DataFrame:
        """Return rows with other values of the control, and of the inputs that follow it."""
        rows = rows.assign(**{self.control: values})
        return rows.assign(**{follower.name: follower.of(rows) for follower in self.followers})


def effect_warnings(run: Run, varied: str = "") -> dict[str, str]:
    """Return the `Effect.warning` of each input that has one, and that someone may design with.

    Those are the controls, and any other whose sign the user gave or the records contradict. An
    input that a user has `varied` may be a control too, unless the catalogue knows what it is.
    """
    if run.summary.classes:
        return {}
    roles, features = run.snapshot.roles, run.model.features
    given, signs = source_columns(features.inputs.names, roles.derived), features.signs
    chosen = controls([roles.target, *given], recipe_of(run.summary.study, roles).meanings)
    chosen += [name for name, own in signs.items() if own.source == "user" or own.is_contradicted]
    chosen += [] if meaning(varied).quantity else [varied]
    names = [name for name in given if name in chosen and name not in features.inputs.levels]
    return {name: warning for name in names if (warning := effect_of(run, name).warning)}


def effect_of(run: Run, control: str) -> Effect:
    """Judge the effect of a numeric column that a run's model must be given."""
    snapshot, features = run.snapshot, run.model.features
    roles, recipe = snapshot.roles, recipe_of(run.summary.study, snapshot.roles)
    is_filled = snapshot.rows[control].notna().to_numpy()
    if (rows := snapshot.rows[is_filled])[control].nunique() < 2:
        return Effect(control, roles.target, "it never varied")

    given = source_columns(features.inputs.names, roles.derived)
    numeric = [name for name in given if name not in features.inputs.levels]
    found = meanings_by_name([roles.target, *given], recipe.meanings)
    followers, why_tied = followers_of(control, rows[numeric], found)
    if why_tied:
        return Effect(control, roles.target, why_tied)
    indices = None if features.indices and control in features.indices.needs else features.indices
    effect = Effect(control, roles.target, followers=followers, indices=indices)

    read = list(dict.fromkeys([*given, *features.inputs.names]))
    moved = [name for name in read if {*effect.moving} & {*ingredients([name], roles.derived)}]
    conditions = [name for name in read if name not in moved] + (indices.names if indices else [])
    law_inputs = features.law.inputs if features.law else []
    has_law = not {*moved}.isdisjoint(law_inputs)
    measured = measure(
        effect.with_indices(rows)[conditions], as_numbers(rows[control]),
        snapshot.y[is_filled], snapshot.groups[is_filled], in_logs=has_law,
    )  # fmt: skip

    known = known_signs(roles.target, [name for name in read if name in {*numeric, *moved}], recipe)
    signs = {name: sign for name, sign in (known | features.signs).items() if name in moved}
    direction = _direction(effect, signs, roles.derived)
    if any(sign.is_contradicted for sign in signs.values()):
        effect = replace(effect, why_unknown=_CONTRADICTED)
    elif not has_law:
        effect = replace(effect, why_unknown=why_unmeasured(measured, direction))
    charges = [name for name in numeric if found[name].known == Stage.CHARGING]
    others = [name for name in source_columns(law_inputs, roles.derived) if name not in moved]
    return replace(
        effect,
        direction=direction,
        is_obeyed=not direction or bool(features.signs),
        held=[name for name in charges if name not in moved and control in charges],
        law_inputs=others if has_law else None,
        measured=measured,
    )


def why_unmeasured(measured: Measurement, direction: int) -> str:
    """Return why a measurement does not show an effect with a known `direction`, or any if 0."""
    if measured.groups < _LEAST_GROUPS:
        return f"it is recorded in only {measured.groups} groups of rows"
    if measured.apart < _LEAST_APART:
        return "it was set by the other inputs, and hardly varied apart from them"
    level = _FALSE_WITH_SIGN if direction else _FALSE_WITHOUT / 2
    clear = measured.standard_error * scipy.special.stdtrit(measured.degrees_of_freedom, 1 - level)
    if abs(measured.slope) <= clear:
        return (
            f"in {measured.groups:,} groups of rows it varied too little under like conditions to "
            "measure it, or something that was not recorded hides it"
        )
    return _CONTRADICTED if measured.slope * direction < 0 else ""


def _direction(effect: Effect, signs: Mapping[str, Sign], derived: Mapping[str, str]) -> int:
    """Return a control's own sign, or else that through the inputs it moves, if they all agree."""
    if effect.control in signs:
        return signs[effect.control].direction
    ways = {each.name: int(np.sign(each.powers[effect.control])) for each in effect.followers}
    directions = {
        way * direction_in(name, source, derived) * sign.direction
        for name, sign in signs.items()
        for source, way in (ways | {effect.control: 1}).items()
        if source in ingredients([name], derived)
    }
    return directions.pop() if len(directions) == 1 else 0


def fitted_slope(snapshot: Snapshot, model: Model, effect: Effect) -> float:
    """Return the slope that the model gives to the departures that `effect` was measured from."""
    measured = effect.measured
    assert measured
    rows = snapshot.rows[snapshot.rows[effect.control].notna()]
    rows = rows.iloc[thinning(len(rows), _MOST_PROBED)]
    usual, values = measured.usual(effect.with_indices(rows)), as_numbers(rows[effect.control])
    roles, inputs, axis = snapshot.roles, model.features.inputs.names, measured.control_axis
    at_usual, as_recorded = (
        measured.target_axis.place(
            model.predict(with_derived(effect.set_to(rows, at), roles.derived, "X", inputs))
        )
        for at in (axis.value(usual), values)
    )
    departures = axis.place(values) - usual
    return float(departures @ (as_recorded - at_usual) / (departures @ departures or 1.0))
