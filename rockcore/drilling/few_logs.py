"""Joining a few rounds' logs to their records, without the logs of all the other rounds."""

import numpy as np
import pandas as pd

from rockcore.common import schema
from rockcore.common.arrays import Mask
from rockcore.common.frames import codes_of, numbers, texts, times
from rockcore.rows.keys import place_key
from rockcore.rows.rounds import heading_columns


def of_same_rounds(holes: pd.DataFrame, log_ids: pd.Series) -> Mask:
    """Return which records of holes have the round's number of any of some logs."""
    number = codes_of([place_key(texts(holes, "round"))])
    return np.isin(number, number[is_among(texts(holes, "log_id"), log_ids)])


def is_among(ids: pd.Series, others: pd.Series) -> Mask:
    """Return which ids are among others. pandas' own `isin` goes through texts one by one."""
    codes = pd.factorize(pd.concat([ids, others], ignore_index=True))[0]
    return np.isin(codes[: len(ids)], codes[len(ids) :])


def thinned(holes: pd.DataFrame, log_ids: pd.Series) -> pd.DataFrame:
    """Return the records of holes that the rounds of some logs need.

    A round's name depends on where and when all the others were. But where a round's logs all
    agree on that, the first says as much as all of them. So only the rounds of `log_ids` come out
    whole when the result is joined.
    """
    is_log, number = texts(holes, "source") == "log", place_key(texts(holes, "round"))
    if not is_log.any() or (number[~is_log] == "").any():  # such a record may be of any log
        return holes
    logs, site = holes[is_log], place_key(texts(holes, "site")[is_log])
    round_ = codes_of([number[is_log], *([] if (site == "").any() else [site])])
    named = [logs[name] for name in ("site", "round", schema.CAMPAIGN, *heading_columns(logs))]
    day = times(logs, "started").fillna(times(logs, "date")).dt.normalize()
    place = codes_of([*named, day, numbers(logs, "chainage_m")])
    is_first = ~pd.Index(place).duplicated()
    is_needed = (np.bincount(round_[is_first]) > 1)[round_] | (number[is_log] == "").to_numpy()
    is_needed |= logs["log_id"].duplicated(keep=False).to_numpy() | of_same_rounds(logs, log_ids)
    kept = np.ones(len(holes), np.bool_)
    kept[is_log] = is_first | np.isin(round_, round_[is_needed])
    return holes[kept].reset_index(drop=True)
