"""The command that reads the rock from logs. It does not start Prefect."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rockcore.cli.options import Location, Out, Sheet, Workers, open_store
from rockcore.cli.output import exit_if_refused, warn

_MOST_FINDINGS = 10


def interpret(
    paths: Annotated[
        list[str] | None,
        Argument(help="Logs, as files, folders or zips. Default: those in the store."),
    ] = None,
    out: Out = None,
    zones: Annotated[
        Path | None, Option(help="Also write the weak, hard, fractured and wet zones.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also draw the rock on a page.")
    ] = None,
    positions: Annotated[
        Path | None, Option(help="Also write the samples as X, Y, Z points, for CAD or GIS.")
    ] = None,
    sheet: Sheet = None,
    workers: Workers = None,
    store: Location = None,
) -> None:
    """Read the rock from drill logs, with no labels: relative indices and zones."""
    from rockcore.common.write import write_table
    from rockcore.pipeline.views import interpret as pipeline

    result = pipeline.interpret(open_store(store), paths or (), sheet, workers)
    if positions:
        write_table([result.positions], positions)
    if zones:
        write_table([result.zones], zones)
    if report:
        result.write_page(report)
    write_table([result.indices], out)
    sentences = [finding.sentence for finding in result.findings]
    if len(sentences) > _MOST_FINDINGS:
        sentences[_MOST_FINDINGS:] = [f"--zones lists {len(sentences) - _MOST_FINDINGS} more."]
    warn([*(sentences or ["No zone was found in the latest holes."]), *result.notes])
    exit_if_refused(result.refused)
