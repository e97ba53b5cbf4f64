"""A ledger of a million decisions: searching it, writing to it against release 1.0, and upgrading one of format 1."""

import asyncio
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from urllib.parse import parse_qsl

import click
import httpx
import uvloop
from sqlalchemy import Connection, func, make_url, select, text

from benchmarks.callers import KEY, closed_loop, distinct_messages
from benchmarks.figures import print_table, throughputs
from benchmarks.gateways import Running, connection, ours, running
from benchmarks.ledger_fill import DAYS, STEPS_IN_A_RUN, fill
from benchmarks.upstream import Upstream
from benchmarks.workload import MODEL
from gateway.store.database import migrate, open_database
from gateway.store.reading.filters import BOOLEAN_FILTERS, read_filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import search
from gateway.store.reading.traffic import timeline
from gateway.store.tables import attempt_usage, decisions

MATCHING = [
    *("schema=next-step", "schema=schema-1@1", "api=mcp", "key=agent", "outcome=ok", "outcome=upstream"),
    *(f"model={MODEL}", "connection=connection-1", "run=run-7", "subject=customer-7", "purpose=live"),
    *("tag=region=eu", "answer=step=refund", "unsure=true", "audit=true", "labelled=true", "disagrees=true"),
    "labelled_by=app",
    *(f"{name}=false" for name in BOOLEAN_FILTERS),
]
MATCHING_NOTHING = [
    *(f"{name}=absent" for name in ("schema", "api", "key", "model", "connection", "run", "subject", "labelled_by")),
    *("outcome=unauthorized", "purpose=shadow", "variant=candidate", "tag=a=b", "answer=step=b", "escalated=true"),
    "failed_over=true",
]
COMBINED = [
    *("audit=true&labelled=false", "answer=step=refund&unsure=true", "tag=region=eu&subject=customer-7"),
    *("tag=region=eu&tag=region=us", "answer=step=refund&answer=step=lookup"),
]

_COPY_FIRST_DECISION = """
INSERT INTO decisions
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)
SELECT substr(id, 1, 19) || (100000000000 + n), workspace, key_name, schema_label, model, cost, saved, unpriced, run,
    record, feedback
FROM (SELECT * FROM decisions LIMIT 1) AS first CROSS JOIN numbers
"""


async def measure(count: int, old_url: str, new_url: str) -> None:
    upstream = await Upstream().start()
    old_engine, new_engine = (
        open_database(make_url(url.replace("postgresql:", "postgresql+psycopg:"))) for url in (old_url, new_url)
    )
    migrate(new_engine)
    with old_engine.connect() as old_ledger, new_engine.connect() as new_ledger:
        if not new_ledger.scalar(select(decisions.c.id).limit(1)):
            fill(new_url, count)
        new_bytes = _bytes(new_ledger) // count
        async with (
            running(ours(connection(upstream), ledger=old_url, released=True)) as old,
            running(ours(connection(upstream), ledger=new_url)) as new,
        ):
            await _measure_reads(new, new_ledger, count)
            old_ledger.execute(text(_COPY_FIRST_DECISION), {"count": count})
            old_ledger.commit()
            sizes = [("format 1", _bytes(old_ledger) // count), ("format 2, with a subject and a tag", new_bytes)]
            print_table(("A record with its index entries", "bytes"), sizes)
            await _measure_writes(old, new, upstream)
        old_ledger.rollback()
        async with running(ours(connection(upstream), ledger=new_url)) as usual:
            starts = [("usual", usual.start_seconds)]
        async with running(ours(connection(upstream), ledger=old_url)) as upgraded:
            print_table(("Start", "s"), [*starts, ("after the upgrade", upgraded.start_seconds)])
            await asyncio.sleep(10)
            indexed = old_ledger.scalar(select(func.sum(attempt_usage.c.decisions)))
            print(f"Old records are indexed at {int(indexed) / 10:,.0f} a second.")


async def _measure_reads(gateway: Running, ledger: Connection, count: int) -> None:
    async with httpx.AsyncClient(headers={"authorization": f"Bearer {KEY}"}, trust_env=False, timeout=30) as client:

        async def read(path: str) -> float:
            responses = [await client.get(f"http://127.0.0.1:{gateway.port}/v1/{path}") for _ in range(3)]
            return max(response.raise_for_status().elapsed.total_seconds() for response in responses) * 1000

        now, timed = datetime.now(UTC), []
        midway = f"{now - timedelta(days=DAYS / 2):%FT%T}"
        for label, path in {
            "a page of 100 decisions, from the middle": f"decisions?until={midway}",
            f"a trace of {STEPS_IN_A_RUN} steps": "runs/run-7",
            "a page of 100 runs": "runs",
            "a month's usage by schema, model and connection": "usage?by=schema,model,connection",
            "usage by model since a time of day": f"usage?by=model&since={midway}",
        }.items():
            timed.append((label, await read(path)))
        for label, queries in (
            ("one filter", MATCHING),
            ("one that matches nothing", MATCHING_NOTHING),
            ("two", COMBINED),
        ):
            slowest, query = max([(await read(f"decisions?{query}"), query) for query in queries])
            timed.append((f"a page under {label}: the slowest of {len(queries)}, `{query}`", slowest))
    every = [read_filters(parse_qsl(query)) for query in MATCHING + MATCHING_NOTHING]
    slowest = max(_slowest_ms(partial(search, ledger, None, filters, Window())) for filters in every)
    timed.append(("a page under any one filter, over all workspaces, in process", slowest))
    charts = [partial(timeline, ledger, None, now - timedelta(days=days), now) for days in (1, 7, DAYS, 400)]
    timed.append(
        ("the charts' totals for a day, a week, a month or 400 days, in process", max(map(_slowest_ms, charts)))
    )
    ledger.rollback()
    print_table((f"With {count:,} decisions", "slowest of 3, ms"), timed)


async def _measure_writes(old: Running, new: Running, upstream: Upstream) -> None:
    for gateway in (old, new):
        await closed_loop(gateway.port, distinct_messages(), 64, 1)
    loads = {"old": (old, distinct_messages()), "new": (new, distinct_messages())}
    rounds = [(await throughputs(loads, upstream, 5)).values() for _ in range(5)]
    rates = [after.per_second / before.per_second for before, after in rounds]
    cpu = [after.cpu_us / before.cpu_us for before, after in rounds]
    rows = [("median of 5 rounds", median(rates), median(cpu)), ("worst round", min(rates), max(cpu))]
    print_table(("Deciding: format 2 over release 1.0", "decisions/s", "CPU each"), rows)


def _slowest_ms(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return max(once() for _ in range(3))


def _bytes(ledger: Connection) -> int:
    on_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    query = on_sqlite if ledger.dialect.name == "sqlite" else "SELECT pg_database_size(current_database())"
    return int(ledger.exec_driver_sql(query).scalar_one())


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000)
@click.option("--ledgers", nargs=2, metavar="URL URL", help="Two empty databases. The second may be filled already.")
def main(rows: int, ledgers: tuple[str, str] | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(rows, *(ledgers or (f"sqlite:///{folder}/old", f"sqlite:///{folder}/new"))))


if __name__ == "__main__":
    main()
