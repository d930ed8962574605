"""Commands about versions and champions. None starts Prefect."""

import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rockcore.cli.options import (
    AsJson,
    Location,
    Out,
    Sheet,
    StudyName,
    Version,
    open_store,
)
from rockcore.cli.output import exit_if_refused, say, show_json, show_table, warn
from rockcore.common.formatting import percent
from rockcore.pipeline.views.listing import list_studies
from rockcore.report.metrics import score_cells
from rockcore.study.history import History


def predict(
    name: StudyName,
    files: Annotated[
        list[str], Argument(help="A table of inputs; or raw logs, as files, a folder or a zip.")
    ],
    version: Version = None,
    out: Out = None,
    confidence: Annotated[float, Option(help="How often the interval should hold.")] = 0.9,
    limit: Annotated[
        float | None,
        Option(help="Add `p_above`, the chance of more than this, in the target's unit."),
    ] = None,
    quantiles: Annotated[
        list[float] | None,
        Option("--quantile", help="Add the quantile at this level, such as 0.95. May be repeated."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also draw the predictions on a page.")
    ] = None,
    sheet: Sheet = None,
    table: Annotated[
        str | None,
        Option(help="point_loads or cores: the rows of a ground investigation to predict for."),
    ] = None,
    by_round: Annotated[
        bool, Option("--by-round", help="One row for each round, not for each hole or sample.")
    ] = False,
    as_of: Annotated[
        int | None, Option(metavar="N", help="Know only what a stored forecast's `as_of` knew.")
    ] = None,
    store: Location = None,
) -> None:
    """Predict with a study's champion, with an interval and a check of each row's domain."""
    import pandas as pd

    from rockcore.common.write import write_file, write_table
    from rockcore.pipeline.predict.files import predict_paths
    from rockcore.pipeline.predict.versions import load_champion
    from rockcore.study.by_round import answers_by_round
    from rockcore.study.questions import Questions, without_grid

    champion, notes = load_champion(name, store, version, as_of), list[str]()
    has_rounds = bool(by_round or report or champion.table_for_logs)
    champion = champion.asked(Questions.of(limit, quantiles, has_rounds))
    parts, of_logs, refused = predict_paths(champion, files, confidence, sheet, notes, table)
    if report:
        from rockcore.report.prediction_page import prediction_page

        parts = list(parts)
        cautions = [*(f"Refused: {why}" for why in refused), *notes]
        write_file(prediction_page(champion, parts, of_logs, confidence, cautions), report)
    if by_round:
        parts = [answers_by_round(pd.concat(parts, ignore_index=True), champion)]
    elif of_logs:
        from rockcore.report.rounds import round_sentences

        rows = pd.concat(parts := list(parts), ignore_index=True)
        notes += round_sentences(rows, champion, confidence)
    write_table(map(without_grid, parts), out)
    if champion.is_simulated:
        notes.append("This model learned from simulated data.")
    warn(dict.fromkeys(notes))
    exit_if_refused(list(refused))


def models(
    name: Annotated[
        str | None, Argument(help="A study, to list its versions and decisions.")
    ] = None,
    as_json: AsJson = False,
    store: Location = None,
) -> None:
    """List the studies and their champions."""
    place = open_store(store)
    if name is None:
        found = list_studies(place)
        if as_json:
            show_json(found)
        elif not found:
            say(["There are no studies yet."])
        else:
            any_rests = any(entry["resting"] for entry in found)
            rows = [
                {name: entry[name] for name in ("study", "target", "table")}
                | {"champion": entry["champion"] or "none"}
                | {name: entry[name] for name in ("versions", "rows")}
                | scores
                | ({"resting": entry["resting"]} if any_rests else {})
                for entry, scores in zip(found, score_cells(found), strict=True)
            ]
            show_table(rows, left=3)
        return
    study = History.of(place, name).describe()
    if as_json:
        show_json(study)
        return
    bounds = "set" if "classes" in study["versions"][-1] else "interval"
    marked = {study["champion"]: f"{study['champion']} champion"}
    rows = [
        {
            "version": marked.get(version["version"], version["version"]),
            "made": version["time"],
            "rows": f"{version['rows']:,}",
            **scores,
            f"{bounds} covered": percent(version["coverage"]),
        }
        for version, scores in zip(study["versions"], score_cells(study["versions"]), strict=True)
    ]
    show_table(rows, left=2)
    say([""])
    show_table(
        [decision | {"version": decision["version"] or ""} for decision in study["history"]], left=2
    )


def monitor(
    name: StudyName,
    by: Annotated[
        str, Option(metavar="row|campaign|week|month", help="What each line of the table is of.")
    ] = "campaign",
    store: Location = None,
) -> None:
    """Set a study's forecasts against what was measured later: error, bias, coverage and drift."""
    from rockcore.common.write import write_table
    from rockcore.pipeline.track.monitor import monitor

    rows, notes = monitor(History.of(open_store(store), name), by)
    write_table([rows], None)
    if rows.empty:
        notes.append(f"No new row has been measured while study {name} had a champion.")
    warn(notes)


def summary(
    period: Annotated[
        str, Argument(help="Such as 2024-W03 or 2024-01; or week or month, for the latest.")
    ] = "week",
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Save it as a page to print.")
    ] = None,
    store: Location = None,
) -> None:
    """Sum up a week or a month: rounds, metres, forecasts, zones, holds and decisions."""
    from rockcore.pipeline.views.period import summarise_period

    found = summarise_period(open_store(store), period)
    say([str(found), *([f"Page: {found.write_page(out)}"] if out else [])])
    warn(found.notes)


def report(
    name: StudyName,
    version: Annotated[
        int | None, Option(help="Default: the champion, or else the latest.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Save a copy, and open nothing.")
    ] = None,
    store: Location = None,
) -> None:
    """Open a version's report in the browser, and print where it is."""
    from rockcore.pipeline.views.report import report_file

    path = report_file(open_store(store), name, version, out)
    say([str(path)])
    if not out and (sys.stdout.isatty() or "BROWSER" in os.environ):
        webbrowser.open(path.resolve().as_uri())
