"""Keys by which ids compare equal, however they were typed."""

import re
from functools import lru_cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_LETTER = r"[^\x00-\x60\x7b-\x7f]"  # in lower case, or beyond ASCII
# Each pattern, and what takes its place in an id.
_IDS_KEPT = 2**15  # every join of a site's tables goes through the same ids
_SPELLINGS = (
    (r"^(\d+)\.0*$", r"\1"),
    (r"(^|[^\d.])0+(\d)", r"\1\2"),
    (r"[\s\x{a0}_-]+", "-"),
    (rf"({_LETTER})-(\d)", r"\1\2"),
    (rf"(\d)-({_LETTER})", r"\1\2"),
)


def match_key(ids: pd.Series) -> pd.Series:
    """Return ids without letter case, extra spaces, leading zeros and ".0".

    Stored row ids are hashes of this, so it cannot change. To compare ids, use `place_key`.
    """
    codes, names = pd.factorize(ids.astype("str").fillna(""))
    return pd.Series(pd.array([*map(_plain, names.tolist())], "str").take(codes), ids.index)


@lru_cache(_IDS_KEPT)
def _plain(name: str) -> str:
    name = re.sub(r"^(\d+)\.0*$", r"\1", " ".join(name.casefold().split()))
    return re.sub(r"(^|[^\d.])0+(\d)", r"\1\2", name)


def place_key(ids: pd.Series) -> pd.Series:
    """Return a key for each id, which is the same for `BH01`, `BH-01` and `bh 1`."""
    codes, names = pd.factorize(ids.astype("str").fillna(""))
    keys = place_keys(pa.array(names.array, pa.large_string()))
    return pd.Series(pd.array(keys, "str").take(codes), ids.index)


def place_keys(ids: pa.Array) -> pa.Array:
    """Return the `place_key` of each of an Arrow array of texts."""
    keys = folded(ids)
    for pattern, replacement in _SPELLINGS:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return keys


def shown_ids(ids: pd.Series) -> pd.Series:
    """Return ids as they are shown: trimmed, and with `3` for a number that was read as `3.0`."""
    return ids.str.strip().str.removesuffix(".0")


def counting_order(ids: pd.Series) -> pd.Series:
    """Return ranks by which round 9 comes before round 10."""
    codes, names = pd.factorize(ids)
    padded = pd.array([*map(_padded, names.tolist())], "str")
    return pd.Series(pd.factorize(padded, sort=True)[0][codes], index=ids.index)


@lru_cache(_IDS_KEPT)
def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda run: run[0].zfill(20), name.casefold())


def folded(texts: pa.Array) -> pa.Array:
    """Return texts in lower case, and without spaces at their ends."""
    return pc.utf8_lower(pc.utf8_trim_whitespace(texts))
