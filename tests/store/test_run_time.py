"""What replicas share while they run: leased jobs, changes and the log of events."""

import asyncio
import logging
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing

import pytest
from sqlalchemy import make_url

from gateway.domain.changes import ChangeKind
from gateway.domain.events import NewEvent
from gateway.store import jobs as jobs_module
from gateway.store.change_feed import ChangeFeed
from gateway.store.changes import change_history, record_change
from gateway.store.events import list_events, record_events
from gateway.store.jobs import Jobs
from gateway.store.ledger import Ledger
from gateway.telemetry.background import BackgroundTasks
from gateway.telemetry.log import Log
from tests.reviews import desk
from tests.support.needs import slow
from tests.support.records import empty_url, opened
from tests.support.servers import PgBouncer

LEVEL = ChangeKind("level", int)


@pytest.fixture(params=["sqlite", "pgbouncer"])
def url(request, tmp_path):
    if request.param == "sqlite":
        yield empty_url("sqlite", tmp_path)
    else:
        with closing(PgBouncer(request.getfixturevalue("postgres"))) as bouncer:
            yield bouncer.url


@asynccontextmanager
async def replica(url, folder):
    log = Log(logging.ERROR, 2)
    ledger, background = (
        Ledger(make_url(url.replace("postgresql:", "postgresql+psycopg:")), folder, log),
        BackgroundTasks(log),
    )
    await ledger.start(background)
    try:
        yield ledger, background, log
    finally:
        await background.cancel_all()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def test_a_job_runs_on_one_replica_at_a_time_and_moves_when_that_one_dies(url, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs_module, "LEASE_SECONDS", 1)
    monkeypatch.setattr(jobs_module, "_RENEW_EVERY", 0.05)
    running, steps, overlaps = set(), [], []

    async def step(name):
        overlaps.extend(running)
        running.add(name)
        try:
            await asyncio.sleep(0.02)
        finally:
            running.remove(name)
        steps.append(name)

    async def run():
        async with AsyncExitStack() as stack:
            alive = {}
            for name in "abc":
                ledger, alive[name], _ = await stack.enter_async_context(replica(url, tmp_path / name))
                jobs = Jobs(ledger, alive[name])
                jobs.add("job", lambda name=name: step(name), every=0)
                alive[name].keep_running("leases", jobs.keep_leases)
            while alive:
                steps.clear()
                await until(lambda: len(steps) >= 10)
                await alive.pop(Counter(steps).most_common(1)[0][0]).cancel_all()

    asyncio.run(run())
    assert overlaps == []


def test_another_process_expires_handoffs_when_the_one_that_did_is_killed(site, url):
    slow("it waits for a lease to run out")
    if url.startswith("postgresql"):
        site.keep_ledger_in(url)
    holder = desk.serve(site, handoff={"within": 0.2})
    assert desk.handoff(holder, desk.ask(holder).json()["id"], wait=30)["status"] == "expired"
    other = desk.start(site)
    holder.kill()
    assert desk.handoff(other, desk.ask(other).json()["id"], wait=30)["status"] == "expired"


def test_a_change_reaches_another_replica_and_outlasts_a_restart_with_the_database_down(postgres, tmp_path):
    async def run():
        seen = []
        async with replica(postgres.url, tmp_path / "a") as (writer, _, _), replica(postgres.url, tmp_path) as reader:
            feed = ChangeFeed(reader[0], seen.append, reader[2])
            await feed.start()
            reader[1].keep_running("changes", feed.run)
            for name, value in (("kept", 1), ("kept", 2), ("gone", 3), ("gone", None)):
                await writer.write(record_change, LEVEL, "support", name, value, "lead")
            await until(lambda: seen[-1].of(LEVEL, "support") == {"kept": 2})
            await feed.refresh()
            assert [it.value for it in await writer.poll(change_history, LEVEL, "support", "kept", 5)] == [2, 1]
        postgres.stop()
        async with replica(postgres.url, tmp_path) as (ledger, _, log):
            seen.clear()
            await ChangeFeed(ledger, seen.append, log).start()
        assert (seen[-1].of(LEVEL, "support"), seen[-1].of(LEVEL, "other")) == ({"kept": 2}, {})

    asyncio.run(run())


def test_a_reader_that_follows_the_log_misses_no_event_of_many_writers(postgres):
    with opened(postgres.url) as reader, ThreadPoolExecutor(4) as pool:

        def write(number):
            with reader.engine.begin() as connection:
                record_events(connection, NewEvent("budget.low", "support", {"n": number // 2}, once=str(number // 2)))
                connection.exec_driver_sql(f"SELECT pg_sleep({number % 3 / 200})")

        writes, seen = [pool.submit(write, number) for number in range(80)], []
        is_last_read = False
        while not is_last_read:
            is_last_read = all(it.done() for it in writes)
            seen += list_events(reader, "support", after=seen[-1].id if seen else None)
    assert sorted(event.data["n"] for event in seen) == [*range(40)]
