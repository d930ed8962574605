"""What a landing does that its sender may not expect, in sentences."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from rockcore.columns.matching import matching_names
from rockcore.columns.names import bare, is_limit_column
from rockcore.common import advice
from rockcore.common.formatting import listed
from rockcore.pipeline.ingest.incoming import IncomingCampaign
from rockcore.read.mapping import MAPPING_FILE, fits
from rockcore.rows.encoded import FileKey
from rockcore.rows.matching import Match
from rockcore.store.files import LandedFile

_MOST_UPDATES_NAMED = 3


def files_named(keys: Iterable[FileKey]) -> str:
    """Return the first few files, each with its campaign."""
    return listed((f"{label} (campaign {campaign})" for campaign, label in dict.fromkeys(keys)), 3)


def of_campaign(incoming: IncomingCampaign, files: Sequence[LandedFile]) -> list[str]:
    """Return notes on the name of a campaign, and on rules of its mapping that fit no file."""
    notes, campaign = [], incoming.campaign
    if other := incoming.namesake:
        notes.append(
            f"Campaign {other} has files of these names from another folder, so both are kept. "
            f"{advice.same_campaign(other)}"
        )
    patterns = campaign.mapping.files if campaign.mapping else {}
    if plain := [file.name for file in files if file.is_plain and patterns]:
        notes += [
            f"No file fits {pattern!r} in {MAPPING_FILE}. Read as plain tables: {listed(plain, 3)}."
            for pattern in patterns
            if not any(fits(file.name, pattern) for file in campaign.files)
        ]
    return notes


def column_differences(
    file: LandedFile, column_names: Sequence[str], columns: Sequence[str]
) -> list[str]:
    """Return a note on how a plain file's column names differ from its table's, if they do."""
    column_names, columns = (
        [name for name in names if not is_limit_column(name)] for names in (column_names, columns)
    )
    if not columns or column_names == columns:
        return []
    found = matching_names(column_names, columns)
    differences = {
        "lacks": [repr(name) for name in columns if name not in found],
        "adds": [repr(name) for name in column_names if name not in found.values()],
        "has": [
            f"{column_name!r} for {name!r}"
            for name, column_name in found.items()
            if bare(column_name) != bare(name)
        ],
    }
    phrases = [f"{how} {listed(names)}" for how, names in differences.items() if names]
    return [f"Beside table {file.table}, {file.name} {' and '.join(phrases)}."] if phrases else []


def of_file(
    file: LandedFile, namesakes: Sequence[LandedFile], matches: Mapping[str, Match]
) -> list[str]:
    """Return notes on what a file does to those of its name, and to other files' rows."""
    notes = []
    if namesakes and not file.revises:
        notes.append(
            f"{file.name} adds to the earlier file of its name, as {file.label}. "
            f"{advice.MAY_REPLACE_FILE}"
        )
    for table, found in matches.items():
        notes += [
            f"{column} differs between {label}, line {old_line}, and {file.label}, line {line}, "
            "which is believed."
            for line, column, (_, label), old_line in found.updates[:_MOST_UPDATES_NAMED]
        ]
        if len(found.updates) > _MOST_UPDATES_NAMED:
            notes.append(
                f"{file.label} updates {len(found.updates):,} rows of {table} in all. "
                "`rockcore export replaced` lists them."
            )
        if found.repeats:
            notes.append(
                f"Table {table} has {found.repeats:,} of the rows of {file.label} already. "
                "They count once."
            )
        if found.kept_apart:
            notes.append(
                f"{file.label} has ids that {files_named(found.kept_apart)} has too, but they are "
                "at other dates or places, lack a site, round or specimen, or name another rock. "
                f"Both are kept. {advice.MAY_CORRECT_FILE}"
            )
        if found.parted:
            notes.append(
                f"{found.parted:,} records of {file.label} had been merged into rows of {table} "
                "that are of another heading, date or place. They are now apart."
            )
    return notes


def of_dropped(file: LandedFile, replaced: Sequence[pd.DataFrame]) -> list[str]:
    """Return a note on the records that a revision leaves out, if there are any."""
    count = sum((entries["reason"] == "dropped").sum() for entries in replaced if len(entries))
    if not count:
        return []
    return [
        f"{file.label} leaves out {count:,} of the earlier file's records, which are dropped. "
        "`rockcore export replaced` lists them."
    ]
