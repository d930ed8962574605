"""How long the site's pages take with a thousand campaigns in the store.

Run as `python -m benchmarks.pages`. The data are simulated. The pages are called in this process
and without Prefect, to which the home page sends two more requests when it is served.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.testclient import TestClient

from benchmarks.timing import cpu_seconds, print_table
from rockcore import Project
from rockcore.pipeline.views.interpret import refresh
from rockcore.simulate import lab
from rockcore.simulate.tunnel import write_campaign
from rockcore.web.service import create_service

CAMPAIGNS = 1_000
QUICK = {"families": "linear", "repeats": 5}


def fill(folder: Path) -> Project:
    """Return a site with a lab study, an ordered study of logs, and a campaign for each day."""
    site, size = (
        Project(folder / "store", workers=1),
        {"holes_per_round": 6, "samples_per_hole": 20},
    )
    write_campaign(folder / "first", 1, 40, **size)
    write_campaign(folder / "next", 41, 1, records=False, **size)
    site.train(folder / "first", table="sdf", target="explosives_kg", name="charge", **QUICK)
    for day in range(CAMPAIGNS - 2):
        lab.cores(6, seed=day).to_csv(path := folder / f"day-{day}.csv", index=False)
        site.ingest(path, table="lab")
    site.train(table="lab", target="ucs_mpa", name="ucs", **QUICK)
    site.ingest(folder / "next")
    refresh(site.store)  # as the `interpret` deployment does after each landing
    write_campaign(folder / "unserved", 42, 1, records=False, **size)
    return site


def measure(site: Project, more_logs: Path) -> None:
    """Time each page; then those that read logs, once more have landed without `serve`."""
    client = TestClient(create_service(site.store))
    upload = client.post(
        "/upload", files={"files": ("new.csv", lab.cores(150).to_csv(index=False))}
    )
    routes = {
        "home": "/",
        "campaigns": "/campaigns",
        "drill logs": "/logs",
        "a study": "/studies/ucs",
        "an ordered study": "/studies/charge",
        "typed values, with a curve": "/studies/ucs?in:is50_mpa=3&vary=is50_mpa",
        "a report": "/models/ucs/reports/1",
        "a preview": upload.url.path,
    }

    def milliseconds(route: str, best_of: int) -> float:
        return 1000 * cpu_seconds(lambda: client.get(route).raise_for_status(), best_of)[0]

    def timed(name: str, route: str) -> dict[str, object]:
        return {
            "page": name,
            "first, ms": milliseconds(route, 1),
            "again, ms": milliseconds(route, 3),
        }

    rows = [timed(name, route) for name, route in routes.items()]
    site.ingest(more_logs)
    rows += [timed(f"{name}, not yet interpreted", routes[name]) for name in ("home", "drill logs")]
    print_table(rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure(fill(Path(scratch)), Path(scratch, "unserved"))
