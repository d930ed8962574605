"""Commands for a ground investigation. None starts Prefect or writes to the store."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rockcore.cli.options import AsJson, Location, Out, Sheet, StudyName, Version
from rockcore.cli.output import exit_if_refused, say, show_json, warn

if TYPE_CHECKING:
    import pandas as pd


def equation(
    name: StudyName,
    limit: Annotated[
        list[float] | None,
        Option(metavar="X", help="A limit for a site law's table of charges. May repeat."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.xlsx", help="Also write a workbook of live formulas.")
    ] = None,
    as_json: AsJson = False,
    version: Version = None,
    store: Location = None,
) -> None:
    """Print a study's site law, or else the simplest equation that its rows support."""
    from rockcore.project import Project

    found = Project(store).equation(name, limits=limit, version=version, out=out)
    if as_json:
        show_json(found.to_dict())
    else:
        say([str(found)])


def characteristic(
    target: Annotated[str, Option(metavar="COL", help="The measured column.")],
    files: Annotated[
        list[str] | None, Argument(help="Files, folders or zips. Default: the store.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Give a row for each value, such as of rock_type. May repeat."),
    ] = None,
    distribution: Annotated[str, Option(help="lognormal or normal.")] = "lognormal",
    tail: Annotated[
        str | None,
        Option(
            help="low or high: the side to err on. Default: by the target's name, or else both."
        ),
    ] = None,
    study: Annotated[
        str | None,
        Option(metavar="NAME", help="Add, apart, what this study infers from the point loads."),
    ] = None,
    table: Annotated[str | None, Option(help="Default: the one that has the target.")] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="The column that names holes, or `none`.")
    ] = None,
    trust: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column whose odd values are right, and no slip. May repeat."),
    ] = None,
    sheet: Sheet = None,
    out: Out = None,
    store: Location = None,
) -> None:
    """Print values to design with: the cautious mean and the 5% fractile."""
    from rockcore.project import Project

    find = partial(
        Project(store).characteristic, files, target=target, by=by, distribution=distribution,
        tail=tail, study=study, table=table, group=group, trust=trust, sheet=sheet,
    )  # fmt: skip
    _write(find, out)


def suggest(
    name: StudyName,
    files: Annotated[
        list[str] | None,
        Argument(help="Point loads, or a table of specimens. Default: those in the store."),
    ] = None,
    count: Annotated[int, Option(help="How many tests to suggest.")] = 10,
    version: Version = None,
    sheet: Sheet = None,
    out: Out = None,
    store: Location = None,
) -> None:
    """Rank untested specimens by what a test would teach a study, with a reason for each."""
    from rockcore.project import Project

    find = partial(Project(store).suggest, name, files, count=count, version=version, sheet=sheet)
    _write(find, out)


def _write(find: Callable[[], "pd.DataFrame"], out: Path | None) -> None:
    from rockcore.common.write import write_table

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Refused: ")  # these are printed last
        rows = find()
    write_table([rows], out)
    warn(rows.attrs["notes"])
    exit_if_refused(rows.attrs["refused"])
