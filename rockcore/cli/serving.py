"""The command that runs a site unattended."""

import os
import sys
from contextlib import suppress
from typing import Annotated

from typer import Option

from rockcore.cli.options import Location, Workers, open_store
from rockcore.cli.output import say
from rockcore.common.names import checked_name


def serve(
    host: Annotated[
        str, Option(help="Any address but loopback needs ROCKCORE_PASSWORD.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="Of the Prefect UI and API.")] = 4200,
    service_port: Annotated[int, Option(min=0, max=65535, help="Of the HTTP service.")] = 4201,
    nightly: Annotated[
        str | None,
        Option(
            envvar="ROCKCORE_NIGHTLY",
            metavar="CRON|off",
            help="When to retrain, in the zone of $TZ or else UTC. Default: 0 2 * * *, or as "
            "edited in the Prefect UI.",
        ),
    ] = None,
    settle: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long files in the inbox must lie still.")
    ] = 10,
    site: Annotated[
        str, Option(help="Tells this store's deployments from another's on one Prefect server.")
    ] = "",
    workers: Workers = None,
    store: Location = None,
) -> None:
    """Start Prefect with its UI, a worker, the inbox watch and the HTTP service."""
    from rockcore.deployments.serve import Serving, serve

    if workers:
        os.environ["ROCKCORE_WORKERS"] = str(workers)
    asked = Serving(
        open_store(store),
        host,
        port,
        service_port,
        site and checked_name(site, "site"),
        nightly,
        settle,
    )

    def tell(lines: list[str]) -> None:
        say(lines)
        sys.stdout.flush()

    with suppress(KeyboardInterrupt):
        serve(asked, tell)
