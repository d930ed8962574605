"""Keeping `feb/cores.csv` from superseding `jan/cores.csv`, where nobody named their campaigns."""

from dataclasses import replace
from itertools import accumulate, chain

import numpy as np
import pandas as pd

from rockcore import schema
from rockcore.columns.catalogue import is_id
from rockcore.names import digest
from rockcore.read.files import read_files
from rockcore.read.sources import Campaign, SourceFile, load
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile, current_files

Namesakes = list[tuple[SourceFile, LandedFile]]

_FILES_COMPARED = 7
_LEAST_SHARED_ROWS = 0.2
_LEAST_ROWS_FOR_A_FACTOR = 4


def under_own_name(catalog: Catalog, campaign: Campaign, table: str | None) -> Campaign:
    """With as many of its folders' names in front as keep it from displacing other data."""
    if not (campaign.folder and campaign.name in catalog.campaigns):
        return campaign
    names = accumulate(
        campaign.folder.parts[:0:-1], lambda name, above: f"{above}-{name}", initial=campaign.name
    )
    earlier = {name: _namesakes(catalog, name, campaign, table) for name in names}
    own = (
        name
        for name, files in earlier.items()
        if any(file.folder == folder_key(campaign) for _, file in files)
    )
    free = (
        name
        for name, files in earlier.items()
        if not _would_displace(catalog, files, _is_elsewhere(catalog, name, campaign))
    )
    name = next(chain(own, free), campaign.name)
    return replace(campaign, name=name, namesake=campaign.name * (name != campaign.name))


def folder_key(campaign: Campaign) -> str:
    return digest(str(campaign.folder)) if campaign.folder else ""


def _namesakes(catalog: Catalog, name: str, campaign: Campaign, table: str | None) -> Namesakes:
    """The files that would supersede some of campaign `name`, each beside its earlier one."""
    earlier = {
        file.name: file
        for file in current_files(catalog, name).values()
        if not file.is_plain or table in (None, file.table)
    }
    return [(source, earlier[source.name]) for source in campaign.files if source.name in earlier]


def _is_elsewhere(catalog: Catalog, name: str, campaign: Campaign) -> bool:
    """Whether the two campaigns' mappings name different sites."""
    earlier = name in catalog.campaigns and (catalog.campaigns[name].mapping or {}).get("site")
    site = campaign.mapping and campaign.mapping.site
    return bool(earlier and site and earlier != site)


def _would_displace(catalog: Catalog, files: Namesakes, is_elsewhere: bool) -> bool:
    """Whether the earlier files are known to be from other folders, and are mostly other data."""
    if not (files and all(file.folder for _, file in files)):
        return False
    versions = []
    for source, file in files[:: -(-len(files) // _FILES_COMPARED)]:
        old, new = catalog.store.get(f"originals/{file.sha256}"), load([source])[0][1]
        versions.append(
            old == new
            or (
                not is_elsewhere
                and _are_versions(_measurements(file, old), _measurements(file, new))
            )
        )
    return 2 * sum(versions) < len(versions) + is_elsewhere


def _measurements(file: LandedFile, content: bytes) -> pd.DataFrame:
    reading = read_files([(file.name, content)], sheet=file.sheet)
    rows = reading.plain.get(file.name, reading.records.get(file.table, pd.DataFrame()))
    measured = [name for name in schema.own_columns(rows) if not is_id(name)]
    return rows[measured].select_dtypes("number").dropna(axis=1, how="all")


def _are_versions(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Whether half their numbers agree in place but for a factor, or many rows nearly do."""
    if old.empty or new.empty:
        return True
    shared = [name for name in old if name in new]
    if len(shared) < min(old.shape[1], new.shape[1]) == max(old.shape[1], new.shape[1]):
        new, shared = new.set_axis(old.columns, axis=1), list(old)  # the headings were corrected
    varying = [name for name in shared if pd.concat([old[name], new[name]]).nunique() > 1]
    if not varying:
        return bool(shared)
    ours, theirs = (each[varying].to_numpy(float) for each in (old, new))
    rows = min(len(ours), len(theirs))
    with np.errstate(all="ignore"):
        ratios = pd.DataFrame(ours[:rows] / theirs[:rows])
    factors = ratios.median() if rows >= _LEAST_ROWS_FOR_A_FACTOR else 1.0
    if 2 * np.isclose(ratios, factors).sum() >= ratios.count().sum():
        return True
    left_out = range(len(varying)) if len(varying) > 2 else ()
    sums = [
        [cells.sum(axis=1), *(cells.sum(axis=1) - cells[:, at] for at in left_out)]
        for cells in (
            pd.util.hash_array(each.ravel()).reshape(each.shape) for each in (ours, theirs)
        )
    ]
    shared_rows = max(len(np.intersect1d(*both)) for both in zip(*sums, strict=True))
    return shared_rows >= _LEAST_SHARED_ROWS * rows
