"""A study's terms: its inputs, groups, order and classes. They are chosen when it starts."""

from dataclasses import dataclass, replace

import pandas as pd

from rockcore.columns.catalogue import Meaning, meaning, meanings, meanings_by_name
from rockcore.columns.derived import source_columns, with_exact_names
from rockcore.columns.matching import find_column
from rockcore.columns.names import is_limit_column
from rockcore.columns.quantities import DISTANCES, SHAKING, Kind
from rockcore.common import advice, schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import is_numeric
from rockcore.common.schema import FOLDS
from rockcore.common.wording import Option, Sentence
from rockcore.drilling.stretches import STRETCH
from rockcore.study.definition import Study
from rockcore.study.snapshot import Roles, Snapshot
from rockcore.study.terms.classes import settle_classes
from rockcore.study.terms.effects import check_effects
from rockcore.study.terms.groups import (
    IDENTICAL,
    GroupFacts,
    Grouping,
    default_grouping,
    find_places,
)
from rockcore.study.terms.inputs import columns_left_out, index_needs
from rockcore.study.terms.ordering import Ordering, default_order
from rockcore.study.terms.unnamed_sites import find_unnamed_site

LEAST_ROWS, MOST_ROWS = 10, 2_000_000
LEAST_UNCENSORED_ROWS = 5
MOST_INPUTS = 500
LATER = "came after the study started"
_UNNAMED_SITE = (
    "{} is taken to name sites, and is no input: holding its values out changes the score much. "
    "If it is a class that new rows will share, name it in --inputs, or choose the --group."
)


@dataclass(frozen=True)
class Terms:
    """The terms that a study started with, as a retrain takes them over from the run before it.

    Attributes
    ----------
    roles
        The part that each column played in that run. The columns' names carry their units.
    numeric
        Which of its target and inputs had numbers.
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
    def column_names(self) -> list[str]:
        """The table's columns as the study knows them, the target's first."""
        roles = self.roles
        known = [roles.target, *roles.inputs, *roles.left]
        return [name for name in known if name not in roles.derived]

    def conform(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Make a newer table fit these terms, and return it with notes on what was changed.

        An input that has gone is added empty. One that had numbers, or text, does so again.
        """
        roles, changed, notes = self.roles, {}, []
        for name in source_columns([roles.target, *roles.inputs], roles.derived):
            was_numeric = name in self.numeric or name not in (roles.target, *roles.inputs)
            if name not in table:
                if name in self.column_names and name != roles.target:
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
        known = {
            name for name in (*self.column_names, *roles.derived) if roles.left.get(name) != LATER
        }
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


def settle_terms(
    rows: pd.DataFrame, study: Study, earlier: Terms | None = None
) -> tuple[Roles, pd.Series]:
    """Settle a study's inputs, groups, order and classes, for the check, the page and the run.

    `rows` are those that `study_rows` gives. A retrain keeps the `earlier` terms. Returns the part
    that each column plays, and each row's group. Raises BadInput if the rows cannot answer.
    """
    target = find_column(study.target, schema.own_columns(rows))
    _check_target(rows, target)
    roles = earlier.roles_for(rows, study) if earlier else choose_roles(rows, study, target)
    if not earlier:
        check_effects(rows, study, roles)
    if not is_numeric(rows[target]):
        earlier_roles = earlier.roles if earlier else None
        classes, ordered, notes = settle_classes(rows, target, study, earlier_roles)
        roles = replace(roles, classes=classes, classes_ordered=ordered, notes=roles.notes + notes)
    assert roles.grouping
    labels = roles.grouping.labels(rows, roles.places, roles.inputs, target)
    if (count := labels.nunique()) < FOLDS:
        raise BadInput(
            f"Too few groups: grouping by {roles.grouped_by} gives {count}, and an honest score "
            f"needs at least {FOLDS}.",
            "" if roles.grouping.rule == "identical" else advice.OTHER_GROUP,
        )
    order = roles.order
    if not (earlier or study.order or _is_set_by_distance(rows, roles, study)):
        order = default_order(rows, roles.places, pd.factorize(labels, sort=True)[0])
    ordering = Ordering.choose(rows, order, roles.places, roles.inputs, target)
    return replace(roles, order=order, ordering=ordering), labels


def _is_set_by_distance(rows: pd.DataFrame, roles: Roles, study: Study) -> bool:
    """Whether the target is a blast's vibration, which the readings before it say little of."""
    found = meanings_by_name([roles.target, *roles.inputs], _declared(study, rows))
    has_distance = any(column.quantity in DISTANCES for column in found.values())
    return found[roles.target].quantity in SHAKING and has_distance


