"""Which failures a flow tries again, and that doing so loses no event."""

import errno
from concurrent.futures import BrokenExecutor

import pytest
from botocore.exceptions import EndpointConnectionError

from rockcore.common.errors import BadInput
from rockcore.simulate import lab
from rockcore.store.objects import Store


@pytest.mark.parametrize(
    ("error", "is_retried"),
    [
        (ConnectionResetError(errno.ECONNRESET, "reset"), True),
        (EndpointConnectionError(endpoint_url="http://127.0.0.1:9"), True),
        (BrokenExecutor(), True),
        (OSError(errno.ENOSPC, "full"), False),
        (FileNotFoundError(errno.ENOENT, "gone"), False),
        (PermissionError(errno.EACCES, "denied"), False),
        (BadInput("a bad file"), False),
        (ZeroDivisionError(), False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_only_an_outage_is_tried_again(prefect_server, error, is_retried):
    from rockcore.tasks.runner import is_outage

    assert is_outage(error) == is_retried


@pytest.fixture
def events(prefect_server, monkeypatch):
    """The names of the events that are sent, on their way to the server."""
    from rockcore.tasks import notices

    names, emit_event = [], notices.emit_event

    def record(event, *arguments, **named):
        names.append(event)
        return emit_event(event, *arguments, **named)

    monkeypatch.setattr(notices, "emit_event", record)
    return names


def lose_the_answer_to_one_commit(monkeypatch, ledger):
    create, lost = Store.create, []

    def create_and_fail(store, key, content):
        created = create(store, key, content)
        if key.startswith(ledger) and not lost:
            lost.append(key)
            raise ConnectionResetError(errno.ECONNRESET, "the answer was lost")
        return created

    monkeypatch.setattr(Store, "create", create_and_fail)
    return lost


def test_a_landing_and_a_hold_are_announced_though_their_tasks_ran_twice(
    rockcore, project, events, monkeypatch
):
    lab.cores(90).to_csv("cores.csv", index=False)
    project.train("cores.csv", target="ucs_mpa", name="ucs", families="linear", repeats=5)
    bad = lab.cores(18, seed=2)
    bad.assign(ucs_mpa=10 * bad["ucs_mpa"]).to_csv("slip.csv", index=False)
    for ledger, command in (("catalog", "ingest slip.csv --table ucs"), ("studies", "retrain")):
        lost = lose_the_answer_to_one_commit(monkeypatch, ledger)
        rockcore(command)
        assert lost
    rockcore("ingest slip.csv --table ucs")
    rockcore("withdraw slip")
    expected = ("campaign.landed", "forecasts.poor", "campaign.held", "campaign.withdrawn")
    assert events == [f"rockcore.{each}" for each in expected]
