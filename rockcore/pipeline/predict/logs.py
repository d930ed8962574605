"""Predictions from raw logs, which are processed as they were in training."""

from collections.abc import Sequence

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.common.formatting import listed
from rockcore.drilling.examples import hole_name
from rockcore.drilling.logs import FEWEST_SAMPLES
from rockcore.drilling.tables import place_columns
from rockcore.pipeline.ground.profile import predict_profile
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.read.sources import gather, load
from rockcore.read.tabular.detect import TABLE_FORMATS
from rockcore.read.tabular.table import read_table
from rockcore.rows.rounds import with_round_names
from rockcore.study.champion import Champion, beside


def predict_raw(
    champion: Champion, paths: Sequence[str], confidence: float, sheet: str | None, notes: list[str]
) -> tuple[pd.DataFrame, Inspection]:
    """Return the predictions for some logs or lab files, and what was read of them."""
    kind = "samples" if champion.table_for_logs else champion.table
    inspection = Inspection(paths, kind, sheet, conventions=champion.conventions)
    files, tables = inspection.files, inspection.built_in
    samples = tables.records("samples")
    inspection.check_any_was_read()
    notes += inspection.notes
    table = (len(samples) and champion.table_for_logs) or champion.table
    if table == "cores" and any(len(tables.records(kind)) for kind in ("point_loads", "strata")):
        table = "point_loads" if tables.records("cores").empty else table
        return predict_profile(champion, tables, table, confidence), inspection
    rows = tables.read(table, champion.window)
    if rows.filter(champion.inputs).isna().all(axis=None):
        raise BadInput(
            f"These files give no row of table {table!r} with any input of study "
            f"{champion.study!r}, such as {champion.inputs[0]!r}. `rockcore inspect` shows what "
            "they hold."
        )
    assessed = champion.assess_table(rows, confidence)
    logged = tables.joined.logged
    if table in ("sdf", "ddf") and len(unsound := logged[logged["samples"] < FEWEST_SAMPLES]):
        names = listed(map(hole_name, unsound["round"], unsound["hole"]))
        notes.append(f"Too few sound samples to predict from: {names}.")
    if table == "df":
        sound, rows = rows, tables.read("samples")
        assessed = _for_all_samples(rows, assessed.set_axis(sound[schema.ROW_ID]))
        if len(files) == 1 and files[0].format in TABLE_FORMATS:
            as_given = read_table(files[0].name, load(gather(paths)[0].files)[0][1], sheet).rows
            by_line = assessed.set_axis(rows[schema.LINE]).reindex(as_given.pop(schema.LINE))
            return beside(
                as_given,
                by_line.set_axis(as_given.index).fillna({"in_domain": False, "note": "unreadable"}),
            ), inspection
    return beside(rows[place_columns(table, rows)], assessed), inspection


def _for_all_samples(samples: pd.DataFrame, of_sound: pd.DataFrame) -> pd.DataFrame:
    """A flagged sample says nothing of the rock, so it takes a sound neighbour's prediction."""
    assessed = of_sound.reindex(samples[schema.ROW_ID]).set_axis(samples.index)
    unsound, values = assessed["predicted"].isna(), assessed.columns.drop(["in_domain", "note"])
    holes = with_round_names(samples).groupby(list(schema.HOLE_KEY), dropna=False).ngroup()
    assessed[values] = assessed[values].groupby(holes).ffill().groupby(holes).bfill()
    why = (samples["flag"].astype("str") + ": taken from the sound sample beside it").where(
        assessed["predicted"].notna(), "the hole has too few sound samples"
    )
    return assessed.assign(
        in_domain=assessed["in_domain"].eq(True), note=assessed["note"].mask(unsound, why)
    )
