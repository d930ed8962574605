"""The part of a page that gives characteristic values."""

import pandas as pd

from rockcore.columns.catalogue import column_of, meaning
from rockcore.common.frames import numbers
from rockcore.ground.design_values import (
    GUIDANCE,
    TAIL_NOTES,
    holes_of,
    inferred_values,
    measured_values,
)
from rockcore.report.blocks import Section, Table, in_unit

_STRENGTHS = ("ucs_mpa", "is50_mpa", "tensile_strength_mpa")


def design_section(
    target: str, tests: pd.DataFrame, profile: pd.DataFrame | None = None, confidence: float = 0.9
) -> Section:
    """Return the characteristic values of a strength by rock type and by stratum.

    `tests` has measured values. `profile` has predictions at point loads, with intervals of that
    `confidence`, and its values are given apart. If `target` is no strength, the section is empty.
    """
    tables: list[Table] = []
    if meaning(target).quantity not in _STRENGTHS:
        return Section("Design values", [])
    for rows, basis in ((tests, "Measured"), (profile, "Inferred")):
        if rows is None or rows.empty or (basis == "Measured" and target not in rows):
            continue
        holes = holes_of(rows)
        names = filter(None, (column_of(quantity, rows) for quantity in ("rock_type", "stratum")))
        for by in [[name] for name in names] or [[]]:
            if basis == "Measured":
                values, notes = measured_values(rows, target, by, holes, "lognormal", "low")
            else:
                measured = numbers(rows, target).to_numpy()
                values, notes = inferred_values(
                    rows, measured, by, holes, "lognormal", "low", confidence
                )
            titles = {
                "mean": "mean",
                "cautious_mean": "cautious mean",
                "fractile_5": "5% fractile",
            }
            values = values.rename(
                columns={old: in_unit(new, target) for old, new in titles.items()}
            )
            title = f"{basis}, by {by[0].replace('_', ' ')}" if by else basis
            how = " ".join(["Lognormal, allowing for tests of one hole.", *notes])
            tables.append(Table(title, how, values.rename(columns={"cov": "CoV"})))
    return Section("Design values", [*tables], [GUIDANCE, TAIL_NOTES["low"]])
