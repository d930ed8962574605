"""Commands about files, campaigns and tables."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from rockcore.cli.options import (
    AsJson,
    CampaignName,
    Location,
    Out,
    Sheet,
    Version,
    Workers,
    open_store,
)
from rockcore.cli.output import exit_if_refused, say, show_columns, show_json, show_table, warn
from rockcore.common.formatting import counted, listed
from rockcore.pipeline.results import Landing
from rockcore.pipeline.views.listing import list_campaigns

if TYPE_CHECKING:
    from rockcore.read.results import FileReport

Paths = Annotated[list[str], Argument(help="Files, folders or zips.")]
Destination = Annotated[
    str | None,
    Option(
        help=(
            "Where CSV, Excel and Parquet files go: samples, holes, rounds, cores, "
            "or a plain table."
        )
    ),
]
_MOST_FILES_APART, _MOST_LISTED = 20, 40


def inspect(
    paths: Paths,
    table: Destination = None,
    sheet: Sheet = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the rows.")] = False,
) -> None:
    """Show what would be read from some files. Nothing is stored."""
    from rockcore.common.write import write_table
    from rockcore.pipeline.ingest.inspect import Inspection

    seen = Inspection(paths, table, sheet)
    files = [file for file in seen.files if not file.refused]
    notes = dict.fromkeys([*seen.set_aside, *(note for file in files for note in file.notes)])
    if as_csv and files:
        warn(notes)
        write_table([seen.rows(table or seen.main_table())], None)
    elif files:
        show_table(_file_lines(files), left=3)
        for name in seen.tables()[:_MOST_LISTED]:
            say(["", f"{name}: {len(seen.rows(name)):,} rows"])
            show_columns(seen.rows(name))
        say(["", *list(notes)[:_MOST_LISTED]] if notes else [])
    exit_if_refused(seen.refused)


def _file_lines(files: list["FileReport"]) -> list[dict[str, str]]:
    """Return a line for each file; or of many, for all of one format that fill the same tables."""
    kinds = defaultdict(list)
    for file in files:
        kind = (file.format, *file.rows) if len(files) > _MOST_FILES_APART else id(file)
        kinds[kind].append(file)
    lines = []
    for alike in kinds.values():
        rows = sum((Counter(file.rows) for file in alike), Counter[str]())
        lines.append(
            {
                "file": listed((file.name for file in alike), 1),
                "format": alike[0].format,
                "rows": counted({table or "plain": count for table, count in rows.items()}),
            }
        )
    return lines


def ingest(
    paths: Paths,
    campaign: CampaignName = None,
    table: Destination = None,
    sheet: Sheet = None,
    replace: Annotated[
        bool, Option("--replace", help="The files correct earlier rows, where ids cannot tell.")
    ] = False,
    add: Annotated[
        bool, Option("--add", help="The files add to earlier rows, where ids cannot tell.")
    ] = False,
    unit: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=UNIT",
            help="The unit of a column whose name has none, or a date order: date=dd/mm/yyyy.",
        ),
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Add files to the store. Champions forecast the new rounds among them."""
    from rockcore.cli.session import prefect_session
    from rockcore.pipeline.ingest.request import IngestRequest, as_units
    from rockcore.pipeline.runner import LocalRunner

    place = open_store(store)
    request = IngestRequest(paths, campaign, table, sheet, replace, add, as_units(unit or []))
    with prefect_session() as session:
        from rockcore.pipeline.ingest import run as pipeline

        with LocalRunner(workers) as runner:
            campaigns = pipeline.list_and_read(runner, place, request)
        action = partial(pipeline.ingest, store=place, campaigns=campaigns)
        landings = session.run(
            "ingest", campaign or PurePath(paths[0]).name, place, action, workers
        )
    _show_landings(landings, as_json)


def reread(
    campaign: Annotated[str | None, Argument(help="The campaign. By default, all.")] = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Read again, from their kept originals, the files that an earlier release read."""
    from rockcore.cli.session import prefect_session

    place = open_store(store)
    with prefect_session() as session:
        from rockcore.pipeline.ingest import run as pipeline

        action = partial(pipeline.reread, store=place, campaign=campaign)
        landings = session.run("reread", campaign or "all campaigns", place, action, workers)
    if not (landings or as_json):
        say(["No file needs to be read again."])
    _show_landings(landings, as_json)


def _show_landings(landings: list[Landing], as_json: bool) -> None:
    """Print what became of the files, and exit with code 2 if any was refused or waits."""
    if as_json:
        show_json([landing.to_dict() for landing in landings])
    else:
        say(map(str, landings))
    if problems := [sentence for landing in landings for sentence in landing.problems]:
        warn(problems)
        raise Exit(2)


def campaigns(as_json: AsJson = False, store: Location = None) -> None:
    """List the campaigns, with their rows and what is withdrawn, held or waiting."""
    found = list_campaigns(open_store(store))
    if as_json:
        show_json(found)
        return
    if not found:
        say(["There are no campaigns yet."])
        return
    shown = ("campaign", "status", "landed", "files")
    show_table(
        [
            {key: campaign[key] for key in shown} | {"rows": counted(campaign["rows"])}
            for campaign in found
        ],
        left=3,
    )
    say(f"{study}: {why}" for campaign in found for study, why in campaign["held"].items())
    say(f"Refused: {why}" for campaign in found for why in campaign["refused"].values())
    say(f"Waiting: {file['question']}" for campaign in found for file in campaign["waiting"])


def verify(
    repair: Annotated[
        bool, Option("--repair", help="Rebuild what can be. Nothing is deleted.")
    ] = False,
    store: Location = None,
) -> None:
    """Check that the store is whole. The exit code is 1 if damage remains."""
    from rockcore.pipeline.upkeep.verify import verify as verify_store

    result = verify_store(open_store(store), repair)
    say([str(result)])
    warn(result.notes)
    if not result.is_sound:
        raise Exit(1)


def prune(
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be cleared.")] = False,
    store: Location = None,
) -> None:
    """Clear what the store can make again. No row, decision, forecast or model is removed."""
    from rockcore.pipeline.upkeep.prune import prune as prune_store

    say([str(prune_store(open_store(store), dry_run))])


def export(
    table: Annotated[
        str, Argument(help="A built-in or plain table; with --study, a table of results.")
    ],
    study: Annotated[
        str | None, Option(metavar="NAME", help="Take the table from this study's run.")
    ] = None,
    version: Version = None,
    out: Out = None,
    store: Location = None,
) -> None:
    """Write a table as CSV, or to a file."""
    from rockcore.common.write import write_table
    from rockcore.pipeline.views.export import results_table, stored_table

    place = open_store(store)
    write_table(
        [results_table(place, study, version, table) if study else stored_table(place, table)], out
    )
