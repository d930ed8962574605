"""What a run's snapshot does not show: the rows set aside, the logs, and the cores."""

from typing import NamedTuple

import pandas as pd

from rockcore.analysis.datasets import dataset_quality, forest_tables
from rockcore.common import schema
from rockcore.drilling.examples import TRACE_COLUMNS, some_logs
from rockcore.drilling.quality import ForestRows
from rockcore.drilling.tables import dataset_columns, place_columns
from rockcore.pipeline.train.jobs import Plan, Saved
from rockcore.pipeline.train.screen import Screened, Selection
from rockcore.rows.rounds import with_round_names
from rockcore.study.selection import study_rows
from rockcore.study.snapshot import GROUP, Snapshot


class Sources(NamedTuple):
    """Tables that describe a run's sources, and a sample of each dataset to fit a forest to."""

    tables: dict[str, pd.DataFrame]
    drawn: dict[str, ForestRows]


def describe_sources(plan: Plan, selection: Selection, screened: Screened) -> Sources:
    """Describe the tables that a run's rows came from, while they are still read and joined."""
    study, tables, snapshot = plan.study, selection.tables, screened.snapshot
    if not (snapshot and plan.datasets) or plan.is_done:
        return Sources({}, {})
    rejected = tables.read(schema.REJECTED)
    described = {schema.REJECTED: rejected[rejected[schema.CAMPAIGN].isin(plan.campaigns)]}
    drawn: dict[str, ForestRows] = {}
    if study.table in schema.DATASETS and not snapshot.roles.classes:
        quality, drawn = dataset_quality(_datasets(selection, snapshot), snapshot.roles.target)
        described |= quality
    if study.table in schema.BUILT_IN:
        sites = snapshot.rows.get("site", pd.Series([""])).unique()
        cores, samples = tables.read("cores"), tables.read("samples").filter(TRACE_COLUMNS)
        cores, samples = (rows[rows["site"].isin(sites)] for rows in (cores, samples))
        described |= {
            "cores": cores[place_columns("cores", cores) + list(cores.filter(["ucs_mpa"]))],
            "traces": some_logs(samples, cores),
        }
    return Sources(described, drawn)


def save_sources(plan: Plan, failed: dict[str, str], sources: Sources) -> Saved:
    """Complete the description of a run's sources, and store its tables."""
    forests = forest_tables(sources.tables["quality"], sources.drawn) if sources.drawn else {}
    return Saved({}, plan.run_without(failed).put_tables(sources.tables | forests))


def _datasets(selection: Selection, snapshot: Snapshot) -> dict[str, pd.DataFrame]:
    """Return the inputs, target and groups of each dataset, for the snapshot's holes."""
    study, target = selection.study, snapshot.roles.target
    keys = [key for key in schema.HOLE_KEY if key in snapshot.rows]
    holes, datasets = with_round_names(snapshot.rows)[[*keys, GROUP]].drop_duplicates(keys), {}
    for name in schema.DATASETS:
        if name == study.table:
            rows = selection.rows
        elif target in (rows := selection.tables.read(name, study.window)):
            rows = study_rows(rows, study)[0]
        else:
            continue
        columns = list(dict.fromkeys([*keys, *dataset_columns(name), target]))
        datasets[name] = with_round_names(rows)[columns].merge(holes, on=keys)
    return datasets
