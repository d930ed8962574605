"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import os
import sys

import typer

from rockcore.cli import data, decisions, demo, ground, interpret, models, serving, solve, training
from rockcore.cli.output import warn
from rockcore.common.errors import BadInput, RockcoreError, worded
from rockcore.common.wording import as_flag

app = typer.Typer(
    help="Honest models of rock strength, charge and overbreak from drill campaigns.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo, data.inspect, data.ingest, data.reread, interpret.interpret, training.train,
    training.retrain, models.predict, solve.solve, models.models, models.monitor, models.summary,
    decisions.promote, decisions.rollback, data.campaigns, decisions.withdraw, decisions.restore,
    data.export, models.report, serving.serve, ground.equation, ground.characteristic,
    ground.suggest, data.verify, data.prune,
):  # fmt: skip
    app.command()(command)


def main() -> None:
    """Run a command. Exit with code 2 on bad input, and with 1 on any other failure."""
    import rockcore.common.process_setup  # noqa: F401

    # Windows gives a file or a pipe its local code page, which may lack R² or a site's name.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        app()
    except (RockcoreError, OSError) as error:
        warn([f"Error: {worded(error, as_flag)}"])
        sys.exit(2 if isinstance(error, BadInput) else 1)
    except MemoryError:
        sys.exit("Error: there is not enough memory. Send the files in smaller parts.")
    finally:
        gc.freeze()
