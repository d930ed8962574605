"""What a landing does for each study's track record."""

from rockcore.analysis.track_record import poor_spell
from rockcore.common.errors import RockcoreError
from rockcore.pipeline.track.record import read_record
from rockcore.pipeline.views.report import refresh_live_figures
from rockcore.store.catalog import Catalog
from rockcore.store.objects import Store
from rockcore.study.history import History, study_names


def track_landing(store: Store, attempt: str) -> tuple[dict[str, str], list[str]]:
    """Bring every study's record, and its champion's report, up to date.

    Returns, by study, the poor spells that nobody has been told of; and a sentence for each record
    that could not take the landing in. A second try of the same `attempt` returns the same spells.
    """
    catalog, alarms, faults = Catalog(store), {}, dict[str, Exception]()
    for name in study_names(store):
        try:
            record = read_record(history := History(store, name), catalog)
            if record.is_changed:
                refresh_live_figures(history, record)
        except RockcoreError as error:  # the other studies go on
            faults[name] = error
            continue
        if record.fault:
            faults[name] = record.fault
        elif spell := poor_spell(record.lines):
            marker = f"studies/{name}/alarms/{spell.since}"
            if not store.exists(marker):
                store.create(marker, attempt.encode())
            if store.get(marker) == attempt.encode():
                alarms[name] = spell.sentence
    return alarms, [
        f"The track record of {name} is not up to date. {why}" for name, why in faults.items()
    ]
