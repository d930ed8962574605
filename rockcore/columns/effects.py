"""The effects of one column on another that are physically sure, and the columns a crew chooses."""

from collections.abc import Iterable, Mapping

from rockcore.columns.catalogue import meanings_by_name
from rockcore.columns.quantities import QUANTITIES, Quantity

RAISES, LOWERS = 1, -1


def known_effects(
    target: str, inputs: Iterable[str], declared: Mapping[str, str] | None = None
) -> dict[str, int]:
    """Whether each input `RAISES` or `LOWERS` a target, where the catalogue knows.

    `declared` has what the user says that a column is, as for `meanings`.

    Examples
    --------
    >>> known_effects("PPV (mm/s)", ["MIC (kg)", "Distance (m)", "Total charge (kg)"])
    {'MIC (kg)': 1, 'Distance (m)': -1}
    """
    found = meanings_by_name([target, *inputs], declared)
    entry = QUANTITIES.get(found.pop(target).quantity, Quantity())
    signs = dict.fromkeys(entry.rises_with, RAISES) | dict.fromkeys(entry.falls_with, LOWERS)
    present = {column.quantity for column in found.values()}
    if "charge_per_delay_kg" in signs.keys() - present:  # the other charges then stand in for it
        signs |= dict.fromkeys(("explosives_kg", "charge_per_hole_kg"), RAISES)
    return {name: signs[each.quantity] for name, each in found.items() if each.quantity in signs}


def controls(names: Iterable[str], declared: Mapping[str, str] | None = None) -> list[str]:
    """The columns that a crew chooses, among a study's inputs and target.

    Examples
    --------
    >>> controls(["PPV", "Q (kg)", "R (m)"])
    ['Q (kg)']
    """
    return [
        name
        for name, column in meanings_by_name(names, declared).items()
        if QUANTITIES.get(column.quantity, Quantity()).is_control
    ]
