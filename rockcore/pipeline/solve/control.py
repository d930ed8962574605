"""The control that a user means, in a file and in each study, whatever its spelling and unit."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rockcore.columns.catalogue import meaning, meanings_by_name
from rockcore.columns.derived import source_columns
from rockcore.columns.matching import find_column, matching_names
from rockcore.columns.units import factor, split_unit
from rockcore.common.errors import BadInput, Unknown, unknown
from rockcore.common.formatting import listed
from rockcore.study.champion import Champion

_MANY_THINGS = ("", "charge_item")  # two columns of such a quantity need not be the same


class Control(NamedTuple):
    """A control's name in the user's rows, the unit of the answers, and its name in each study.

    A study has "" if it does not read the control, and may have a column that was constant.
    """

    name: str
    unit: str | None
    in_study: dict[str, str]

    def factor_to(self, study: str) -> float:
        """Return what an answer is multiplied by, to be in a study's unit."""
        theirs = split_unit(self.in_study[study])[1]
        return factor(self.unit, theirs) if self.unit and theirs else 1.0


def find_control(vary: str, columns: Sequence[str], champions: Sequence[Champion]) -> Control:
    """Find the control among a file's `columns`, which may lack it, and the studies' inputs."""
    in_file = _named([vary], columns)
    names = [vary, *filter(None, [in_file])]
    known = {each.study: [*each.inputs, *each.model.constants] for each in champions}
    found = {study: _named(names, own) for study, own in known.items()}
    # What one study calls `W`, its other columns may show to be the `MIC` of another.
    meant = {each.study: meanings_by_name([each.target, *known[each.study]]) for each in champions}
    quantities = [meant[study][name].quantity for study, name in found.items() if name]
    quantity = next(filter(None, [*quantities, *(meaning(name).quantity for name in names)]), "")
    for study, own in known.items():
        alike = [name for name in own if meant[study][name].quantity == quantity]
        if not found[study] and quantity not in _MANY_THINGS and len(alike) == 1:
            found[study] = alike[0]
    for champion in champions:
        _check(champion, found[champion.study], names)
    if not (spellings := [name for name in found.values() if name]):
        inputs = [name for champion in champions for name in champion.numeric_inputs]
        raise unknown(f"input of {listed(known)} named", vary, inputs)
    in_file = in_file or next(iter(matching_names(columns, spellings, True).values()), "")
    unit = next(filter(None, (split_unit(name)[1] for name in (in_file, vary, *spellings))), None)
    control = Control(in_file or spellings[0], unit, found)
    for study in found:
        try:
            control.factor_to(study)
        except BadInput as error:
            raise BadInput(
                f"Study {study!r} has the control as {found[study]!r}. {error}"
            ) from None
    return control


def _named(names: Sequence[str], columns: Sequence[str]) -> str:
    """Return the column that the first fitting name means, or ""."""
    for name in names:
        with suppress(Unknown):
            return find_column(name, columns)
    return ""


def _check(champion: Champion, found: str, names: Sequence[str]) -> None:
    if found in champion.model.features.inputs.levels:
        raise BadInput(f"{found!r} is text in study {champion.study!r}. Only a number can vary.")
    if not found and (derived := _named(names, list(champion.derived))):
        parts = listed(source_columns([derived], champion.derived))
        raise BadInput(
            f"Study {champion.study!r} works {derived!r} out from {parts}. Vary one of those."
        )
