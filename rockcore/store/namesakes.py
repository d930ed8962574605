"""Keeping `feb/cores.csv` from superseding `jan/cores.csv`, where nobody named their campaigns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.names import digest
from rockcore.read.formats import read_files
from rockcore.read.sources import Campaign, load
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile, current_files

_FILES_COMPARED = 3
_LEAST_SHARED_ROWS = 0.2


def under_own_name(catalog: Catalog, campaign: Campaign, table: str | None) -> Campaign:
    """With as many of its folders' names in front as keep it from displacing other data."""
    for above in reversed(campaign.folder.parts[1:]) if campaign.folder else ():
        if not _displaces(catalog, campaign, table):
            break
        campaign = replace(campaign, name=f"{above}-{campaign.name}")
    return campaign


def folder_key(campaign: Campaign) -> str:
    return digest(str(campaign.folder)) if campaign.folder else ""


def _displaces(catalog: Catalog, campaign: Campaign, table: str | None) -> bool:
    """Whether its files' namesakes all came from other folders, and are no versions of them."""
    earlier = {
        file.name: file
        for file in current_files(catalog, campaign.name).values()
        if not file.is_plain or table in (None, file.table)
    }
    clashing = [source for source in campaign.files if source.name in earlier]
    if not clashing or any(
        earlier[each.name].folder in ("", folder_key(campaign)) for each in clashing
    ):
        return False
    for name, content in load(clashing[:_FILES_COMPARED]):
        file = earlier[name]
        old = catalog.store.get(f"originals/{file.sha256}")
        if _are_versions(_measurements(file, old), _measurements(file, content)):
            return False
    return True


def _measurements(file: LandedFile, content: bytes) -> pd.DataFrame:
    reading = read_files([(file.name, content)], sheet=file.sheet)
    rows = reading.plain.get(file.name, reading.records.get(file.table, pd.DataFrame()))
    return rows[schema.own_columns(rows)].select_dtypes("number").dropna(axis=1, how="all")


def _are_versions(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether half their numbers agree in place, or many rows agree in all columns but one."""
    if old.empty or new.empty:
        return True
    shared = [name for name in old if name in new]
    if len(shared) < min(old.shape[1], new.shape[1]) == max(old.shape[1], new.shape[1]):
        new, shared = new.set_axis(old.columns, axis=1), list(old)  # the headings were corrected
    varying = [name for name in shared if pd.concat([old[name], new[name]]).nunique() > 1]
    if not varying:
        return bool(shared)
    ours, theirs = (
        pd.util.hash_array(each[varying].to_numpy(float).ravel()).reshape(len(each), -1)
        for each in (old, new)
    )
    rows = min(len(ours), len(theirs))
    known = old[varying][:rows].notna().to_numpy()
    if 2 * ((ours[:rows] == theirs[:rows]) & known).sum() >= known.sum():
        return True
    left_out = range(len(varying)) if len(varying) > 2 else ()
    sums = [
        [each.sum(axis=1), *(each.sum(axis=1) - each[:, at] for at in left_out)]
        for each in (ours, theirs)
    ]
    return any(
        len(np.intersect1d(*both)) >= _LEAST_SHARED_ROWS * rows for both in zip(*sums, strict=True)
    )
