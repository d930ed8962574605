"""Ids without what varies between typists."""

import re

import pandas as pd

_BESIDE_A_NUMBER = re.compile(r"(?<=[^\W\d])-(?=\d)|(?<=\d)-(?=[^\W\d])")


def match_key(ids: pd.Series) -> pd.Series:
    """Ids without what varies between typists: letter case, spaces, leading zeros and ".0"."""

    def plain(name: str) -> str:
        name = re.sub(r"^(\d+)\.0*$", r"\1", " ".join(name.casefold().split()))
        return re.sub(r"(^|[^\d.])0+(\d)", r"\1\2", name)

    codes, names = pd.factorize(ids.astype("str").fillna(""))
    return pd.Series(pd.array([plain(name) for name in names], "str").take(codes), ids.index)


def place_key(ids: pd.Series) -> pd.Series:
    """The same for `BH01`, `BH-01` and `bh 1`. Stored row ids hang on `match_key` as it is."""
    codes, keys = pd.factorize(match_key(ids))
    keys = [_BESIDE_A_NUMBER.sub("", re.sub(r"(?<=\w)[ _-]+(?=\w)", "-", key)) for key in keys]
    return pd.Series(pd.array(keys, "str").take(codes), ids.index)
