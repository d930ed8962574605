"""A few rounds join as they do among all the logs."""

import numpy as np
import pandas as pd
import pytest

from rockcore.common import schema
from rockcore.drilling.few_logs import thinned
from rockcore.drilling.joined import Joined
from rockcore.drilling.records import without_rows

START = pd.Timestamp("2025-01-01 20:00")


def drive(rng):
    """Logs and records. Rounds may span midnight, be counted afresh, or be of two headings."""
    logs, blasts = [], []
    restart, faces = rng.choice([14, 99]), rng.choice([1, 2])
    for turn in range(20):
        heading = {"heading": ["North", "South"][turn % faces]} if faces == 2 else {}
        where = {"site": "T", "round": str(turn % restart // (faces if turn < 8 else 1) + 1)}
        where |= {"chainage_m": 100.0 + 5 * turn, schema.CAMPAIGN: f"day-{turn}", **heading}
        day, pause = START + pd.Timedelta(days=turn), rng.choice([5, 5, 5, 120])
        for at, hole in enumerate(rng.permutation(5)[:4]):
            started = day + pd.Timedelta(minutes=at * pause)
            log = {"hole": str(hole), "log_id": f"{turn}-{hole}", "started": started}
            logs.append(where | log | {"source": "log", schema.FILE: f"{hole}.xml"})
        if rng.random() < 0.8:
            blast = {"date": day.normalize(), "explosives_kg": 300.0 + turn, schema.FILE: "b.csv"}
            blasts.append(where | blast | {schema.ROW: turn + 1, schema.SINCE: turn + 1})
    holes, rounds = (pd.DataFrame(rows).assign(**{schema.LINE: 1}) for rows in (logs, blasts))
    return without_rows(holes), rounds.astype({schema.ROW: np.uint64})


@pytest.mark.parametrize("seed", range(10))
def test_some_rounds_are_joined_as_among_all_logs(seed):
    holes, rounds = drive(rng := np.random.default_rng(seed))
    turns = [str(turn) for turn in rng.choice(20, 3)]
    wanted = holes["log_id"][holes["log_id"].str.split("-").str[0].isin(turns)]
    few = thinned(holes, wanted[::4])
    assert len(few) < len(holes)
    ours, expected = (Joined({"holes": some, "rounds": rounds}).holes for some in (few, holes))
    ours, expected = (
        rows[rows[schema.CAMPAIGN].str.removeprefix("day-").isin(turns)].reset_index(drop=True)
        for rows in (ours, expected)
    )
    assert len(ours) == len(wanted)
    pd.testing.assert_frame_equal(ours, expected)
