"""A decision that arrives twice, or late, is carried out at most once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from rockcore.common.errors import BadInput
from rockcore.pipeline import decide
from rockcore.simulate import lab
from rockcore.study.history import History


@pytest.fixture
def store(project, monkeypatch):
    """Its study `ucs` has had the champions 1, 2 and 3."""
    monkeypatch.setattr(decide, "refresh_reports", lambda history: None)
    history = History(project.store, "ucs")
    for number in (1, 2, 3):
        made = {"kind": "version", "version": number, "published": True, "definition": "d"}
        made |= {"run": "r", "table": "cores", "target": "ucs_mpa", "reason": ""}
        made |= dict.fromkeys(("attempt", "rows", "simulated", "coverage", "window", "field"))
        history.ledger.append(lambda made=made: made)
    return project.store


def champion(store):
    return History(store, "ucs").champion


def at_once(decision):
    with ThreadPoolExecutor(4) as pool:
        return sorted(pool.map(lambda _: decision().changed, range(4)))


def test_a_rollback_from_a_version_undoes_only_that_version(store):
    assert at_once(lambda: decide.rollback(store, "ucs", "", 3)) == [False, False, False, True]
    assert "version 2 is" in decide.rollback(store, "ucs", "", 3).message
    assert champion(store) == 2
    assert decide.rollback(store, "ucs", "", 2).changed and champion(store) == 1
    with pytest.raises(BadInput, match="no version 9"):
        decide.rollback(store, "ucs", "", 9)


def test_a_form_that_names_no_version_never_undoes_a_second(store):
    def submit():
        return decide.rollback_once(store, "ucs", "", datetime.now(UTC))

    assert at_once(submit) == [False, False, False, True]
    assert "“from_version” to 2" in submit().message
    assert champion(store) == 2
    decide.promote(store, "ucs", 3)
    assert submit().changed and champion(store) == 2


def test_a_form_that_waited_leaves_a_later_champion_alone(store):
    asked_at = datetime.now(UTC) - timedelta(minutes=5)
    assert not decide.rollback_once(store, "ucs", "", asked_at).changed
    assert champion(store) == 3


def test_the_command_goes_back_one_version_each_time(store, project):
    assert [project.rollback("ucs").changed for _ in range(2)] == [True, True]
    assert champion(store) == 1


def test_the_other_decisions_count_once(store, project):
    assert at_once(lambda: decide.promote(store, "ucs", 1)).count(True) == 1
    lab.cores(6).to_csv("week.csv", index=False)
    project.ingest("week.csv", table="ucs", campaign="week")
    History(store, "ucs").ledger.append(lambda: {"kind": "checked", "held": {}})
    assert at_once(lambda: decide.withdraw(store, "week")).count(True) == 1
    assert at_once(lambda: decide.restore(store, "week")).count(True) == 1
