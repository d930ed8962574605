"""Files to ingest, and where they should go."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike, fspath

from rockcore.errors import BadInput

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class Delivery:
    """A request to ingest.

    Attributes
    ----------
    paths : list of str
        Files, folders or zips.
    campaign : str, optional
        By default, each folder, zip or loose file is a campaign of its own name.
    table, sheet : str, optional
        Where CSV, Excel and Parquet files go, and which sheet of a workbook is read.
    unattended : bool
        From the inbox: every file is kept, and a plain one joins the table that it fits.
    """

    paths: list[str]
    campaign: str | None = None
    table: str | None = None
    sheet: str | None = None
    unattended: bool = False


def as_paths(files: Paths | None) -> list[str]:
    """Return one path or several as a list of texts."""
    if files is None:
        return []
    if isinstance(files, str | PathLike):
        return [fspath(files)]
    if not isinstance(files, list | tuple):
        raise BadInput(f"Give a path or a list of paths, not a {type(files).__name__}.")
    return [fspath(path) for path in files]
