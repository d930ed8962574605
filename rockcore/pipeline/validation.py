"""The separate file that a version is scored on."""

import pandas as pd

from rockcore.columns.matching import align_columns
from rockcore.errors import BadInput
from rockcore.read.sources import gather, load
from rockcore.read.tabular.table import read_table
from rockcore.study.snapshot import Roles


def validation_file(path: str) -> bytes:
    files = gather([path])[0].files
    if len(files) > 1:
        raise BadInput(f"{path} holds several files. Name one table to validate on.")
    return bytes(load(files)[0][1])


def validation_rows(name: str, content: bytes, roles: Roles) -> pd.DataFrame:
    table = read_table(name, content).rows
    rows = align_columns(table, [*roles.inputs, roles.target], name)
    if rows[roles.target].dtype.kind not in "fi" or rows[roles.target].isna().all():
        raise BadInput(
            f"{name}, column {roles.target!r}: expected the measured values, as numbers."
        )
    # The drilling indices read these too, where they are given.
    needs = [each for each in roles.index_needs if each not in rows]
    rows = rows.join(align_columns(table, needs, name, required=False).filter(needs))
    return rows.dropna(subset=roles.target).reset_index(drop=True)
