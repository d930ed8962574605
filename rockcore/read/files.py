"""Recognise each file by its content, read it, and gather a batch's rows by kind."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

import pandas as pd

from rockcore.common import schema
from rockcore.common.errors import BadInput
from rockcore.read import clock, limits, stacking
from rockcore.read.formats import ags, boomer, bor, diggs, guh, iredes, logs, sgf, xml
from rockcore.read.formats.logs import Contents, Log
from rockcore.read.mapping import MAPPING_FILE, Mapping
from rockcore.read.results import FileDates, FileReport, Reading, Unreadable
from rockcore.read.tabular.cells import UnclearDates
from rockcore.read.tabular.conventions import NO_CONVENTIONS, Conventions
from rockcore.read.tabular.records import to_records
from rockcore.read.tabular.table import read_table

# Each has `recognises(head: str) -> bool` and `read(content: bytes) -> Contents`. The first to
# recognise a file reads it, and a file that none does is tried as a table.
FORMATS: dict[str, ModuleType] = {
    "iredes": iredes,
    "diggs": diggs,
    "bor": bor,
    "guh": guh,
    "sgf": sgf,
    "ags": ags,
    "boomer": boomer,
}
HEAD_BYTES = 4096


def read_files(
    files: Sequence[tuple[str, bytes]],
    table: str | None = None,
    mapping: Mapping | None = None,
    sheet: str | None = None,
    conventions: dict[str, Conventions] | None = None,
) -> Reading:
    """Read named files. A bad one is refused in its report, and the others are read.

    Parameters
    ----------
    table, sheet
        Where CSV, Excel and Parquet files go, and which sheet to read, unless the mapping says.
    conventions
        By a file's name, the column types and order of dates of the table that it joins.
    """
    batch, reports = _Batch(mapping or Mapping()), []
    for name, content in files:
        report = FileReport(name)
        reports.append(report)
        try:
            if isinstance(content, Unreadable):
                raise BadInput(content.reason)
            if format_ := recognise(name, content):
                report.format = format_
                limits.check("it", len(content), logs.MAX_LOG_BYTES, "bytes")
                batch.add_contents(FORMATS[format_].read(content), report)
            else:
                of_table = (conventions or {}).get(name, NO_CONVENTIONS)
                batch.add_table(content, table, sheet, of_table, report)
        except BadInput as error:
            report.refused = str(error) if str(error).startswith(name) else f"{name}: {error}"
        except MemoryError:  # no fault of the file's
            raise
        except Exception as error:  # one file must not keep thousands from landing
            report.refused = f"{name}: its reader failed ({error!r:.200}). Please report this."
    return Reading(batch.records(reports), reports, batch.plain, batch.dates, batch.chainage_digits)


def recognise(name: str, content: bytes) -> str:
    """Return the rig or lab format that a file's first bytes show, if any."""
    # Every format's marks are ASCII, which this leaves whole in any encoding.
    head = content[:HEAD_BYTES].translate(None, b"\0").decode("ascii", "ignore")
    for format_, reader in FORMATS.items():
        if reader.recognises(head):
            return format_
    if root := xml.root_name(head):
        raise BadInput(f"it is XML of an unknown kind (<{root}>). IREDES and DIGGS are read.")
    if name.rpartition("/")[2] == MAPPING_FILE:
        raise BadInput("a mapping applies only at the top of a campaign's folder. Move it there.")
    return ""


def _no_usable_row(line: int, reason: str) -> BadInput:
    return BadInput(f"none of its rows can be used. Line {line}: {reason}.")


def _constants(constants: dict[str, str], kind: str) -> dict[str, Any]:
    """Return the values that the mapping sets for a file's records, as text or as numbers."""
    typed: dict[str, Any] = {}
    for column, text in constants.items():
        if column == "heading":
            typed[column] = text
        elif column in schema.COLUMNS[kind] and column not in stacking.TIMES:
            is_text = column in stacking.TEXTS
            typed[column] = text if is_text else logs.header_number(f"the mapping's {column}", text)
    return typed


