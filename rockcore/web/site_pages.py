"""The home page, the campaigns, and the page that follows a run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response

from rockcore.common.errors import BadInput, RockcoreError
from rockcore.flows.outcome import TROUBLES
from rockcore.pipeline.views.interpret import current_page, latest_findings
from rockcore.pipeline.views.listing import list_campaigns
from rockcore.pipeline.views.overview import overview
from rockcore.pipeline.views.period import list_periods, summarise_period
from rockcore.store.catalog import Catalog
from rockcore.store.ledger import Ledger
from rockcore.store.objects import Store
from rockcore.web.addresses import bracketed
from rockcore.web.champions import Champions
from rockcore.web.templating import go_to, page, sandboxed

if TYPE_CHECKING:
    from rockcore.web.runs import Runs

_CAMPAIGNS_A_PAGE = 50
router = APIRouter(include_in_schema=False)
Text = Annotated[str, Form()]


@dataclass(frozen=True)
class Site:
    """What the pages show and act on. Without `runs` they can change nothing."""

    store: Store
    champions: Champions
    runs: "Runs | None"

    def connected(self) -> "Runs":
        """Return the link to Prefect, which every change needs."""
        if not self.runs:
            raise RockcoreError("Changes need Prefect. Start the pages with `rockcore serve`.")
        return self.runs

    def start(self, flow: str, **parameters: Any) -> Response:
        """Start a deployment, and send the browser to its run."""
        return go_to(f"/runs/{self.connected().start(flow, **parameters)}")


async def _site(request: Request) -> Site:
    return request.app.state.site


ThisSite = Annotated[Site, Depends(_site)]


def checked_reason(reason: str) -> str:
    """Return the trimmed reason for a decision, which must have one."""
    if not reason.strip():
        raise BadInput("Fill in the reason. It is kept in the history, for whoever comes next.")
    return reason.strip()


@router.get("/")
def home(site: ThisSite) -> Response:
    """Show what needs attention, the latest forecasts and each study."""
    zones, unfinished, failed, outage = list[Any](), list[Any](), list[Any](), ""
    try:
        zones = latest_findings(site.store)
        if site.runs:
            unfinished, failed = site.runs.unfinished_and_failed()
    except RockcoreError as error:  # the rest of the page is still of use
        outage = str(error)
    return page(
        "home",
        site=overview(site.store),
        zones=zones,
        unfinished=unfinished,
        failed=failed,
        outage=outage,
    )


@router.get("/logs")
def logs(site: ThisSite) -> Response:
    """Show the interpretation of the store's logs."""
    if not (drawn := current_page(site.store)):
        raise HTTPException(404, "The store has no drill logs with sound samples yet.")
    return sandboxed(drawn)


@router.get("/summary")
def summaries(site: ThisSite) -> Response:
    """List the weeks and months that have something to sum up."""
    return page("summaries", periods=list_periods(site.store))


@router.get("/summary/{period}")
def summary(site: ThisSite, period: str) -> Response:
    """Show a week or a month, ready to print."""
    return sandboxed(summarise_period(site.store, period).page())


@router.get("/campaigns")
def campaigns(site: ThisSite, find: str = "", start: Annotated[int, Query(ge=0)] = 0) -> Response:
    """List the campaigns, the latest first."""
    found = [
        campaign
        for campaign in reversed(list_campaigns(site.store))
        if find.strip().casefold() in campaign["campaign"].casefold()
    ]
    end = start + _CAMPAIGNS_A_PAGE
    events = Ledger(site.store, "catalog").events
    decided = {
        event["campaign"]: event for event in events if event["kind"] in ("withdraw", "restore")
    }
    return page(
        "campaigns",
        decided=decided,
        campaigns=found[start:end],
        count=len(found),
        find=find,
        start=start,
        end=end,
    )


@router.post("/campaigns/{action}")
def decide(
    site: ThisSite,
    action: Literal["withdraw", "restore"],
    campaign: Text,
    reason: Text = "",
    by: Text = "",
) -> Response:
    """Withdraw or restore a campaign."""
    Catalog(site.store).campaign(campaign)
    return site.start(action, campaign=campaign, reason=checked_reason(reason), by=by)


@router.post("/waiting")
def answer(
    site: ThisSite,
    place: Text,
    campaign: Text = "",
    table: Text = "",
    rows: Annotated[Literal["", "replace", "add"], Form()] = "",
    units: Text = "",
) -> Response:
    """Land a file that waits, with its sender's choice."""
    if not (file := Catalog(site.store).waiting.get(place)):
        raise BadInput("That file no longer waits.")
    return site.start(
        "ingest",
        path=place,
        campaign=campaign or file.campaign,
        table=table or file.table,
        sheet=file.sheet or "",
        replace=rows == "replace",
        add=rows == "add",
        units=units,
    )


@router.get("/runs/{run}")
def follow(site: ThisSite, run: UUID, request: Request) -> Response:
    """Show a run's progress, or its outcome."""
    runs = site.connected()
    found = runs.read(run)
    assert found.state
    ui_url = runs.ui_url.replace("{host}", bracketed(request.url.hostname or ""))
    study = found.parameters.get("name")
    return page(
        "run",
        run=found,
        troubles=TROUBLES,
        stages=[] if found.state.is_final() else runs.progress(found.id),
        in_prefect=f"{ui_url}/runs/flow-run/{found.id}",
        study=study if found.state.is_completed() else None,
    )