def _check_target(rows: pd.DataFrame, target: str) -> None:
    if not LEAST_ROWS <= len(rows) <= MOST_ROWS:
        raise BadInput(
            f"Too {'few' if len(rows) < LEAST_ROWS else 'many'} rows: {len(rows):,} have a value "
            f"of {target!r}, and a study takes {LEAST_ROWS} to {MOST_ROWS:,}."
        )
    if (measured := rows[target].count()) < LEAST_UNCENSORED_ROWS:
        raise BadInput(
            f"Only {measured} rows have a measured {target!r}, and the rest give a limit. A study "
            f"needs at least {LEAST_UNCENSORED_ROWS} measured values."
        )
    if rows[target].nunique() == 1:
        raise BadInput(
            f"The target {target!r} is constant, {rows[target][0]} in every row: "
            "there is nothing to predict."
        )


def _released_grouping(roles: Roles, study: Study) -> Grouping:
    """The rule of a run by release 0.2.0, which stored only its description."""
    if roles.grouped_by in (IDENTICAL, STRETCH):
        return Grouping("identical" if roles.grouped_by == IDENTICAL else "stretches")
    is_default = roles.table in schema.BUILT_IN and not study.group
    return Grouping("holes" if is_default else "column", roles.grouped_by)


def choose_roles(rows: pd.DataFrame, study: Study, target: str) -> Roles:
    """Choose a new study's inputs and grouping, and the order if the user named one."""
    columns = [name for name in schema.own_columns(rows) if not is_limit_column(name)]
    declared = _declared(study, rows)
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
    left = columns_left_out(rows, study, found, target, derived, unknown)
    inputs = [name for name in columns if name != target and name not in left]
    if group := _named(study.group, columns):
        grouping = Grouping("column", group)
    elif study.group:
        grouping = Grouping("identical")
    else:
        facts = GroupFacts(rows, found, places, inputs, target, study.likely_groups)
        grouping = default_grouping(facts)
    if not study.inputs:
        taken = {order: "the order"} | dict.fromkeys(
            [grouping.column, *grouping.joined], "the group"
        )
        left |= {name: why for name, why in taken.items() if name in columns and name != target}
        inputs = [name for name in inputs if name not in left]
    if not 0 < len(inputs) <= MOST_INPUTS:
        reasons = "; ".join(f"{name} ({why})" for name, why in list(left.items())[:20])
        raise BadInput(
            f"A study takes 1 to {MOST_INPUTS} inputs, and there are {len(inputs)}.",
            Sentence("Choose them with {}.", Option("inputs")),
            f"Left out: {reasons or 'nothing'}.",
        )
    roles = Roles(
        study.table, target, inputs, left, grouping.description, order,
        grouping=grouping, places=places, derived=derived,
    )  # fmt: skip
    if not (study.group or study.table in schema.OF_LOGS):
        asked = [target, order, *derived, *(inputs if study.inputs else ())]
        judged = [name for name in unknown if name not in asked and not found[name].unit]
        if site := find_unnamed_site(rows, roles, judged):
            # Choosing again gives the very terms that a column name such as `Mine` would.
            told = study.model_copy(update={"meanings": study.meanings | {site: "site"}})
            roles = choose_roles(rows, told, target)
            return replace(roles, notes=[_UNNAMED_SITE.format(site), *roles.notes])
    if study.table in schema.BUILT_IN and not (study.inputs or study.logs_only):
        return replace(roles, index_needs=index_needs(rows, roles))
    return roles


def _declared(study: Study, rows: pd.DataFrame) -> dict[str, str]:
    """The study's meanings, under the table's own column names."""
    columns = [name for name in schema.own_columns(rows) if not is_limit_column(name)]
    return {find_column(name, columns): meant for name, meant in study.meanings.items()}


def _is_unknown(column_name: str, found: Meaning) -> bool:
    """Whether a column's name says nothing, and its values show no id or date."""
    by_name = meaning(column_name)
    is_silent = by_name == Meaning(unit=by_name.unit) and not found.quantity
    return is_silent and found.kind not in (Kind.ID, Kind.DATE)


def _named(option: str, columns: list[str]) -> str:
    """The column that an option names. Empty if it names none, or says `none`."""
    if not option or (option.casefold() == "none" and option not in columns):
        return ""
    return find_column(option, columns)
