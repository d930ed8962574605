"""A campaign's mapping file: what its files do not say about themselves."""

import math
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from rockcore.columns.units import factor, split_unit
from rockcore.common import schema
from rockcore.common.errors import BadInput, unknown
from rockcore.read import limits
from rockcore.read.text import decode

MAPPING_FILE = "rockcore.toml"
_PLACE = ("site", "rig", "round")
# It is no built-in column, since a file's own `Drive` or `Bench` keeps its name.
_HEADING = "heading"
_KNOWN = sorted({column for columns in schema.COLUMNS.values() for column in columns})


@dataclass
class Rule:
    """How to read some files.

    Attributes
    ----------
    columns
        For each column name, the built-in column and the unit or date pattern that the file uses.
    constants
        Values of built-in columns, and the heading, for rows that give none.
    """

    table: str | None = None
    sheet: str | None = None
    columns: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)


@dataclass
class Mapping:
    """What holds for the whole campaign, and rules by file pattern."""

    site: str | None = None
    rig: str | None = None
    round: str | None = None
    files: dict[str, Rule] = field(default_factory=dict)

    @classmethod
    def parse(cls, name: str, content: bytes) -> "Mapping":
        """Read a mapping file, refusing any key or column that means nothing."""
        limits.check(name, len(content), limits.MAX_MAPPING_BYTES, "bytes")
        try:
            top = _section(tomllib.loads(decode(content)), "the file", (*_PLACE, _HEADING, "files"))
            files = _section(top.pop("files", {}), "files")
            rules = {pattern: _rule(pattern, section) for pattern, section in files.items()}
            if _HEADING in top:
                rules = {"*": rules.pop("*", Rule())} | rules
                rules["*"].constants.setdefault(_HEADING, _text(_HEADING, top.pop(_HEADING)))
            return cls(**{key: _text(key, value) for key, value in top.items()}, files=rules)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{name}: {error}") from error

    def for_file(self, name: str) -> Rule:
        """All that applies to a file, by its path in the campaign; later patterns win."""
        rule = Rule(constants={key: value for key in _PLACE if (value := getattr(self, key))})
        for pattern, file_rule in self.files.items():
            if fits(name, pattern):
                rule.table = file_rule.table or rule.table
                rule.sheet = file_rule.sheet or rule.sheet
                rule.columns |= file_rule.columns
                rule.constants |= file_rule.constants
        return rule


def fits(name: str, pattern: str) -> bool:
    """Whether a file's path in its campaign, or its own name, is or matches the pattern."""
    path, wanted = name.casefold(), pattern.casefold()
    return any(
        spelling == wanted or fnmatchcase(spelling, wanted)
        for spelling in (path, path.rpartition("/")[2])
    )


def _rule(pattern: str, section: Any) -> Rule:
    where = f'files."{pattern}"'
    section = _section(
        section, where, ("table", "sheet", "columns", "constants", *_PLACE, _HEADING)
    )
    table, sheet = (
        _text(key, section[key]) if key in section else None for key in ("table", "sheet")
    )
    if table and table.casefold() in schema.RECORDS:
        table = table.casefold()
    known = schema.COLUMNS.get(table or "", _KNOWN)
    constants = _section(section.get("constants", {}), f"{where}.constants", [*known, _HEADING])
    constants |= {key: section[key] for key in (*_PLACE, _HEADING) if key in section}
    columns = _section(section.get("columns", {}), f"{where}.columns")
    if table and table not in schema.RECORDS and (columns or constants):
        raise BadInput(
            f"{where} has columns or constants, which only the tables "
            f"{', '.join(schema.RECORDS)} take, but its table is {table!r}."
        )
    return Rule(
        table,
        sheet,
        {
            column_name: _column(column_name, meaning, known)
            for column_name, meaning in columns.items()
        },
        {key: _text(key, value) for key, value in constants.items()},
    )


def _column(column_name: str, entry: Any, known: Collection[str]) -> tuple[str, str | None]:
    entry = {"column": entry} if isinstance(entry, str) else entry
    entry = _section(entry, repr(column_name), ("column", "unit"))
    column = _text(f"the column of {column_name!r}", entry.get("column"))
    if column not in known:
        raise unknown("built-in column", column, known)
    unit = _text("unit", entry["unit"]) if "unit" in entry else None
    if unit and (wanted := split_unit(column)[1]):
        factor(unit, wanted)
    return column, unit


def _section(entry: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise BadInput(f"{where} is {entry!r:.60}, expected a table of `key = value`.")
    for key in entry:
        if keys is not None and key not in keys:
            raise BadInput(f"in {where}: {unknown('key', key, keys)}")
    return entry


def _text(key: str, value: Any) -> str:
    endless = isinstance(value, float) and not math.isfinite(value)
    if value is None or endless or isinstance(value, dict | list | bool):
        raise BadInput(f"{key} is {value!r:.60}, expected text or a number.")
    return str(value).strip()
