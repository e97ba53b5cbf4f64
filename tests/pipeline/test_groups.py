"""Decisions that end together share one write to the ledger, and none may cost another its record or its time."""

import asyncio
import json
import logging
from types import SimpleNamespace

import pytest

from gateway.pipeline.accounting import Accounting
from gateway.pipeline.decision import Decision
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.workspaces.principal import Caller
from tests.support.records import attempt


class SlowLedger:
    """Its paid records are safe only once the test sets `committed`. It cannot take the workspace "broken"."""

    def __init__(self):
        self.added, self.saves, self.committed = [], [], asyncio.Event()

    def add(self, entry):
        if entry.record.workspace == "broken":
            raise ValueError
        self.added.append(entry.record.id)

    def save(self):
        self.saves.append(self.added)
        self.added = []
        return self.committed


@pytest.fixture
def books(tmp_path):
    with (tmp_path / "log").open("w+") as file:
        ledger, log = SlowLedger(), Log(logging.INFO, file.fileno())

        def logged(event):
            log.flush()
            lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
            return {line["id"]: line["costUsd"] for line in lines if line["event"] == event}

        yield SimpleNamespace(account=Accounting(Metrics(), ledger, log).account, ledger=ledger, logged=logged)


def decided(workspace="support", paid=False):
    decision = Decision.begin("decide")
    decision.caller = Caller(SimpleNamespace(name=workspace, record_state=False), "app", frozenset())
    if paid:
        decision.bill.add(attempt(cost=10**12))
    return decision


def test_only_the_paid_decisions_of_a_group_wait_for_its_commit(books):
    paid, free, later = decided(paid=True), decided(), decided()

    async def run():
        waiting = asyncio.create_task(books.account(paid))
        await asyncio.create_task(books.account(free))
        await books.account(later)
        assert not waiting.done()
        books.ledger.committed.set()
        await waiting

    asyncio.run(run())
    assert books.ledger.saves == [[paid.id, free.id], [later.id]]
    assert [*books.logged("decision")] == [free.id, later.id, paid.id]


def test_a_decision_that_cannot_be_recorded_leaves_its_cost_in_the_log_and_spares_the_others(books):
    group = [decided(paid=True), broken := decided("broken", paid=True), decided(paid=True)]
    books.ledger.committed.set()

    async def run():
        await asyncio.gather(*map(books.account, group))

    asyncio.run(run())
    assert books.ledger.saves == [[group[0].id, group[2].id]]
    assert books.logged("accounting failed") == {broken.id: 1.0}


def test_a_decision_is_recorded_though_it_is_cancelled_while_its_group_gathers(books):
    decision = decided(paid=True)

    async def run():
        accounting = asyncio.create_task(books.account(decision))
        await asyncio.sleep(0)
        assert not books.ledger.saves and accounting.cancel()
        await asyncio.wait([accounting])

    asyncio.run(run())
    assert books.ledger.saves == [[decision.id]]
