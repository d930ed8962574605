"""Giving rows to a file that is read again from its original, so that it overrules nothing new."""

import numpy as np
import pandas as pd

from rockcore.common.arrays import Ints
from rockcore.rows.encoded import EncodedFile, FileKey, Identity, Keys, KnownRecords
from rockcore.rows.matching import Choice, Match, match, new_rows
from rockcore.rows.pairs import is_first, occurrences, pairs_of
from rockcore.rows.places import judge_places


def match_reread(new: EncodedFile, known: KnownRecords, file: FileKey | None) -> Match:
    """Give rows to the records of a file that has landed before.

    Each record keeps the turns that its line had before, and also its row, unless that row is of
    another heading or place. A line that gave no record before gets the file's first turn, so it
    overrules no later file. `file` is its key in `known`, or None if it no longer counts there.
    """
    rows = match(new, known, [file] if file else [], Choice.ADD).identity.row
    of_file = np.flatnonzero(known.file == (known.files.get(file, -1) if file else -1))
    old_lines, new_lines = (
        pd.MultiIndex.from_arrays([lines, occurrences(lines)[0]])
        for lines in (known.line[of_file], new.lines)
    )
    found = old_lines.get_indexer(new_lines)
    kept, before = np.flatnonzero(found >= 0), of_file[found[found >= 0]]
    # A new record must not keep a row that the matching gave it and a line now claims.
    rows = np.where(np.isin(rows, known.row[before]), new_rows(new, known.row), rows)
    since = np.full(len(rows), known.since[of_file].min() if len(of_file) else 0, np.int32)
    rows[kept], since[kept] = _rightful_rows(new, known, kept, before), known.since[before]
    turns = np.repeat(since[:, None], len(new.columns), axis=1)
    for at, name in enumerate(new.columns):
        if name in known.turns:
            turns[kept, at] = known.turns[name][before]
    return Match(Identity(rows, since, turns), parted=int((rows[kept] != known.row[before]).sum()))


def _rightful_rows(new: EncodedFile, known: KnownRecords, ours: Ints, before: Ints) -> Keys:
    """Return a row for each of `ours`, which were the known records `before`.

    Earlier releases gave one row to all the records of a round's number. Each now joins the latest
    earlier record of that row which stands at its place, and otherwise starts a row of its own.
    """
    rows = known.row[before]
    if not len(before):
        return rows
    is_other = known.of_files(list(known.files.values())) & (known.file != known.file[before[0]])
    family, unused = _families(rows, known.row[is_other])
    others = pd.DataFrame({"row": known.row[is_other], "old": np.flatnonzero(is_other)})
    asked, old = family.merge(others)[["asked", "old"]].to_numpy(np.int64).T
    is_earlier = known.since[old] < known.since[before[asked]]
    if not is_earlier.any():
        return rows

    # The places are judged by the table as it stood, since a later record may be of either row.
    stood = is_other & (known.since < known.since[before].max())
    stood[old] = is_earlier
    asked, old = asked[is_earlier], old[is_earlier]
    stood[old] = True
    table = known.only(stood)
    moves = judge_places(pairs_of(new, table, ours[asked], stood.cumsum()[old] - 1), new, table)
    best = np.lexsort((-known.since[old], moves.doubtful | moves.corrected))
    best = best[~moves.elsewhere[best]]
    best = best[is_first(asked[best])]
    rows[asked] = unused[asked]
    rows[asked[best]] = known.row[old[best]]
    return rows


def _families(rows: Keys, taken: Keys) -> tuple[pd.DataFrame, Keys]:
    """Return the rows that were split off each of `rows`, and the id for the next split of each.

    The frame has a position in `rows` as `asked`, and that row and each split off it as `row`. A
    split's id is the hash of the one before, which is how a later correction finds it among the ids
    that are `taken`.
    """
    unused, asked = rows.copy(), np.arange(len(rows))
    listed = []
    while len(asked):
        listed.append(pd.DataFrame({"asked": asked, "row": unused[asked]}))
        unused[asked] = pd.util.hash_array(unused[asked] + np.uint64(1))
        asked = asked[pd.Index(unused[asked]).isin(taken)]
    return pd.concat(listed), unused
