"""A study's terms: its inputs, units, group and order. They are chosen once, when it starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from rockcore.columns.catalogue import Meaning, meaning, meanings
from rockcore.columns.derived import ingredients, source_columns, with_exact_names
from rockcore.columns.headings import is_limit_column
from rockcore.columns.matching import find_column, find_columns
from rockcore.columns.quantities import Kind, Stage
from rockcore.columns.roles import INGREDIENT, reasons_left_out, same_test_by_values, why_it_leaks
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import is_numeric
from rockcore.drilling import columns as made
from rockcore.drilling.indices import DrillIndices, fit_columns
from rockcore.drilling.stretches import STRETCH
from rockcore.drilling.tables import dataset_columns
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles, Snapshot
from rockcore.study.terms.groups import IDENTICAL, Grouping, default_grouping, find_places
from rockcore.study.terms.unnamed_sites import find_unnamed_site

MOST_INPUTS = 500
LATER = "came after the study started"
# Fewer values than both of these teach a model nothing, and would be asked of every prediction.
_LEAST_FILLED_SHARE, _LEAST_FILLED_ROWS = 0.1, 10
# A model of these tables must work on a new round's logs, which come with no record.
_OF_LOGS = ("samples", *schema.DATASETS)
_UNNAMED_SITE = (
    "{} is taken to name sites, and is no input: holding its values out changes the score much. "
    "If it is a class that new rows will share, name it in --inputs, or choose the --group."
)


@dataclass(frozen=True)
class Terms:
    """What a retrain takes over from the run before it.

    Attributes
    ----------
    roles
        That run's. Its headings carry the units.
    numeric
        Which of its target and inputs held numbers.
    """

    roles: Roles
    numeric: list[str]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Terms":
        """Read the terms from a run's snapshot, whichever release stored it."""
        roles = snapshot.roles
        used = [roles.target, *roles.inputs]
        return cls(roles, [name for name in used if is_numeric(snapshot.rows[name])])

    @property
    def headings(self) -> list[str]:
        """The table's columns as the study knows them, the target's first."""
        roles = self.roles
        known = [roles.target, *roles.inputs, *roles.left]
        return [name for name in known if name not in roles.derived]

    def conform(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The table with every input present, and holding numbers or text as it did; and notes."""
        roles, changed, notes = self.roles, {}, []
        for name in source_columns([roles.target, *roles.inputs], roles.derived):
            was_numeric = name in self.numeric or name not in (roles.target, *roles.inputs)
            if name not in table:
                if name in self.headings and name != roles.target:
                    changed[name] = pd.Series(
                        index=table.index, dtype=float if was_numeric else "str"
                    )
                    notes.append(f"No row has the input {name} any longer.")
            elif was_numeric and not is_numeric(table[name]):
                changed[name] = pd.to_numeric(table[name], errors="coerce").astype(float)
                words = table[name][changed[name].isna()].dropna()
                notes.append(
                    f"{name} holds numbers in this study, so {len(words):,} words in it are taken "
                    f"as gaps: {listed(map(repr, words.unique()), 5)}."
                )
            elif not was_numeric and is_numeric(table[name]):
                changed[name] = table[name].astype("str").str.removesuffix(".0")
        return table.assign(**changed), notes

    def roles_for(self, rows: pd.DataFrame, study: Study) -> Roles:
        """The same roles for newer rows. Columns that came since are left out."""
        roles = self.roles
        known = {name for name in (*self.headings, *roles.derived) if roles.left.get(name) != LATER}
        columns = [name for name in schema.own_columns(rows) if not is_limit_column(name)]
        later = [name for name in columns if name not in known]
        places = roles.places
        # Every built-in table has these columns, though they may have been empty until now.
        if roles.grouping is None or study.table in schema.BUILT_IN:
            usable = columns if study.table in schema.BUILT_IN else known.intersection(columns)
            found = meanings(rows[[name for name in columns if name in usable]])
            found.pop(roles.target)
            places = find_places(rows, found) | places
        notes = []
        if later and study.table not in schema.BUILT_IN:
            notes.append(
                "Columns that came after the study are not used until `train` runs again: "
                f"{listed(later)}."
            )
        return replace(
            roles,
            left=roles.left | dict.fromkeys(later, LATER),
            grouping=roles.grouping or _released_grouping(roles, study),
            places=places,
            index_needs=[name for name in roles.index_needs if name in rows],
            notes=notes,
        )


def _released_grouping(roles: Roles, study: Study) -> Grouping:
    """The rule of a run by release 0.2.0, which stored only its description."""
    if roles.grouped_by in (IDENTICAL, STRETCH):
        return Grouping("identical" if roles.grouped_by == IDENTICAL else "stretches")
    is_default = roles.table in schema.BUILT_IN and not study.group
    return Grouping("holes" if is_default else "column", roles.grouped_by)


def choose_roles(rows: pd.DataFrame, study: Study, target: str) -> Roles:
    """The part of each column in a new study. A default `order` is left to be chosen.

    Parameters
    ----------
    rows
        The study's rows, with their derived columns.
    study
        What the user asked for.
    target
        The target's heading.
    """
    columns = [name for name in schema.own_columns(rows) if not is_limit_column(name)]
    declared = {
        find_column(name, columns): declaration for name, declaration in study.meanings.items()
    }
    found = meanings(rows[columns], declared)
    derived = with_exact_names(
        study.columns, [name for name in columns if name not in study.columns]
    )
    places = find_places(rows, {name: column for name, column in found.items() if name != target})
    if order := _named(study.order, columns):
        if order == target:
            raise BadInput(f"The target {target!r} cannot order the rows.")
        places["order"] = order

    unknown = [name for name in columns if name not in declared and _is_unknown(name, found[name])]
    left = _left_out(rows, study, found, target, derived, unknown)
    inputs = [name for name in columns if name != target and name not in left]
    if group := _named(study.group, columns):
        grouping = Grouping("column", group)
    elif study.group:
        grouping = Grouping("identical")
    else:
        grouping = default_grouping(rows, found, places, inputs, target, study.likely_groups)
    if not study.inputs:
        taken = {order: "the order"} | dict.fromkeys(
            [grouping.column, *grouping.joined], "the group"
        )
        left |= {name: why for name, why in taken.items() if name in columns and name != target}
        inputs = [name for name in inputs if name not in left]
    if not 0 < len(inputs) <= MOST_INPUTS:
        reasons = "; ".join(f"{name} ({why})" for name, why in list(left.items())[:20])
        raise BadInput(
            f"A study takes 1 to {MOST_INPUTS} inputs, and there are {len(inputs)}. Choose them "
            f"with --inputs. Left out: {reasons or 'nothing'}."
        )
    roles = Roles(
        study.table, target, inputs, left, grouping.description, order,
        grouping=grouping, places=places, derived=derived,
    )  # fmt: skip
    if not (study.group or study.table in _OF_LOGS):
        asked = [target, order, *derived, *(inputs if study.inputs else ())]
        judged = [name for name in unknown if name not in asked and not found[name].unit]
        if site := find_unnamed_site(rows, roles, judged):
            # Choosing again gives the very terms that a heading such as `Mine` would.
            told = study.model_copy(update={"meanings": study.meanings | {site: "site"}})
            roles = choose_roles(rows, told, target)
            return replace(roles, notes=[_UNNAMED_SITE.format(site), *roles.notes])
    if study.table in schema.BUILT_IN and not (study.inputs or study.logs_only):
        return replace(roles, index_needs=_index_needs(rows, roles))
    return roles


def _is_unknown(heading: str, found: Meaning) -> bool:
    """Whether a column's heading says nothing, and its values show no id or date."""
    by_heading = meaning(heading)
    is_silent = by_heading == Meaning(unit=by_heading.unit) and not found.quantity
    return is_silent and found.kind not in (Kind.ID, Kind.DATE)


def _named(option: str, columns: list[str]) -> str:
    """The column that an option names. Empty if it names none, or says `none`."""
    if not option or (option.casefold() == "none" and option not in columns):
        return ""
    return find_column(option, columns)


def _left_out(
    rows: pd.DataFrame,
    study: Study,
    found: Mapping[str, Meaning],
    target: str,
    derived: Mapping[str, str],
    unknown: list[str],
) -> dict[str, str]:
    """Why each column that is no input is not."""
    others = [name for name in found if name != target]
    if study.inputs or study.logs_only:
        wanted = find_columns(study.inputs or dataset_columns(study.table), found)
        for name in wanted:
            if target in ingredients([name], derived):
                source = "" if name == target else f" {name!r} is worked out from it."
                raise BadInput(f"The target {target!r} cannot be an input as well.{source}")
        left = {name: "not asked for" for name in others if name not in wanted}
    else:
        left = same_test_by_values(rows, found, target, unknown) | reasons_left_out(found, target)
        if study.table in _OF_LOGS:
            left = _not_in_new_logs(study.table, found, target) | left
        left |= _leaks_through_formulas(found, target, derived)
    left |= dict.fromkeys(find_columns(study.ignore, found), "ignored")
    for name in (column for column in others if column not in left):
        column, filled = rows[name], rows[name].count()
        if column.nunique() < 2 and (filled in (0, len(rows)) or is_numeric(column)):
            left[name] = "constant" if filled else "empty"
        elif not study.inputs and filled < min(_LEAST_FILLED_SHARE * len(rows), _LEAST_FILLED_ROWS):
            left[name] = "nearly empty"
    left.pop(target, None)
    return left


def _not_in_new_logs(table: str, found: Mapping[str, Meaning], target: str) -> dict[str, str]:
    """The columns that a table of logs has only by its join to the records."""
    # A log's own unknown channels are in `samples`, and marked as channels in the datasets.
    from_logs = (Stage.LOGS, Stage.UNKNOWN) if table == "samples" else (Stage.LOGS,)
    return {
        name: "from the records, which new logs come without"
        for name, column in found.items()
        if column.known not in from_logs and name not in (target, "length_m")
    }


def _leaks_through_formulas(
    found: Mapping[str, Meaning], target: str, derived: Mapping[str, str]
) -> dict[str, str]:
    """A derived target's ingredients and what leaks them, and what is derived from any leak."""
    parts = [name for name in ingredients([target], derived) if name in found]
    leaks = dict.fromkeys(parts, INGREDIENT)
    for name in (column for column in found if column not in parts):
        if why := next(filter(None, (why_it_leaks(name, part, found) for part in parts)), ""):
            leaks[name] = why
    for name in (column for column in derived if column not in leaks):
        if leaked := [part for part in ingredients([name], derived) if part in leaks]:
            leaks[name] = f"worked out from {leaked[0]}"
    return {
        name: why for name, why in leaks.items() if name in (*parts, *derived) or len(parts) > 1
    }


def _index_needs(rows: pd.DataFrame, roles: Roles) -> list[str]:
    """Indices are made only from channels that are inputs themselves, so they bring in no leak."""
    barred = [roles.target, *(name for name, why in roles.left.items() if why == "ignored")]
    barred += [
        name
        for name, why in roles.left.items()
        if name.startswith(made.KNOWN_CHANNELS) and why != "constant"
    ]
    barred += [
        variance
        for channel, variance in made.VARIANCES.items()
        if not {channel, f"{channel}_mean"} & set(roles.inputs)
    ]
    allowed = rows.drop(columns=barred, errors="ignore")
    return fit_columns(allowed) if DrillIndices.fit(allowed) else []
