"""The files that `reread` takes from their originals: those that earlier releases read or lost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rockcore.common.schema import REJECTED
from rockcore.pipeline.ingest.incoming import IncomingCampaign, from_originals
from rockcore.pipeline.ingest.request import IngestRequest
from rockcore.pipeline.ingest.revisions import FileRecords, compare_records
from rockcore.pipeline.ingest.stage import READER
from rockcore.rows.places import without_places
from rockcore.rows.revisions import Likeness
from rockcore.store.catalog import Catalog
from rockcore.store.files import LandedFile, Slot, current_files, listed_files
from rockcore.store.objects import Store

_FIRST_TO_KNOW_PLACES = 2  # the first `READER` that told headings and places apart


def list_rereads(store: Store, campaign: str | None = None) -> list[IncomingCampaign]:
    """Return the landings whose files an earlier release read, to be read from their originals."""
    catalog = Catalog(store)
    names = [catalog.campaign(campaign).name] if campaign else list(catalog.campaigns)
    returning, stale = [], defaultdict[int, list[LandedFile]](list)
    began: dict[int, int] = {}  # by landing, when a file of any of its names first came
    for name in names:
        listed = [file for file in listed_files(catalog, name) if file.parts]
        first = {file.slot: _landing(catalog, file) for file in reversed(listed)}
        current = list(current_files(catalog, name).values())
        for file in _displaced(catalog, listed, current):
            incoming = from_originals(catalog, _landing(catalog, file), [file])
            adding = IngestRequest([], add=True)
            returning.append(replace(incoming, request=adding, rereads=0, brings_back=True))
        for file in current:
            if file.reader < READER and "samples" not in file.rows:
                stale[landing := _landing(catalog, file)].append(file)
                began[landing] = min(began.get(landing, landing), first[file.slot])
    # A correction is read after the sheet that it corrects, so that it follows that sheet's rows.
    in_turn = sorted(stale, key=lambda landing: (began[landing], landing))
    return returning + [from_originals(catalog, landing, stale[landing]) for landing in in_turn]


def _landing(catalog: Catalog, file: LandedFile) -> int:
    return catalog.part(file.parts[0]).landing


def _displaced(
    catalog: Catalog, listed: list[LandedFile], current: list[LandedFile]
) -> Iterator[LandedFile]:
    """Yield each file that an earlier release wrongly took to be revised by a later one.

    The two have the same name and ids, but other headings or places. If such a file was itself sent
    several times, only the last is yielded.
    """
    read_since = {file.sha256 for file in listed if file.reader >= _FIRST_TO_KNOW_PLACES}
    counting, records = list(current), FileRecords(catalog, [], {})

    def likeness(later: LandedFile, file: LandedFile, by_ids: bool = False) -> Likeness:
        total = Likeness()
        for table in ["samples"] if "samples" in file.rows else file.rows.keys() - {REJECTED}:
            both = (records.of(side, table) for side in (later, file))
            total += compare_records(table, *(map(without_places, both) if by_ids else both))
        return total

    following: dict[Slot, LandedFile] = {}
    for file in reversed(listed):
        later, following[file.slot] = following.get(file.slot), file
        if not later or later.reader >= _FIRST_TO_KNOW_PLACES or file.sha256 in read_since:
            continue
        # If their ids alone do not tie the two, it was the sender who had it replaced.
        if likeness(later, file).is_unrelated and likeness(later, file, by_ids=True).is_revision:
            namesakes = (other for other in counting if other.name == file.name)
            if not any(likeness(other, file).is_revision for other in namesakes):
                counting.append(file)
                yield file
