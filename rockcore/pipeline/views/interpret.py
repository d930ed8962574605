"""Reading the rock from logs, with no labels: from files or a store to tables and a page."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput, Damaged
from rockcore.common.frames import times
from rockcore.common.names import digest
from rockcore.common.write import write_file
from rockcore.drilling.columns import POSITION
from rockcore.drilling.findings import Finding, baseline_notes, findings
from rockcore.drilling.log_notes import log_notes
from rockcore.drilling.progress import ZONE_COLUMNS, zones_met
from rockcore.pipeline.ingest.inspect import Inspection
from rockcore.pipeline.views.kept_pages import keep_page, self_contained
from rockcore.store.catalog import EVERYTHING, Catalog
from rockcore.store.encoding import to_sealed_json
from rockcore.store.objects import Store
from rockcore.study.history import History, study_names
from rockcore.tables.built_in import BuiltIn
from rockcore.tables.stored import Tables

if TYPE_CHECKING:
    from rockcore.report.interpretation_page import Prediction

_LATEST, _ZONES, _PAGE, _ANNOUNCED = (
    f"interpretation/{name}" for name in ("latest.json", "zones.json", "page.html", "announced")
)
_MOST_ANNOUNCED = 20


@dataclass(repr=False)
class Interpretation:
    """What some logs say about the rock. The indices are relative, and are not strengths.

    Attributes
    ----------
    indices : DataFrame
        A row for each sound sample: its ids and position, `hardness_index`, `fracturing_index`,
        `water_index`, specific energy, and `predicted_NAME` for each champion that reads logs.
    zones : DataFrame
        A row for each weak, hard, fractured or wet interval of a hole.
    rounds : DataFrame
        Each round's median indices, and in `change` how the rock changes there, if it does.
    positions : DataFrame
        The rows of `indices` that have a position, with `X`, `Y` and `Z` first, for CAD or GIS.
    findings : list of Finding
        The zones in the latest round or ahead of its face, each with a `sentence`.
    notes : list of str
        What the indices rest on, and which holes and lines were lost.
    refused : list of str
        Why some files could not be read.
    """

    _tables: BuiltIn
    _predictions: list["Prediction"] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    _reading_notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        logs = self._tables.interpreter
        counts = f"samples={len(logs.sound)}, holes={len(logs.holes)}, zones={len(logs.zones)}"
        return "\n".join(
            [f"Interpretation({counts})", *(finding.sentence for finding in self.findings[:5])]
        )

    @cached_property
    def indices(self) -> pd.DataFrame:
        rows = self._tables.read("indices")
        predicted = {
            f"predicted_{prediction.study}": prediction.values for prediction in self._predictions
        }
        return rows[schema.own_columns(rows)].assign(**predicted)

    @cached_property
    def zones(self) -> pd.DataFrame:
        rows = self._tables.read("zones")
        return rows[schema.own_columns(rows)]

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return self._tables.interpreter.rounds_table()

    @cached_property
    def positions(self) -> pd.DataFrame:
        rows = self.indices.dropna(subset=list(POSITION))
        if rows.empty:
            raise BadInput(
                "No sample has a position. That takes each hole's collar and toe, from the rig's "
                "as-drilled reports or from a table of `holes`."
            )
        rows = rows[[*POSITION, *rows.columns.drop(list(POSITION))]]
        return rows.rename(columns=dict(zip(POSITION, "XYZ", strict=True)))

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self._tables.interpreter)

    @cached_property
    def notes(self) -> list[str]:
        simulated = [
            f"The champion of {prediction.study} learned from simulated data."
            for prediction in self._predictions
            if prediction.is_simulated
        ]
        of_logs = [*baseline_notes(self._tables.interpreter), *_log_notes(self._tables)]
        return list(dict.fromkeys([*of_logs, *self._reading_notes, *simulated]))

    def page(self) -> bytes:
        """Return the page, as one HTML file that needs no network."""
        from rockcore.report.interpretation_page import interpretation_page  # slow to import

        logs = self._tables.interpreter
        return interpretation_page(logs, self.findings, self._predictions, self.notes, self.refused)

    def write_page(self, out: str | Path) -> Path:
        """Save the page.

        Parameters
        ----------
        out : path
            An .html file, which is returned.
        """
        return write_file(self.page(), Path(out))


def interpret(
    store: Store, paths: Sequence[str] = (), sheet: str | None = None, workers: int | None = None
) -> Interpretation:
    """Interpret files, or else the store's logs. The store's champions predict on either."""
    if paths:
        inspection = Inspection(paths, "samples", sheet, workers)
        tables, refused, notes = inspection.built_in, inspection.refused, inspection.notes
    else:
        (tables, refused), notes = _stored_logs(Catalog(store)), []
    if tables.records("samples").empty:
        where = "in these files" if paths else f"in the store {store.url}"
        raise BadInput(" ".join([f"There are no drill logs {where}.", *refused[:3]]))
    if tables.joined.sound.empty:
        raise BadInput(" ".join(["No hole can be interpreted.", *_log_notes(tables)]))
    if tables.interpreter.values.isna().all(axis=None):
        raise BadInput(
            "These logs have no penetration rate, rotation pressure or flushing to interpret. "
            "`rockcore inspect` shows which of their columns were recognised."
        )
    return Interpretation(tables, _predictions(store, tables), refused, notes)


def _stored_logs(catalog: Catalog) -> tuple[BuiltIn, list[str]]:
    """Return a store's tables, and why files were refused in the campaigns that have logs."""
    logged = {part.campaign for part in catalog.parts("samples")}
    refused = [why for name in sorted(logged) for why in catalog.campaigns[name].refused.values()]
    return Tables(catalog).built_in, refused


