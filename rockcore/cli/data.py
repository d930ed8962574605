"""Commands about files, campaigns and tables."""

from functools import partial
from pathlib import PurePath
from typing import Annotated

from typer import Argument, Option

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
from rockcore.formatting import counted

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
_MOST_FILES_LISTED = 40


def inspect(
    paths: Paths,
    table: Destination = None,
    sheet: Sheet = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the rows.")] = False,
) -> None:
    """Show what would be read from some files. Nothing is stored."""
    from rockcore.pipeline.inspect import Inspection
    from rockcore.write import write_table

    seen = Inspection(paths, table, sheet)
    files = [file for file in seen.files if not file.refused]
    notes = dict.fromkeys(note for file in files for note in file.notes)
    if as_csv and files:
        warn(notes)
        write_table([seen.rows(table or next(iter(seen.tables())))], None)
    elif files:
        listed = [
            {
                "file": f.name,
                "format": f.format,
                "rows": counted({k or "plain": n for k, n in f.rows.items()}),
            }
            for f in files
        ]
        show_table(listed[:_MOST_FILES_LISTED], left=3)
        say(
            [f"and {len(files) - _MOST_FILES_LISTED:,} more files"]
            * (len(files) > _MOST_FILES_LISTED)
        )
        for name in seen.tables()[:_MOST_FILES_LISTED]:
            say(["", f"{name}: {len(seen.rows(name)):,} rows"])
            show_columns(seen.rows(name))
        say(["", *list(notes)[:_MOST_FILES_LISTED]] if notes else [])
    exit_if_refused([file.refused for file in seen.files if file.refused])


def ingest(
    paths: Paths,
    campaign: CampaignName = None,
    table: Destination = None,
    sheet: Sheet = None,
    workers: Workers = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """Add files to the store. Champions score the new rounds among them."""
    from rockcore.cli.session import prefect_session
    from rockcore.pipeline.ingest.request import Delivery
    from rockcore.pipeline.runner import LocalRunner

    place, delivery = open_store(store), Delivery(paths, campaign, table, sheet)
    with prefect_session() as session:
        from rockcore.pipeline.ingest import run as pipeline

        with LocalRunner(workers) as runner:
            arrivals = pipeline.read_delivery(runner, place, delivery)
        action = partial(pipeline.ingest, store=place, arrivals=arrivals)
        landings = session.run(
            "ingest", campaign or PurePath(paths[0]).name, place, action, workers
        )
    show_json([landing.to_dict() for landing in landings]) if as_json else say(map(str, landings))
    exit_if_refused([why for landing in landings for why in landing.refused.values()])


def campaigns(as_json: AsJson = False, store: Location = None) -> None:
    """List the campaigns, with their rows and whether they are withdrawn or held."""
    from rockcore.pipeline.listing import list_campaigns

    found = list_campaigns(open_store(store))
    if as_json or not found:
        show_json(found) if as_json else say(["There are no campaigns yet."])
        return
    shown = ("campaign", "status", "landed", "files")
    show_table(
        [{key: each[key] for key in shown} | {"rows": counted(each["rows"])} for each in found],
        left=3,
    )
    say(f"{study}: {why}" for each in found for study, why in each["held"].items())
    say(f"Refused: {why}" for each in found for why in each["refused"].values())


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
    from rockcore.pipeline.export import results_table, stored_table
    from rockcore.write import write_table

    place = open_store(store)
    write_table(
        [results_table(place, study, version, table) if study else stored_table(place, table)], out
    )
