"""A study's predictions at every point load or core of a ground investigation."""

from dataclasses import replace

import pandas as pd

from rockcore.columns.catalogue import meaning
from rockcore.columns.censoring import censoring_of, limit_columns
from rockcore.columns.matching import align_columns, matching_names
from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.common.frames import numbers, texts
from rockcore.drilling.tables import place_columns
from rockcore.ground.tables import DIAMETRAL, INVALID, NO_IS50, cores_beside, is_invalid, reads_low
from rockcore.study.champion import Champion, beside
from rockcore.tables.built_in import BuiltIn

_SHOWN = ["rock_type", "stratum", "direction", "is50_mpa"]


def predict_profile(
    champion: Champion, tables: BuiltIn, table: str = "point_loads", confidence: float = 0.9
) -> pd.DataFrame:
    """Return each test's place, rock, Is50 and any measured target, beside its prediction."""
    rows = as_inputs(champion, tables, table)
    shown = [
        *place_columns(table, rows),
        *_SHOWN,
        *limit_columns(rows, "is50_mpa"),
        champion.target,
    ]
    quantities = {meaning(name).quantity for name in champion.inputs}
    if table == "point_loads" and "is50_mpa" in quantities:
        assessed = _without_gap_limit(champion).assess_table(_at_limits(champion, rows), confidence)
        caveat = is_invalid(rows).map({True: INVALID, False: ""}).astype("str")
        if "direction" not in quantities:
            caveat = caveat.mask((caveat == "") & reads_low(texts(rows, "direction")), DIAMETRAL)
        has_limit = censoring_of(rows, "is50_mpa").side != 0
        caveat = caveat.mask(numbers(rows, "is50_mpa").isna() & ~has_limit, NO_IS50)
        caveat = caveat.mask((caveat == "") & has_limit, "predicted at the limit of Is50")
        assessed["in_domain"] &= caveat == ""
        assessed["note"] = (caveat + "; " + assessed["note"]).str.strip("; ")
    else:
        assessed = champion.assess_table(rows, confidence)
    return beside(rows.filter(list(dict.fromkeys(shown))), assessed)


def as_inputs(champion: Champion, tables: BuiltIn, table: str) -> pd.DataFrame:
    """Return a built-in table with its columns also under a study's own column names and units.

    Point loads gain the measured target of the cores beside them.
    """
    rows = tables.read(table)
    if rows.empty:
        raise BadInput(
            f"There is no row of table {table!r}. `rockcore inspect` shows what files hold."
        )
    if table == "point_loads":
        rows["is50_mpa"] = is50 = numbers(rows, "is50_mpa")
        direction = texts(rows, "direction")
        for name in ("axial", "diametral"):
            rows[f"is50_{name}_mpa"] = is50.where(direction == name)
        of_cores = matching_names(schema.COLUMNS["cores"], [champion.target])
        core_column = of_cores.get(champion.target)
        if core_column and core_column not in rows:
            rows[core_column] = cores_beside(
                rows, tables.read("cores"), tables.ground.strata, core_column
            )
    aligned = align_columns(rows, [*champion.inputs, champion.target], table, required=False)
    if aligned.filter(champion.inputs).isna().all(axis=None):
        raise BadInput(
            f"Table {table!r} has no input of study {champion.study!r}, which reads "
            f"{listed(champion.inputs)}."
        )
    return rows.join(aligned[aligned.columns.difference(rows.columns)])


def _at_limits(champion: Champion, point_loads: pd.DataFrame) -> pd.DataFrame:
    """Put the limit in place of a result such as `<0.1`, so that the weakest beds show too."""
    is50 = point_loads["is50_mpa"].fillna(pd.Series(censoring_of(point_loads, "is50_mpa").limit))
    aligned = align_columns(is50.to_frame(), champion.inputs, "point_loads", required=False)
    return point_loads.assign(**aligned)


def _without_gap_limit(champion: Champion) -> Champion:
    """Point loads lack most lab results. The interval allows for that, so it is no fault."""
    domain = replace(champion.model.domain, most_gaps=None)
    return replace(champion, model=replace(champion.model, domain=domain))