class _Batch:
    """Collects the records of many files in lists, and makes one frame of each kind at the end."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self.logs: list[Log] = []
        self.logged_holes: list[dict[str, Any]] = []
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.plain: dict[str, pd.DataFrame] = {}
        self.dates: dict[str, FileDates] = {}
        self.chainage_digits: dict[str, int] = {}

    def add_contents(self, found: Contents, report: FileReport) -> None:
        name, read = report.name, [log for log in found.logs if len(log.lines)]
        if not (read or found.holes or found.records):
            if not found.rejected:
                raise BadInput("it has no samples or holes. It may be cut short; copy it again.")
            raise _no_usable_row(*found.rejected[0][:2])
        constants = self.mapping.for_file(name).constants
        listed = {"holes": found.holes} if read or found.holes else found.records
        mapped = {kind: _constants(constants, kind) | {schema.FILE: name} for kind in listed}
        for log in read:
            hole = log.hole | mapped["holes"]
            if not hole.get("hole"):
                hole["hole"] = PurePosixPath(name).stem
            if report.format == "boomer" and not hole.get("round"):
                hole["round"] = PurePosixPath(name).parent.name
            self.logged_holes.append(hole)
        self.logs += read
        rows = {
            kind: [record | mapped[kind] for record in of_kind] for kind, of_kind in listed.items()
        }
        rows[schema.REJECTED] = [
            {"reason": reason, "text": text, schema.FILE: name, schema.LINE: line}
            for line, reason, text in sorted(found.rejected)
        ]
        counts = {"samples": sum(len(log.lines) for log in read), "holes": len(read)}
        for kind, added in rows.items():
            self.rows[kind] += added
            counts[kind] = counts.get(kind, 0) + len(added)
        report.rows = {kind: count for kind, count in counts.items() if count}
        report.table, report.notes = next(iter(report.rows)), found.notes

    def add_table(
        self,
        content: bytes,
        kind: str | None,
        sheet: str | None,
        conventions: Conventions,
        report: FileReport,
    ) -> None:
        name, rule = report.name, self.mapping.for_file(report.name)
        kind = rule.table or kind or ""
        if stated := clock.stated_order(" ".join(unit or "" for _, unit in rule.columns.values())):
            conventions = replace(conventions, stated_order=stated)
        table = read_table(name, content, rule.sheet or sheet, conventions)
        try:
            if kind == "samples" and (rig := rule.constants.pop("rig", None)):
                table = to_records(table, kind, name, Mapping(files={"*": rule}))
                table.rows[stacking.MAPPED_RIG] = rig
            elif kind in schema.RECORDS:
                table = to_records(table, kind, name, self.mapping)
        except UnclearDates as unclear:  # the table that it joins may yet settle them
            report.format, report.table = table.format, kind
            self.dates[name] = FileDates(unclear={"": str(unclear)})
            raise
        self.dates[name] = FileDates(next(iter(table.date_orders), ""), table.unclear)
        if table.chainage_digits:
            self.chainage_digits[name] = table.chainage_digits
        if table.rows.empty:
            raise _no_usable_row(*table.rejected[[schema.LINE, "reason"]].iloc[0])
        table.rows[schema.FILE] = name
        if kind in schema.RECORDS:
            self.frames[kind].append(table.rows)
        else:
            self.plain[name] = table.rows
        report.format, report.table, report.notes = table.format, kind, table.notes
        report.rows = {kind: len(table.rows)}
        if len(table.rejected):
            self.frames[schema.REJECTED].append(table.rejected.assign(**{schema.FILE: name}))
            report.rows[schema.REJECTED] = len(table.rejected)

    def records(self, reports: list[FileReport]) -> dict[str, pd.DataFrame]:
        frames = self.frames
        if frames["samples"]:
            samples, holes = stacking.identify_logs(stacking.stack(frames["samples"], "samples"))
            frames["samples"] = [samples]
            counts = holes[schema.FILE].value_counts().to_dict()
            for report in (report for report in reports if report.name in counts):
                report.rows["holes"] = counts[report.name]
            frames["holes"].append(holes)
        if self.logs:
            samples, holes = stacking.stack_logs(self.logs, self.logged_holes)
            frames["samples"].append(samples)
            frames["holes"].append(holes)
        for kind, rows in self.rows.items():
            if rows:
                frames[kind].append(stacking.conform(pd.DataFrame(rows), kind))
        return {kind: stacking.stack(parts, kind) for kind, parts in frames.items() if parts}
