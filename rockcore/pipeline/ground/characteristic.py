"""Characteristic values of some files or of the store."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import cast, get_args

import pandas as pd

from rockcore.columns.catalogue import column_of, meaning
from rockcore.columns.matching import (
    align_columns,
    find_column,
    find_columns,
    matching_names,
    tables_with,
    the_table_with,
)
from rockcore.columns.names import differing_units
from rockcore.columns.slips import find_slips
from rockcore.columns.units import convert
from rockcore.common import schema
from rockcore.common.errors import BadInput, unknown
from rockcore.common.formatting import listed
from rockcore.common.frames import is_numeric, numbers, texts
from rockcore.common.wording import Option, Sentence
from rockcore.ground.characteristic import COLUMNS, Distribution, Tail
from rockcore.ground.design_values import (
    GUIDANCE,
    TAIL_NOTES,
    holes_of,
    inferred_values,
    measured_values,
    unsafe_tail,
)
from rockcore.pipeline.ground.held_rows import HeldRows
from rockcore.pipeline.ground.profile import predict_profile
from rockcore.pipeline.ground.sources import Source
from rockcore.study.champion import Champion
from rockcore.study.slipped_rows import describe_by_lines

_BUILT_IN = ("cores", "point_loads", "core_runs")
_IN_THE_UNIT = ["mean", "cautious_mean", "fractile_5"]
_OF_A_PREDICTION = {"predicted", "upper", "in_domain"}

# The table of values for a tail, and notes on it.
_Values = Callable[[Tail], tuple[pd.DataFrame, list[str]]]


def characteristic_table(
    source: Source,
    target: str,
    by: Sequence[str] = (),
    distribution: str = "lognormal",
    *,
    table: str | None = None,
    group: str | None = None,
    champion: Champion | None = None,
    tail: str | None = None,
    trust: Sequence[str] = (),
) -> pd.DataFrame:
    """Return the table that `Project.characteristic` describes, with `attrs["notes"]`."""
    if distribution not in get_args(Distribution):
        raise unknown("distribution", distribution, get_args(Distribution))
    if tail and tail not in get_args(Tail):
        raise unknown("tail", tail, get_args(Tail))
    shape, held = cast(Distribution, distribution), HeldRows(source)
    bases: dict[str, _Values] = {}
    notes, asked, quantity = list(source.notes), target, target
    if names := [table] if table else _tables_for(source, target, bool(champion), notes):
        rows = source.stacked(names)
        quantity = target = find_column(target, schema.own_columns(rows))
        by = list(dict.fromkeys(find_column(name, schema.own_columns(rows)) for name in by))
        _check_columns(rows, target, by)
        rows = rows[~held.among(rows, names[0], target)]
        holes = _holes(rows, group, notes)
        if target == "predicted" and set(rows) >= _OF_A_PREDICTION:  # a file that `predict` wrote
            measured = numbers(rows, column_of("ucs_mpa", rows) or "").to_numpy()
            bases["inferred"] = partial(inferred_values, rows, measured, by, holes, shape)
            notes.append("The predictions' intervals are taken to be 90% ones.")
            quantity = _profiled(rows) or target
        else:
            if names[0] not in schema.OF_LOGS:  # whose statistics may well lie decades apart
                _refuse_slips(rows, target, by, trust)
            bases["measured"] = partial(measured_values, rows, target, by, holes, shape)
        notes += _on_pooling(rows[rows[target].notna()], target, by)
    if champion:
        bases["inferred"] = _inferred(source, champion, target, by, shape, held)

    tails, parts = _tails(quantity, cast(Tail | None, tail), notes), []
    for (basis, values), side in product(bases.items(), tails):
        part, remarks = values(side)
        labels = ({"basis": basis} if champion else {}) | ({"tail": side} if tails[1:] else {})
        parts.append(part.assign(**labels))
        notes += remarks
    found = pd.concat(parts, ignore_index=True)
    # Results that give a mean and no cautious one are either single or not lognormal.
    if found["cautious_mean"].isna().all() and (found["mean"].notna() & (found["n"] > 1)).any():
        raise BadInput(
            f"{target} has a value of zero or less, which a lognormal distribution cannot.",
            Sentence("Correct it, or use `{}`.", Option("distribution", "normal")),
        )
    if found.empty:
        raise BadInput(" ".join([f"No row has a value of {target!r}.", *held.notes]))
    if units := differing_units(target, asked):
        found[_IN_THE_UNIT] = convert(found[_IN_THE_UNIT], *units)
        notes.append(f"The values of {target} are converted to {units[1]}.")
    if (found[_IN_THE_UNIT[1:]].min(axis=1) < 0).any():
        notes.append("A value below zero shows that the results are too scattered to be normal.")
    notes = [*held.notes, *notes, *(TAIL_NOTES[side] for side in tails), GUIDANCE]
    found.attrs = {"notes": list(dict.fromkeys(notes)), "refused": source.refused}
    return found


def _check_columns(rows: pd.DataFrame, target: str, by: Sequence[str]) -> None:
    if taken := set(by) & {*COLUMNS, "basis", "tail"}:
        raise BadInput(f"The result has its own column {min(taken)!r}. Rename yours.")
    if not is_numeric(rows[target]) or rows[target].dtype.kind == "M":
        raise BadInput(
            f"Column {target!r} holds text or dates, and characteristic values need numbers."
        )


def _refuse_slips(rows: pd.DataFrame, target: str, by: Sequence[str], trust: Sequence[str]) -> None:
    """Raise BadInput if a value would rest on results in two units, or from a swapped column."""
    columns = schema.own_columns(rows)
    vouched = find_columns(trust, columns)
    if target in vouched:
        return
    for slip in find_slips(rows[[name for name in columns if name not in vouched]], [target]):
        # Clay and granite may lie a thousandfold apart, which is no matter where `by` parts them.
        parts = rows.groupby(list(by), dropna=False).ngroup() if by else pd.Series(0, rows.index)
        if parts[slip.rows].isin(parts[slip.others]).any():
            raise BadInput(
                f"{describe_by_lines(slip, rows)}. Correct or remove those rows.",
                Sentence("If they are right, say so with {}.", Option("trust", [*trust, target])),
            )


def _tails(column: str, asked: Tail | None, notes: list[str]) -> list[Tail]:
    """The tail that was asked for, or else the unsafe one, or else both."""
    if asked:
        return [asked]
    if tail := unsafe_tail(column):
        notes.append(f"These are {tail} estimates of {column}. `--tail` chooses the other side.")
        return [tail]
    notes.append(
        f"It is not known whether a low or a high {column} is unsafe, so both tails are given. "
        "Choose one with `--tail low` or `--tail high`."
    )
    return list(get_args(Tail))


def _profiled(predictions: pd.DataFrame) -> str | None:
    """What a profile of point loads predicts: the measured column that stands before the rest."""
    before = list(predictions.loc[:, :"predicted"])[:-1]
    is_of_strength = before[:1] and meaning(before[-1]).quantity == "ucs_mpa"
    return before[-1] if is_of_strength and {"depth_m", "is50_mpa"} <= set(before) else None


def _tables_for(source: Source, target: str, may_lack: bool, notes: list[str]) -> list[str]:
    """The table that has a column, or all the plain files that have it."""
    built_in = [name for name in _BUILT_IN if source.has(name)]
    # A core's Is50 is only the median of the point loads near it.
    if meaning(target).quantity == "is50_mpa" and "point_loads" in built_in:
        built_in = ["point_loads"]
    columns = {name: schema.own_columns(source.read(name)) for name in [*built_in, *source.plain]}
    having = tables_with(target, columns)
    in_built_in = [name for name in having if name in built_in]
    if source.files and (others := [name for name in source.plain if name not in having]):
        notes.append(f"Left out, for want of a column {target!r}: {listed(others)}.")
    if (source.files and having and not in_built_in) or (may_lack and not having):
        return having
    # The built-in tables share their tests, so only the first that has the column counts.
    for name in in_built_in[1:]:
        del columns[name]
    return [the_table_with(target, columns)]


def _on_pooling(rows: pd.DataFrame, target: str, by: Sequence[str]) -> Iterator[str]:
    """Yield notes if tests of several sites, or point loads of any direction, are not parted."""
    column = column_of("site", rows)
    if column and column not in by and len(sites := set(texts(rows, column)) - {""}) > 1:
        yield (
            f"The tests of {len(sites):,} sites are taken together: {listed(sorted(sites), 5)}. "
            f"Add `{column}` to --by to part them."
        )
    if "direction" in rows and "direction" not in by and meaning(target).quantity == "is50_mpa":
        yield "All directions are taken together. Add `direction` to --by to part them."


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
    source: Source,
    champion: Champion,
    target: str,
    by: Sequence[str],
    shape: Distribution,
    held: HeldRows,
) -> _Values:
    """The values of a study's predictions at the point loads, in the unit of `target`."""
    if not matching_names([champion.target], [target]):
        raise BadInput(f"Study {champion.study!r} predicts {champion.target!r}, not {target!r}.")
    profile = predict_profile(champion, source.built_in)
    if champion.classes:
        raise BadInput(f"Study {champion.study!r} predicts classes, which have no such values.")
    loads, cores = (source.built_in.read(name) for name in ("point_loads", "cores"))
    profile = profile[~held.among(loads, "point_loads", "is50_mpa")]
    for name in ("predicted", "upper"):
        as_target = profile[[name]].set_axis([champion.target], axis=1)
        profile[name] = align_columns(as_target, [target], champion.study)[target]
    # Every point load may have a gap in a column that the cores have.
    profile = profile.assign(
        **{name: "" for name in by if name in schema.COLUMNS["point_loads"] and name not in profile}
    )
    profile = align_columns(profile, by, "point_loads", required=False)
    by = list(dict.fromkeys(find_column(name, profile.columns) for name in by))
    measured = numbers(profile, champion.target)
    if core_column := matching_names(cores.columns, [target]).get(target):
        # A held core is no check of the model.
        held_cores = cores[held.among(cores, "cores", core_column)]
        measured = measured.mask(texts(profile, "hole").isin(texts(held_cores, "hole")))
    return partial(inferred_values, profile, measured.to_numpy(), by, holes_of(profile), shape)
