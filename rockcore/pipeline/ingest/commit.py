"""The second half of landing files: one manifest makes a campaign's staged rows visible."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from rockcore.names import digest
from rockcore.pipeline.ingest.namesakes import folder_key
from rockcore.pipeline.ingest.stage import Staged, keep_originals, mapping_of
from rockcore.pipeline.ingest.warnings import surprises
from rockcore.read.sources import Campaign, batches, load
from rockcore.store.catalog import Catalog
from rockcore.store.encoding import to_json
from rockcore.store.files import LandedFile, current_files
from rockcore.store.ledger import FORMAT, Event

_MOST_NOTES = 30


@dataclass
class Landed:
    """What became of a campaign's files.

    Attributes
    ----------
    files
        Every file given, changed or not.
    fresh
        Those whose rows are new.
    catalog
        How many events the catalog had once they were visible.
    replaced
        The rows of the files that they superseded, by table.
    notes
        What may surprise whoever sent them.
    """

    campaign: str
    files: list[LandedFile]
    fresh: list[LandedFile]
    flags: dict[str, int] = field(default_factory=dict)
    catalog: int = 0
    withdrawn: bool = False
    replaced: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def refused(self) -> dict[str, str]:
        return {file.name: file.refused for file in self.files if file.refused}

    def summary(self) -> dict[str, Any]:
        notes = [*self.notes, *dict.fromkeys(note for file in self.fresh for note in file.notes)]
        more = [f"There are {len(notes) - _MOST_NOTES:,} more notes."] * (len(notes) > _MOST_NOTES)
        return {
            "campaign": self.campaign,
            "files": len({file.name for file in self.files}),
            "new_files": len({file.name for file in self.fresh}),
            "rows": dict(_rows(self.fresh)),
            "replaced": self.replaced,
            "flagged": self.flags if self.fresh else {},
            "refused": self.refused,
            "notes": notes[:_MOST_NOTES] + more,
            "withdrawn": self.withdrawn,
        }


def commit(
    catalog: Catalog, campaign: Campaign, staged: Sequence[Staged], keep_junk: bool = False
) -> Landed:
    """Files of no known format leave no trace if they come alone, unless `keep_junk`."""
    read = [file for each in staged for file in each.fresh]
    files = [*read, *(file for each in staged for file in each.unchanged)]
    flags = sum((Counter(each.flags) for each in staged), Counter())
    landed = Landed(campaign.name, files, [file for file in read if not file.refused], dict(flags))
    landed.catalog = catalog.length
    if not (keep_junk or any(file.format for file in files)):
        return landed
    for sources in batches([source for each in staged for source in each.unrecognised]):
        keep_originals(
            catalog.store,
            {hashlib.sha256(content).hexdigest(): content for _, content in load(sources)},
        )
    described = [vars(file) | {"folder": folder_key(campaign)} for file in read]
    listing = to_json({"format": FORMAT, "files": described})
    file_list = f"files/{digest(listing)}.json"
    parts = [part for each in staged for part in each.parts]

    def decide() -> Event | None:
        catalog.catch_up()
        state, current = catalog.campaigns.get(campaign.name), current_files(catalog, campaign.name)
        landed.withdrawn = bool(state and state.withdrawn)
        given = {file.name for file in files}
        before = state.refused if state else {}
        refused = {name: why for name, why in before.items() if name not in given} | landed.refused
        old = [current[file.slot] for file in landed.fresh if file.slot in current]
        mapping = asdict(mapping_of(catalog, campaign))
        same_mapping = state and to_json(state.mapping) == to_json(mapping)
        if (
            same_mapping
            and refused == before
            and [f.reading for f in old] == [f.reading for f in landed.fresh]
        ):
            return None
        superseded = defaultdict(list)
        for file in old:
            for key in file.parts:
                superseded[key].append(file.label)
        rows = _rows(landed.fresh)
        rows.subtract(_rows(old))
        landed.replaced = dict(_rows(old))
        landed.notes = surprises(catalog, campaign, landed.fresh, parts)
        catalog.store.put(file_list, listing)
        return {
            "kind": "land",
            "campaign": campaign.name,
            "mapping": mapping,
            "file_list": file_list,
            "files_added": len({f.name for f in landed.fresh} - {f.name for f in current.values()}),
            "rows_added": dict(rows),
            "refused": refused,
            "superseded": superseded,
            "parts": parts,
        }

    if event := catalog.ledger.append(decide):
        landed.catalog = event["number"]
    else:
        landed.catalog, landed.fresh = catalog.length, []
    return landed


def _rows(files: Sequence[LandedFile]) -> Counter[str]:
    rows: Counter[str] = Counter()
    for file in files:
        rows.update(file.rows)
    return rows
