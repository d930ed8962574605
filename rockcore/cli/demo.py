"""A tour of the commands, on simulated data."""

import os
import shutil
import sys
from pathlib import Path

from typer import Context

from rockcore.cli.options import Location, Workers
from rockcore.cli.output import say
from rockcore.common.formatting import command_line

_FOLDER = Path("rockcore-demo")
_CORES = [
    "train {0}/simulated-cores.csv --target ucs_mpa --name demo",
    "predict demo {0}/simulated-new-cores.csv",
]
_TUNNEL = [
    "ingest {0}/simulated-month-1 {0}/simulated-month-2 {0}/simulated-month-3",
    "train --table sdf --filter site=simulated-tunnel --target explosives_kg --name demo-charge"
    " --effort quick --repeats 10",
    "ingest {0}/simulated-month-4",
    "retrain demo-charge",
    "predict demo-charge {0}/simulated-next-round",
]
_PAGES = "http://127.0.0.1:4201/"
_ROUNDS_A_MONTH, _HOLES_A_ROUND = 15, 6


def demo(context: Context, workers: Workers = None, store: Location = None) -> None:
    """Simulate cores and a tunnel in ./rockcore-demo, train on them, retrain and predict."""
    from rockcore.cli.session import prefect_session
    from rockcore.learn.settings import Recipe
    from rockcore.tasks.fork_server import start_fork_server

    if workers:
        os.environ["ROCKCORE_WORKERS"] = str(workers)
    say(["These cores and this tunnel are simulated."])
    # Logs go to tables that studies share, so simulated ones keep out of the default store.
    stores = ((_CORES, store), (_TUNNEL, store or f"{_FOLDER}/rockcore-store"))
    with prefect_session() as session:
        from rockcore.pipeline.train.run import modules_for_fitting

        start_fork_server(modules_for_fitting([Recipe()]))
        _simulate()
        if session.own_server:
            session.own_server.wait()
        for commands, place in stores:
            for command in commands:
                words = command.format(_FOLDER).split() + (["--store", place] if place else [])
                say(["", f"$ rockcore {command_line(words)}"])
                context.find_root().command.main(words, standalone_mode=False)
    command = command_line([_program(), "serve", "--store", stores[-1][1]])
    say(["", f"To see the tunnel on the site's pages, run `{command}`", f"and open {_PAGES}"])


def _program() -> str:
    """Return what to type to run rockcore, which need not be on the PATH."""
    return "rockcore" if shutil.which("rockcore") else sys.argv[0]


def _simulate() -> None:
    from rockcore.simulate.lab import cores
    from rockcore.simulate.tunnel import write_campaign

    _FOLDER.mkdir(exist_ok=True)
    cores(150, seed=0).to_csv(_FOLDER / "simulated-cores.csv", index=False)
    new = cores(6, seed=1).drop(columns="ucs_mpa")
    new.to_csv(_FOLDER / "simulated-new-cores.csv", index=False)
    for month in range(4):
        folder, first = _FOLDER / f"simulated-month-{month + 1}", month * _ROUNDS_A_MONTH + 1
        write_campaign(folder, first, _ROUNDS_A_MONTH, holes_per_round=_HOLES_A_ROUND)
    folder, first = _FOLDER / "simulated-next-round", 4 * _ROUNDS_A_MONTH + 1
    write_campaign(folder, first, 1, holes_per_round=_HOLES_A_ROUND, records=False)