def _log_notes(tables: BuiltIn) -> list[str]:
    return log_notes(tables.interpreter.troubled_samples)


def _predictions(store: Store, tables: BuiltIn) -> list["Prediction"]:
    """Give each sound sample the prediction, for it or its hole or round, of each champion."""
    if not study_names(store):
        return []
    # Models and pages are slow to import.
    from rockcore.pipeline.predict.logs import LogPredictions
    from rockcore.pipeline.predict.versions import load_version, studies_of_built_in_tables
    from rockcore.report.interpretation_page import Prediction

    predictions = []
    for champion in map(load_version, studies_of_built_in_tables(store)):
        if champion.table_for_logs and (found := LogPredictions.of(champion, tables)).has_inputs:
            by_sample = found.by_sample(tables.read("indices"))
            values, in_domain = by_sample["predicted"], by_sample["in_domain"].eq(True)
            predictions.append(
                Prediction(
                    champion.study, champion.target, champion.is_simulated, values, in_domain
                )
            )
    return predictions


def latest_findings(store: Store) -> list[Finding]:
    """List the zones in a store's latest rounds or ahead of their faces.

    They are read from what `refresh` kept, unless logs have landed or been withdrawn since.
    """
    catalog = Catalog(store)
    with suppress(Damaged):  # or never kept
        kept = store.get_json(_LATEST)
        if kept["state"] == _logs_fingerprint(catalog):
            return [Finding(**fields) for fields in kept["findings"]]
    return _keep_findings(catalog, Tables(catalog).built_in)


def zones_so_far(catalog: Catalog) -> pd.DataFrame:
    """Return every zone in a store's logs, as `zones_met` does. They too are kept."""
    zones = None
    with suppress(Damaged):  # or never kept
        kept = catalog.store.get_json(_ZONES)
        zones = kept["zones"] if kept["state"] == _logs_fingerprint(catalog) else None
    if zones is None:
        zones = _keep_zones(catalog, Tables(catalog).built_in)
    table = pd.DataFrame(zones, columns=ZONE_COLUMNS)
    return table.assign(date=times(table, "date"))


def current_page(store: Store) -> bytes | None:
    """Return the page of a store's logs, or None if it has no sound ones.

    It is the one that was kept, unless the logs or the champions have changed since.
    """
    catalog = Catalog(store)
    if store.exists(_PAGE) and (kept := store.get(_PAGE)).endswith(_page_mark(catalog)):
        return self_contained(kept)
    return _keep_page(catalog, *_stored_logs(catalog))


def refresh(store: Store) -> list[Finding]:
    """Keep the store's findings and page up to date, and list the findings not yet announced."""
    catalog = Catalog(store)
    tables, refused = _stored_logs(catalog)
    found = _keep_findings(catalog, tables)
    _keep_zones(catalog, tables)
    _keep_page(catalog, tables, refused)
    return [finding for finding in found[:_MOST_ANNOUNCED] if not store.exists(_marker(finding))]


def mark_announced(store: Store, finding: Finding) -> None:
    """Record that operators know of a finding, so that the next landing does not repeat it."""
    store.put(_marker(finding), finding.sentence.encode())


def _marker(finding: Finding) -> str:
    return f"{_ANNOUNCED}/{finding.key}"


def _logs_fingerprint(catalog: Catalog) -> str:
    return catalog.fingerprint(("samples", "holes", "rounds"), EVERYTHING)


def _keep_findings(catalog: Catalog, tables: BuiltIn) -> list[Finding]:
    if not catalog.parts("samples"):
        return []
    found = [] if tables.joined.sound.empty else findings(tables.interpreter)
    _keep(catalog, _LATEST, findings=[asdict(finding) for finding in found])
    return found


def _keep_zones(catalog: Catalog, tables: BuiltIn) -> list[list[object]]:
    if not catalog.parts("samples") or tables.joined.sound.empty:
        return []
    zones = zones_met(tables.interpreter).astype({"date": "str"}).to_numpy().tolist()
    _keep(catalog, _ZONES, zones=zones)
    return zones


def _keep(catalog: Catalog, key: str, **found: object) -> None:
    with suppress(OSError):  # a store that is full, or can only be read, is still shown
        catalog.store.put(key, to_sealed_json({"state": _logs_fingerprint(catalog), **found}))


def _page_mark(catalog: Catalog) -> bytes:
    """Return the comment that ends a kept page, and says what it was drawn from."""
    champions = {history.name: history.champion for history in History.of_all(catalog.store)}
    return f"<!-- {digest(_logs_fingerprint(catalog), champions)} -->\n".encode()


def _keep_page(catalog: Catalog, tables: BuiltIn, refused: list[str]) -> bytes | None:
    if tables.joined.sound.empty:
        return None
    store, mark = catalog.store, _page_mark(catalog)
    page = Interpretation(tables, _predictions(store, tables), refused).page() + mark
    with suppress(OSError):  # a store that is full, or can only be read, is still shown
        keep_page(store, _PAGE, page)
    return page
