"""What a landing does that its sender may not expect, in sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from rockcore import schema
from rockcore.columns.matching import bare, matching_headings
from rockcore.drilling.ids import ROUND
from rockcore.drilling.joined import Joined
from rockcore.drilling.records import overruled_rounds
from rockcore.formatting import listed
from rockcore.read.mapping import MAPPING_FILE, fits
from rockcore.read.sources import Campaign
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile
from rockcore.store.tables import Tables

_MOST_ROUNDS_TOLD = 10


def surprises(
    catalog: Catalog, campaign: Campaign, files: Sequence[LandedFile], parts: list[dict[str, Any]]
) -> list[str]:
    """Of files and their parts that are about to land."""
    notes = list(_unlike_their_tables(catalog, files, parts))
    if (other := campaign.namesake) and campaign.name not in catalog.campaigns:
        notes.append(
            f"Campaign {other} has other data under the same names, so both are kept. To supersede "
            f"those, withdraw this one and use --campaign {other}."
        )
    patterns = campaign.mapping.files if campaign.mapping else {}
    if plain := [file.name for file in files if file.is_plain and patterns]:
        notes += [
            f"No file fits {pattern!r} in {MAPPING_FILE}. Read as plain tables: {listed(plain, 3)}."
            for pattern in patterns
            if not any(fits(file.name, pattern) for file in campaign.files)
        ]
    return notes


def _unlike_their_tables(
    catalog: Catalog, files: Sequence[LandedFile], parts: list[dict[str, Any]]
) -> Iterator[str]:
    tables = catalog.plain_tables()
    for part in (each for each in parts if each["table"] in tables):
        columns, own = tables[part["table"]], part["columns"]
        found = matching_headings(own, columns)
        differences = {
            "lacks": [repr(name) for name in columns if name not in found],
            "adds": [repr(name) for name in own if name not in found.values()],
            "has": [
                f"{own!r} for {name!r}" for name, own in found.items() if bare(own) != bare(name)
            ],
        }
        if told := [f"{how} {listed(names)}" for how, names in differences.items() if names]:
            names = listed((file.name for file in files if part["key"] in file.parts), 3)
            yield f"Beside table {part['table']}, {names} {' and '.join(told)}."


def disagreements(catalog: Catalog, campaign: str, files: Sequence[LandedFile]) -> list[str]:
    """Where the blast records of files that have landed differ from other files'."""
    if not (labels := [file.label for file in files if "rounds" in file.rows]):
        return []
    joined = Joined({"rounds": Tables(catalog).records("rounds")})
    pairs = overruled_rounds(joined.raw["rounds"], joined.blasts)[
        [*ROUND, *schema.WHERE_FROM]
    ].merge(joined.blasts[[*ROUND, *schema.WHERE_FROM]], on=ROUND)
    return [
        f"Round {round_} differs between {old}, line {line}, and {new}, line {new_line}, which is "
        "believed. Correct the wrong one, or withdraw it."
        for _, round_, of_old, old, line, of_new, new, new_line in pairs.itertuples(index=False)
        if (of_old == campaign and old in labels) or (of_new == campaign and new in labels)
    ][:_MOST_ROUNDS_TOLD]
