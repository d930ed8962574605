"""Which campaign gave a joined row the value of a column: that is the one to correct."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.frames import numbers
from rockcore.drilling.ids import HOLE, ROUND
from rockcore.drilling.joined import Joined
from rockcore.rows.cells import asserted_at
from rockcore.rows.rounds import with_round_names

_MADE_FROM = {"overbreak_m3": "excavated_volume_m3"}


def campaigns_giving(column: str, rows: pd.DataFrame, joined: Joined) -> pd.Series:
    """Return, for each joined row, the campaign whose record last gave it a value of `column`.

    A hole's record counts before a core's, and that before its round's. A row that got the value
    from none of these keeps its own campaign.
    """
    rows, keys = with_round_names(rows), HOLE if "hole" in rows else ROUND
    sources = [(joined.raw["rounds"], ROUND), (joined.raw["holes"], keys)]
    if column == "ucs_mpa" and len(pairs := joined.pairs):
        holes = joined.logged[HOLE].iloc[joined.sound["_hole"].to_numpy()[pairs["sample"]]]
        cores = joined.cores.iloc[pairs["core"]].reset_index(drop=True)
        sources.insert(1, (cores.assign(**holes.reset_index(drop=True)), keys))
    record_column = column.removeprefix("round_")
    origins = rows[schema.CAMPAIGN]
    for records, key in sources:
        giving = (
            numbers(records, record_column).notna()
            | numbers(records, _MADE_FROM.get(record_column, record_column)).notna()
        )
        records = records[giving & (records[key[-1]] != "")]
        if schema.SINCE in records:
            turns = asserted_at(
                records, [record_column, _MADE_FROM.get(record_column, record_column)]
            ).max(axis=1)
            records = records.iloc[np.argsort(turns, kind="stable")]
        latest = records.drop_duplicates(key, keep="last")
        if len(latest):
            found = rows[key].merge(latest[[*key, schema.CAMPAIGN]], how="left")[schema.CAMPAIGN]
            origins = found.set_axis(rows.index).fillna(origins)
    return origins
