"""What a run came to, as its name and its final state say it."""

from typing import NamedTuple

from rockcore.common.formatting import listed
from rockcore.pipeline.results import Decision, Landing, TrainResult

# The states of completed runs that call for a person.
TROUBLES = ("Held", "Refused", "Resting", "Waiting", "Partly landed", "Zones found")
# Of several studies or campaigns, the one that comes first here names the state.
_BY_URGENCY = (*TROUBLES, "Published", "Landed", "Unchanged")
_MOST_PROBLEMS = 5


class FlowOutcome(NamedTuple):
    """The name of a run's state, a few words for the run's name, and sentences for its message."""

    state: str
    summary: str
    message: str


def outcome_of(result: object) -> FlowOutcome | None:
    """Describe what a flow returned, if it is an outcome, a result of the pipeline or a list."""
    if isinstance(result, FlowOutcome):
        return result
    if isinstance(result, TrainResult):
        return _of_study(result)
    if isinstance(result, Landing):
        return _of_landing(result)
    if isinstance(result, Decision):
        if not result.changed:
            return FlowOutcome("Unchanged", f"{result.subject}: nothing changed", result.message)
        return FlowOutcome("Completed", "", result.message)
    if not isinstance(result, list):
        return None
    if not (parts := [part for part in map(outcome_of, result) if part]):
        return FlowOutcome("Unchanged", "found nothing new", "No study has new rows to learn from.")
    return FlowOutcome(
        min((part.state for part in parts), key=_BY_URGENCY.index),
        "; ".join(part.summary for part in parts),
        "\n".join(part.message for part in parts),
    )


def _of_study(result: TrainResult) -> FlowOutcome:
    state, words = result.verdict.capitalize(), [str(result.verdict)]
    if result.is_new:
        words = [f"version {result.version} {result.verdict}"]
    elif result.deferred:
        words = ["no fit yet"]
    if result.held:
        words.append(f"{listed(result.held, 2)} held")
        state = "Held" if result.verdict == "unchanged" else state
    summary = f"{result.study}: {', '.join(words)}"
    return FlowOutcome(state, summary, f"{summary}. {result.reason}")


def _of_landing(landing: Landing) -> FlowOutcome:
    counts = {
        "landed": landing.new_files,
        "refused": len(landing.refused),
        "waiting": len(landing.waiting),
    }
    words = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if landing.waiting:
        state = "Waiting"
    elif landing.refused:
        state = "Partly landed"
    else:
        state = "Landed" if landing.new_files else "Unchanged"
    return FlowOutcome(
        state,
        f"{landing.campaign}: {words or 'nothing new'}",
        "\n".join([str(landing), *landing.problems[:_MOST_PROBLEMS]]),
    )
