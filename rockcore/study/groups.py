"""Which rows are held out together, and the order in which the face reached them."""

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.arrays import Floats, Ints
from rockcore.columns import roles as plain_roles
from rockcore.columns.matching import find_column
from rockcore.drilling.ids import place_key
from rockcore.drilling.roles import default_groups
from rockcore.drilling.stretches import STRETCH, stretch_of_rows
from rockcore.errors import BadInput
from rockcore.learn.inputs import as_numbers
from rockcore.learn.splits import identical_rows
from rockcore.schema import FOLDS
from rockcore.study.definition import Study

IDENTICAL = "identical inputs"


def choose_groups(rows: pd.DataFrame, inputs: list[str], study: Study) -> tuple[pd.Series, str]:
    """Each row's group label, and what a group is."""
    if study.group.casefold() == "none" and study.group not in rows:
        found = None
    elif study.group:
        name = find_column(study.group, rows.columns)
        found = _labels(rows[name]), name
    elif study.table in schema.BUILT_IN:
        found = default_groups(study.table, rows)
    else:
        found = _plain_groups(rows.drop(columns=[study.target, *schema.PROVENANCE]), study)
    labels, description = found or (pd.Series(identical_rows(rows[inputs]), rows.index), IDENTICAL)
    if (count := labels.nunique()) < FOLDS:
        remedy = (
            "" if found is None else " Add data, or name another column with --group, or `none`."
        )
        raise BadInput(
            f"Too few groups: grouping by {description} gives {count}, and an honest score "
            f"needs at least {FOLDS}.{remedy}"
        )
    return labels, description


def _labels(column: pd.Series) -> pd.Series:
    """`BH-01` and `bh-1 ` are one hole, spelled as the first. Rows with no label are one group."""
    spelled = column.astype("str").fillna("").str.strip().str.upper().str.removesuffix(".0")
    return spelled.groupby(place_key(column)).transform("first")


def _plain_groups(frame: pd.DataFrame, study: Study) -> tuple[pd.Series, str] | None:
    name, thing = plain_roles.group_column(frame, study.likely_groups) or ("", "")
    chainage = plain_roles.chainage_column(frame)
    if thing == "round" or (
        chainage and thing in ("", "specimen") and frame[chainage].nunique() >= FOLDS
    ):
        return _stretches(frame, name if thing == "round" else str(chainage), chainage), STRETCH
    return (_labels(frame[name]), name) if name else None


def _stretches(frame: pd.DataFrame, round_: str, chainage: str | None) -> pd.Series:
    date = plain_roles.date_column(frame)
    known = {"chainage_m": chainage, "date": date}
    places = pd.DataFrame({key: frame[name] for key, name in known.items() if name}, frame.index)
    return stretch_of_rows(places.assign(round=_labels(frame[round_])))


def face_progress(rows: pd.DataFrame, groups: Ints) -> tuple[Floats, str]:
    """For each row, the share of its site's groups reached by then; and the column that says so.

    Time is preferred, since a tunnel may be driven against its chainage.
    """
    for name in (plain_roles.date_column(rows), plain_roles.chainage_column(rows)):
        if name is None:
            continue
        site = rows["site"].astype("str").fillna("") if "site" in rows else ""
        table = pd.DataFrame({"at": as_numbers(rows[name]), "site": site}).groupby(groups)
        reached = table.agg({"at": "mean", "site": "first"})
        if reached["at"].nunique() >= FOLDS:
            share = reached.groupby("site")["at"].rank(method="max", pct=True)
            return share.to_numpy()[groups], name
    return np.full(len(rows), np.nan), ""
