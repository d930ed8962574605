"""Results to stdout, and everything else to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from typer import Exit

from rockcore.pipeline.results import TrainResult
from rockcore.report import text

if TYPE_CHECKING:
    import pandas as pd


_MOST_NAMES, _MOST_LINES = 8, 9
# A name from a file must not move the cursor or retitle the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {9, 10}, "\ufffd")


def say(lines: Iterable[str]) -> None:
    """Print results, to stdout."""
    for line in lines:
        print(line.translate(_CONTROLS))


def warn(lines: Iterable[str]) -> None:
    """Print notes and errors, to stderr."""
    for line in lines:
        print(line.translate(_CONTROLS), file=sys.stderr)


def exit_if_refused(reasons: list[str]) -> None:
    """Say why files were refused, and then exit with code 2, if any were."""
    if reasons:
        warn(f"Refused: {why}" for why in reasons)
        raise Exit(2)


def show_json(value: Any) -> None:
    """Print a value as JSON."""
    print(json.dumps(value, indent=2))


def show_table(rows: Sequence[Mapping[str, object]], left: int = 1) -> None:
    """Print a table. Its first `left` columns, and any of sentences, are aligned to the left."""
    cells = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    wordy = [at < left or width > 24 for at, width in enumerate(widths)]
    say(
        "  ".join(
            cell.ljust(width) if is_left else cell.rjust(width)
            for cell, width, is_left in zip(row, widths, wordy, strict=True)
        ).rstrip()
        for row in cells
    )


def show_columns(rows: "pd.DataFrame") -> None:
    """Print what each column of a table holds."""
    from rockcore.common.frames import describe_columns

    show_table(describe_columns(rows), left=2)


def show_run(result: TrainResult) -> None:
    """Print a run's data, leaderboard and verdict in brief. The report and the JSON have all."""
    run = result.summary
    data = text.describe_data(run, _MOST_NAMES)
    if (more := len(data) - _MOST_LINES) > 1:
        data[_MOST_LINES:] = [f"The report and --json have {more:,} more notes."]
    say([*data, "", f"Held-out scores over {result.repeats} repeats:"])
    show_table(text.leaderboard_rows(run))
    say(["", *text.describe_scores(run), *text.describe_field(result.field)])
    say(f"Beware: {caution}" for caution in result.cautions if not text.is_about_ranking(caution))
    verdict = "is the new champion" if result.published else "is stored, but not published"
    opening = f"Version {result.version} of {result.study} {verdict}. " if result.is_new else ""
    say(["", opening + result.reason, f"Report: {result.report}"])
