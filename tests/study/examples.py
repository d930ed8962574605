"""A study's defaults, asked of a frame directly."""

from pathlib import Path

import pandas as pd

from rockcore.analysis.repeats import score_fold
from rockcore.columns.catalogue import meanings
from rockcore.common import schema
from rockcore.study.cross_validation import Fold
from rockcore.study.definition import Study
from rockcore.study.selection import study_rows, take_snapshot
from rockcore.study.terms.groups import GroupFacts, default_grouping, find_places
from rockcore.study.terms.settle import choose_roles

CASES = Path(__file__).parents[1] / "cases"


def snapshot_of(rows, **settings):
    where = {
        schema.CAMPAIGN: "c",
        schema.FILE: "f",
        schema.LINE: range(len(rows)),
        schema.ROW_ID: 0,
    }
    study = Study(**{"target": "ucs_mpa", "table": "t"} | settings)
    kept, notes = study_rows(rows.assign(**where), study)
    return take_snapshot(kept, study, notes)


def score_splits(snapshot, study, outcomes):
    """Blend and score each split, from its families' outcomes, without a store."""
    return [score_fold(Fold.of(snapshot, split, study), fits) for split, fits in outcomes.items()]


def default_inputs(table, target, rows):
    rows = rows if target in rows else rows.assign(**{target: 1.0})
    return choose_roles(rows, Study(target=target, table=table), target).inputs


def default_groups(rows, target="explosives_kg"):
    rows = rows if target in rows else rows.assign(**{target: 1.0})
    found = meanings(rows)
    places = find_places(rows, found)
    grouping = default_grouping(GroupFacts(rows, found, places, [], target))
    return grouping.labels(rows, places, [], target), grouping.description


def same_groups(one, other):
    return pd.factorize(pd.Series(one))[0].tolist() == pd.factorize(pd.Series(other))[0].tolist()
