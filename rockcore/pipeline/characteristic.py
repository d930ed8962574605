"""Characteristic values of some files or of the store."""

from collections.abc import Sequence
from typing import cast, get_args

import pandas as pd

from rockcore import schema
from rockcore.columns.catalogue import column_of, meaning
from rockcore.columns.headings import differing_units
from rockcore.columns.matching import align_columns, find_column, matching_headings
from rockcore.columns.units import convert
from rockcore.drilling.columns import numbers, texts
from rockcore.errors import BadInput, unknown
from rockcore.formatting import listed
from rockcore.frames import is_numeric
from rockcore.ground.characteristic import COLUMNS, GUIDANCE, Distribution
from rockcore.ground.design_values import holes_of, inferred_values, measured_values
from rockcore.pipeline.profile import predict_profile
from rockcore.pipeline.sources import Source
from rockcore.study.champion import Champion

_BUILT_IN = ("cores", "point_loads", "core_runs")
_IN_THE_UNIT = ["mean", "cautious_mean", "fractile_5"]
_OF_A_PREDICTION = {"predicted", "upper", "in_domain"}


def characteristic_table(
    source: Source,
    target: str,
    by: Sequence[str] = (),
    distribution: str = "lognormal",
    *,
    table: str | None = None,
    group: str | None = None,
    champion: Champion | None = None,
) -> pd.DataFrame:
    """Return the table that `Project.characteristic` describes, with `attrs["notes"]`."""
    if distribution not in get_args(Distribution):
        raise unknown("distribution", distribution, get_args(Distribution))
    shape = cast(Distribution, distribution)
    parts, notes, asked = {}, source.notes, target
    names = [table] if table else _tables_with(source, target, may_lack=bool(champion))
    if (
        source.files
        and not table
        and (others := [name for name in source.plain if name not in names])
    ):
        notes.append(f"Left out, for want of a column {target!r}: {listed(others)}.")
    if names:
        rows = source.stacked(names)
        target = find_column(target, schema.own_columns(rows))
        by = list(dict.fromkeys(find_column(name, schema.own_columns(rows)) for name in by))
        if taken := set(by) & {*COLUMNS, "basis"}:
            raise BadInput(f"The result has its own column {min(taken)!r}. Rename yours.")
        if not is_numeric(rows[target]) or rows[target].dtype.kind == "M":
            raise BadInput(
                f"Column {target!r} holds text or dates, and characteristic values need numbers."
            )
        holes = _holes(rows, group, notes)
        if target == "predicted" and set(rows) >= _OF_A_PREDICTION:
            measured = numbers(rows, column_of("ucs_mpa", rows) or "").to_numpy()
            parts["inferred"], remarks = inferred_values(rows, measured, by, holes, shape)
            remarks.append("The predictions' intervals are taken to be 90% ones.")
        else:
            parts["measured"], remarks = measured_values(rows, target, by, holes, shape)
        notes += remarks
        notes += _pooled_sites(rows[rows[target].notna()], by)
        if "direction" in rows and "direction" not in by and meaning(target).quantity == "is50_mpa":
            notes.append("All directions are taken together. Add `direction` to --by to part them.")
    if champion:
        parts["inferred"], remarks = _inferred(source, champion, target, by, shape)
        notes += remarks

    found = pd.concat(
        [part.assign(basis=basis) if champion else part for basis, part in parts.items()],
        ignore_index=True,
    )
    if found["cautious_mean"].isna().all() and (found["n"] > 1).any():
        raise BadInput(
            f"{target} has a value of zero or less, which a lognormal distribution cannot. "
            "Correct it, or use `--distribution normal`."
        )
    if found.empty:
        raise BadInput(f"No row has a value of {target!r}.")
    if units := differing_units(target, asked):
        found[_IN_THE_UNIT] = convert(found[_IN_THE_UNIT], *units)
        notes.append(f"The values of {target} are converted to {units[1]}.")
    if (found["n"] == 1).any():
        notes.append("A single test shows no scatter, and so gives no characteristic value.")
    if (found["fractile_5"] < 0).any():
        notes.append("A value below zero shows that the results are too scattered to be normal.")
    found.attrs = {"notes": [*notes, GUIDANCE], "refused": source.refused}
    return found


def _tables_with(source: Source, target: str, may_lack: bool) -> list[str]:
    """The table that has a column, or all the plain files that have it."""
    built_in = [name for name in _BUILT_IN if source.has(name)]
    # A core's Is50 is only the median of the point loads near it.
    if meaning(target).quantity == "is50_mpa" and "point_loads" in built_in:
        built_in = ["point_loads"]
    columns = {name: schema.own_columns(source.read(name)) for name in [*built_in, *source.plain]}
    having = [name for name, headings in columns.items() if matching_headings(headings, [target])]
    plain = [name for name in having if name in source.plain]
    choices = having[:1] if having and having[0] in built_in else []
    if len(choices + plain) > 1 and (choices or not source.files):
        raise BadInput(
            f"Several tables have {target!r}: {listed(choices + plain)}. Name one with --table."
        )
    if not having and not may_lack:
        raise unknown(
            "column",
            target,
            dict.fromkeys(column for headings in columns.values() for column in headings),
        )
    return choices or plain


def _pooled_sites(rows: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """Say so if the tests are of several sites, which one store may well hold."""
    column = column_of("site", rows)
    if not column or column in by or len(sites := set(texts(rows, column)) - {""}) < 2:
        return []
    return [
        f"The tests of {len(sites):,} sites are taken together: {listed(sorted(sites), 5)}. "
        f"Add `{column}` to --by to part them."
    ]


def _holes(rows: pd.DataFrame, group: str | None, notes: list[str]) -> pd.Series:
    if group:
        is_none = group.casefold() == "none" and group not in rows
        return holes_of(rows, [] if is_none else [find_column(group, rows.columns)])
    holes = holes_of(rows)
    if (holes < 0).all():
        notes.append("No column names holes, so the tests count as independent. See --group.")
    elif holes.duplicated().any():
        notes.append("Tests of one hole are not independent, and the values allow for that.")
    return holes


def _inferred(
    source: Source, champion: Champion, target: str, by: Sequence[str], shape: Distribution
) -> tuple[pd.DataFrame, list[str]]:
    """The values of a study's predictions at the point loads, in the unit of `target`."""
    if not matching_headings([champion.target], [target]):
        raise BadInput(f"Study {champion.study!r} predicts {champion.target!r}, not {target!r}.")
    profile = predict_profile(champion, source.built_in)
    if "upper" not in profile:
        raise BadInput(f"Study {champion.study!r} predicts classes, which have no such values.")
    for name in ("predicted", "upper"):
        as_target = profile[[name]].set_axis([champion.target], axis=1)
        profile[name] = align_columns(as_target, [target], champion.study)[target]
    # Every point load may have a gap in a column that the cores have.
    profile = profile.assign(
        **{name: "" for name in by if name in schema.COLUMNS["point_loads"] and name not in profile}
    )
    profile = align_columns(profile, by, "point_loads", required=False)
    by = [find_column(name, profile.columns) for name in by]
    measured = numbers(profile, champion.target).to_numpy()
    return inferred_values(profile, measured, by, holes_of(profile), shape)
