"""Which columns a study learns from by default, and why it leaves out the others."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rockcore.columns.catalogue import Meaning, meaning
from rockcore.columns.glossary import translate
from rockcore.columns.names import (
    bare,
    convertible,
    is_limit_column,
    stem,
    units_convert,
    without_statistics,
)
from rockcore.columns.quantities import QUANTITIES, SHAKING, Kind, Quantity, Stage
from rockcore.columns.units import factor
from rockcore.common.frames import is_numeric

INGREDIENT = "an ingredient of the target"
_NO_INPUTS = {
    Kind.ID: "an id",
    Kind.POSITION: "a position",
    Kind.DATE: "a date",
    Kind.REMARK: "a remark, or bookkeeping",
}
_ROCK = (Stage.GROUND, Stage.LOGS, Stage.LAB)
_STRENGTHS = ("ucs_mpa", "strength_mpa", "peak_stress_mpa")
_APART_FROM_THE_VOLUME = (*SHAKING, "fragment_size", "blast_result")
_OTHER_CHARGES = ("explosives_kg", "charge_per_hole_kg")
_LEAST_BLASTS, _LEAST_AGREEMENT = 10, 0.3
# A modulus from wave speeds needs no specimen to be broken.
_DYNAMIC = re.compile(r"(?i)d[yi]n[a_ .]|dyn|sonic|seismic|\b[EGK]_?d\b")
# A stress that is set for the test, or a strength that is known before it.
_OF_ANOTHER_TEST = re.compile(r"(?i)confin|static|in.?situ")


def reasons_left_out(found: Mapping[str, Meaning], target: str) -> dict[str, str]:
    """Why each column that is no default input is not.

    `found` has the meanings of all the table's columns.

    Examples
    --------
    >>> from rockcore.columns.catalogue import meaning
    >>> names = ["Hole", "Is50", "Load (kN)", "UCS"]
    >>> reasons_left_out({each: meaning(each) for each in names}, "UCS")
    {'Hole': 'an id', 'Load (kN)': 'an ingredient of the target'}
    """
    reasons = {}
    for name, candidate in found.items():
        if name == target:
            continue
        if is_limit_column(name):
            reasons[name] = "the limits of results such as <25"
        elif reason := (
            _NO_INPUTS.get(candidate.kind)
            or why_it_leaks(name, target, found)
            or _why_it_repeats(candidate, target, found)
        ):
            reasons[name] = reason
    positions = [name for name in reasons if found[name].kind == Kind.POSITION]
    if {*found} <= {*reasons, target}:
        usable = positions  # where they are is all that is known of these rows
    elif not any(other.id_of == "hole" for other in found.values()):
        # With no hole to be a place in, a depth is the cover above the rock.
        usable = [name for name in positions if found[name].quantity == "depth_m"]
    else:
        usable = []
    return {
        name: reason
        for name, reason in reasons.items()
        if name not in usable or why_it_leaks(name, target, found)
    }


def why_it_leaks(name: str, target: str, found: Mapping[str, Meaning]) -> str:
    """Why a column gives the target away or is not known in time. Empty if it is safe."""
    candidate, wanted = found[name], found[target]
    same_stem = without_statistics(name) == without_statistics(target) != ""
    if (candidate.quantity and candidate.quantity == wanted.quantity) or (
        same_stem and (bare(name) != bare(target) or convertible(name, target))
    ):
        return "another measure of the target"
    if candidate.quantity in wanted.computed_from:
        return INGREDIENT
    if wanted.quantity in candidate.computed_from:
        return "worked out from the target"
    if candidate.quantity in QUANTITIES.get(wanted.quantity, Quantity()).by_products:
        return "measured in the target's own test"
    return _why_too_late(candidate, wanted, found)


def same_test_by_values(
    rows: pd.DataFrame, found: Mapping[str, Meaning], target: str, unknown: list[str]
) -> dict[str, str]:
    """The columns whose units and values show them to come out of a strength's own test.

    Only the `unknown` columns, whose names say nothing, are judged, unless the target is one.
    `found` has the meanings of all.
    """
    wanted = found[target]
    is_strength = wanted.quantity in _STRENGTHS or (target in unknown and wanted.unit == "MPa")
    if not (is_strength and is_numeric(rows[target])):
        return {}
    by_products = ("failure_load_kn", *QUANTITIES["ucs_mpa"].by_products)
    judged = unknown + [
        name for name in found if target in unknown and found[name].quantity in by_products
    ]
    return {
        name: "seems, by its unit and values, to be measured in the target's own test"
        for name in judged
        if name != target
        and (unit := found[name].unit)
        and is_numeric(rows[name])
        and _is_of_same_test(rows[name], unit, rows[target], wanted.unit or "MPa")
    }


def powder_factor_by_values(
    rows: pd.DataFrame, found: Mapping[str, Meaning], target: str
) -> dict[str, str]:
    """A powder factor whose values show it to be by the volume that came out, not that planned.

    Beside the charge, it would give that volume away, and with it the overbreak or the pull.
    """

    def numbers(*quantities: str) -> list[str]:
        named = (name for name, column in found.items() if column.quantity in quantities)
        return [name for name in named if is_numeric(rows[name])]

    # A bare `Charge` counts, though it may have been taken for that of one delay.
    charges = numbers("explosives_kg") or [
        name for name in numbers("charge_per_delay_kg") if meaning(name).quantity == "explosives_kg"
    ]
    wanted = found[target]
    if not charges or wanted.known == Stage.CHARGING or wanted.quantity in _APART_FROM_THE_VOLUME:
        return {}
    plan = [name for name in numbers("planned_volume_m3", "area_m2", "advance_m") if name != target]
    late = {}
    for name in numbers("powder_factor_kg_m3"):
        given = rows[[charges[0], name, *plan]].astype(float)
        logs = np.log(given.where(given > 0)).dropna(axis=1, how="all")
        logs = logs.assign(**{target: rows[target].rank()}).dropna()
        is_sure = len(logs) >= _LEAST_BLASTS and {charges[0], name} <= {*logs}
        if not is_sure or _volume_follows(logs.pop(charges[0]) - logs.pop(name), logs, target):
            late[name] = "seems to be worked out from the volume that came out"
    return late


def _volume_follows(volume: pd.Series, others: pd.DataFrame, target: str) -> bool:
    """Whether a volume goes with the target, beyond what the plan in the other columns explains."""
    both = np.column_stack([volume, others[target]])
    plan = others.assign(**{target: 1.0}).to_numpy()
    left = both - plan @ np.linalg.lstsq(plan, both)[0]
    if left[:, 0].std() < 1e-6:
        return False
    return bool(abs(np.corrcoef(left.T)[0, 1]) > _LEAST_AGREEMENT)


def _is_of_same_test(column: pd.Series, unit: str, strength: pd.Series, its_unit: str) -> bool:
    """Whether a column is the load at failure, a static modulus, or a stress before failure."""
    is_force, is_stress = units_convert(unit, "kN"), units_convert(unit, its_unit)
    if not (is_force or is_stress):
        return False
    is_paired = column.notna() & (strength > 0)
    column, strength = column[is_paired], strength[is_paired]
    # What is set for a test, such as a confining pressure, takes few values.
    if column.nunique() < max(strength.nunique() / 3, 3) or strength.nunique() < 3:
        return False
    agreement = column.rank().corr(strength.rank())
    if is_force:
        return bool(agreement > 0.98)
    if agreement < 0.5:
        return False
    ratios = column * factor(unit, its_unit) / strength
    name = " ".join([str(column.name), *translate(stem(str(column.name))).readings])
    if ratios.median() > 50:  # rock is some hundred times as stiff as it is strong
        return not _DYNAMIC.search(name)
    if _OF_ANOTHER_TEST.search(name):
        return False
    # Tensile and point-load strengths, which other tests give, are far lower.
    return bool(ratios.median() > 0.3 and (ratios <= 1).mean() > 0.95)


def _why_too_late(candidate: Meaning, wanted: Meaning, found: Mapping[str, Meaning]) -> str:
    has_logs = any(other.quantity == "penetration_rate_m_min" for other in found.values())
    is_of_rounds = has_logs or any(other.id_of == "round" for other in found.values())
    if candidate.known == Stage.BLAST:
        return "known only after the blast"
    if candidate.known == Stage.CHARGING and (
        wanted.known in (Stage.CHARGING, *_ROCK) or wanted.quantity == "support_class"
    ):
        return "known only when the round is charged"
    if candidate.known == Stage.DESIGN and wanted.known == Stage.LAB and is_of_rounds:
        return "chosen for the rock, not measured in it"
    if candidate.known == Stage.LAB and wanted.known in (Stage.CHARGING, Stage.BLAST) and has_logs:
        return "a lab result, which comes later than the logs"
    return ""


def _why_it_repeats(candidate: Meaning, target: str, found: Mapping[str, Meaning]) -> str:
    # A charge could not be varied while a scaled distance stood still.
    parts = [name for name, other in found.items() if other.quantity in candidate.computed_from]
    if (
        candidate.quantity == "scaled_distance"
        and len({found[name].quantity for name in parts}) > 1
    ):
        return f"worked out from {' and '.join(parts)}"
    per_delay = [name for name, other in found.items() if other.quantity == "charge_per_delay_kg"]
    if per_delay and found[target].quantity in SHAKING and candidate.quantity in _OTHER_CHARGES:
        return f"what counts is the charge that fires at once, {per_delay[0]}"
    repeated = QUANTITIES.get(candidate.quantity, Quantity()).repeats
    for name, other in found.items():
        if repeated and other.quantity == repeated:
            return "another measure of the target" if name == target else f"{name} says the same"
    return ""
