"""The command that turns limits into a range of a control. It does not start Prefect."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from rockcore.cli.options import Location, Out, Sheet, open_store
from rockcore.cli.output import exit_if_refused, warn
from rockcore.study.history import History


def solve(
    files: Annotated[
        list[str], Argument(help="A table of the other inputs; or raw logs, with their records.")
    ],
    vary: Annotated[str, Option(metavar="COL", help="The control, such as the charge per delay.")],
    limits: Annotated[
        list[str],
        Option("--limit", metavar="LIMIT", help='On a study, in quotes: "ppv<5". May repeat.'),
    ],
    confidence: Annotated[
        float, Option(help="The least chance that every limit is met at once.")
    ] = 0.95,
    out: Out = None,
    sheet: Sheet = None,
    store: Location = None,
) -> None:
    """Find the range of a control, such as the charge, that meets limits on some studies."""
    from rockcore.common.write import write_table
    from rockcore.pipeline.solve.run import Solver

    solver = Solver.of(partial(History.of, open_store(store)), vary, limits, confidence)
    notes: list[str] = []
    rows, control, refused = solver.solve_paths(files, sheet, notes)
    write_table([rows], out)
    notes += solver.sentences(control)
    warn(dict.fromkeys(notes))
    exit_if_refused(list(refused))
