"""Reading a ledger of a million decisions."""

import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import parse_qsl

import click
import httpx
import uvloop
from sqlalchemy import Connection, func, make_url, select

from benchmarks.callers import KEY
from benchmarks.figures import print_table
from benchmarks.gateways import Running, connection, ours, running
from benchmarks.ledger_fill import DAYS, STEPS_IN_A_RUN, fill
from benchmarks.upstream import Upstream
from benchmarks.workload import MODEL
from gateway.store.database import open_database
from gateway.store.reading.filters import BOOLEAN_FILTERS, read_filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import search
from gateway.store.reading.traffic import timeline
from gateway.store.tables import decisions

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


async def measure(url: str) -> None:
    engine = open_database(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    async with running(ours(connection(await Upstream().start()), ledger=url)) as gateway:
        with engine.connect() as ledger:
            count = ledger.scalar(select(func.count()).select_from(decisions)) or 0
            await _measure_reads(gateway, ledger, count)
            print(f"A record with its index entries takes {_bytes(ledger) // count:,} bytes.")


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
@click.option("--ledger", metavar="URL", help="One that benchmarks.ledger_fill has filled.")
def main(ledger: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ledger is None:
            fill(ledger := f"sqlite:///{folder}/ledger", 1_000_000)
        uvloop.run(measure(ledger))


if __name__ == "__main__":
    main()
