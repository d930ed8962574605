"""Clearing the store's caches, each night."""

from rockcore.flows.base import rock_flow
from rockcore.flows.outcome import FlowOutcome
from rockcore.pipeline.runner import step
from rockcore.pipeline.upkeep.prune import prune as prune_store
from rockcore.store.objects import Store
from rockcore.tasks.runner import PrefectRunner


@rock_flow("prune", lambda form: "the store")
def prune(dry_run: bool = False) -> FlowOutcome:
    """Clear what the store can make again: finished fits, and the reports of old versions.

    Args:
        dry_run: Only say what would be cleared.
    """
    store = Store()
    with PrefectRunner(store) as runner:
        pruning = runner.run(step("prune the store", prune_store, store, dry_run))
    state = "Completed" if pruning.removed and not dry_run else "Unchanged"
    return FlowOutcome(state, pruning.summary, str(pruning))
