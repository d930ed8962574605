"""Reading the rock from the store's logs, after each landing."""

from rockcore.flows.base import rock_flow
from rockcore.flows.outcome import FlowOutcome
from rockcore.pipeline.runner import step
from rockcore.pipeline.views.interpret import mark_announced, refresh
from rockcore.store.objects import Store
from rockcore.tasks.notices import emit, show_text
from rockcore.tasks.runner import PrefectRunner


@rock_flow("interpret", lambda form: "the latest logs")
def interpret() -> FlowOutcome:
    """Find the zones in the store's logs, and announce those that lie ahead of the face."""
    store = Store()
    with PrefectRunner(store) as runner:
        found = runner.run(step("interpret the logs", refresh, store))
    if found:
        show_text("zones", "New zones ahead of the face", [finding.sentence for finding in found])
    for finding in found:
        emit("zone.found", store, finding.round or finding.site or "logs", finding.sentence)
        mark_announced(store, finding)
    if not found:
        return FlowOutcome("Unchanged", "found no new zone", "No new zone lies ahead of the face.")
    sentences = "\n".join(finding.sentence for finding in found)
    return FlowOutcome("Zones found", f"found new zones: {len(found)}", sentences)
