"""Files to ingest, and where they should go."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath

from rockcore.columns.units import known_unit
from rockcore.common.errors import BadInput
from rockcore.read.clock import stated_order

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class IngestRequest:
    """A request to ingest.

    Attributes
    ----------
    paths : list of str
        Files, folders or zips.
    campaign : str, optional
        By default, each folder, zip or loose file is a campaign of its own name.
    table, sheet : str, optional
        Where CSV, Excel and Parquet files go, and which sheet of a workbook is read.
    replace, add : bool
        Where the ids cannot decide: whether the files correct earlier rows, or add to them.
    units : dict of str to str
        The units of columns whose names have none, where a file or its plain table gives one.
        A pattern such as dd/mm/yyyy is taken out of these, and gives `date_order`.
    unattended : bool
        From the inbox: every file is kept, and a plain one joins the table that it fits.
    date_order : str
        The order of day and month in all the files' dates, if the sender gives it.
    """

    paths: list[str]
    campaign: str | None = None
    table: str | None = None
    sheet: str | None = None
    replace: bool = False
    add: bool = False
    units: Mapping[str, str] = field(default_factory=dict)
    unattended: bool = False
    date_order: str = ""

    def __post_init__(self) -> None:
        if self.replace and self.add:
            raise BadInput("Files either replace rows or add to them. Choose one of the two.")
        units = {
            column_name: unit for column_name, unit in self.units.items() if not stated_order(unit)
        }
        orders = {stated_order(unit) for unit in self.units.values()} - {""}
        if len(orders) > 1:
            raise BadInput(
                "Give one order of day and month, or put the patterns in the column names."
            )
        if orders:
            object.__setattr__(self, "date_order", orders.pop())
            object.__setattr__(self, "units", units)
        for column_name, unit in units.items():
            if not known_unit(unit):
                raise BadInput(f"The unit {unit!r} of {column_name!r} is not known.")


def as_units(pairs: Iterable[str]) -> dict[str, str]:
    """Return the unit of each column, from texts such as `UCS=MPa`."""
    units = {}
    for pair in filter(str.strip, pairs):
        column_name, _, unit = (part.strip() for part in pair.rpartition("="))
        if not column_name:
            raise BadInput(f"{pair!r} gives no unit. Write COLUMN=UNIT, such as UCS=MPa.")
        units[column_name] = unit
    return units


def as_paths(files: Paths | None) -> list[str]:
    """Return one path or several as a list of texts."""
    if files is None:
        return []
    if isinstance(files, str | PathLike):
        return [fspath(files)]
    if not isinstance(files, list | tuple):
        raise BadInput(f"Give a path or a list of paths, not a {type(files).__name__}.")
    return [fspath(path) for path in files]
