"""Reading and writing a ledger of a million decisions, against an empty one."""

import json
import tempfile
import time
from statistics import median

import click
import httpx
import uvloop
from sqlalchemy import URL, make_url

from benchmarks.callers import KEY, closed_loop, distinct_messages
from benchmarks.figures import print_table, throughput
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from gateway.domain.records import id_prefix
from gateway.store.database import migrate, open_database
from gateway.store.ledger.rows import Row, insert_decisions
from gateway.store.tables import DAY_US

DAYS = 30
STEPS_IN_A_RUN = 20


def _fill(url: URL, record: dict[str, object], count: int) -> None:
    """A month of one workspace's decisions, each a copy of a real record, written by the gateway's own statements."""
    engine, first = open_database(url), time.time_ns() // 1000 - DAYS * DAY_US
    migrate(engine)

    def row(number: int) -> Row:
        moment, run = first + number * DAYS * DAY_US // count, f"run-{number % (count // STEPS_IN_A_RUN)}"
        name = f"{id_prefix(moment)}{number:012x}"
        text = json.dumps(record | {"id": name, "run": run})
        return Row(
            name, "team-0", "app", f"schema-{number % 10}@1", "jev", 16_800_000, 0, 0, run, text, moment // DAY_US, None
        )

    for start in range(0, count, 2000):
        with engine.begin() as database:
            insert_decisions(database, [row(number) for number in range(start, min(start + 2000, count))])
    engine.dispose()


async def _read(port: int, path: str) -> tuple[float, httpx.Response]:
    async with httpx.AsyncClient(headers={"authorization": f"Bearer {KEY}"}, trust_env=False) as client:
        responses = [(await client.get(f"http://127.0.0.1:{port}{path}")).raise_for_status() for _ in range(5)]
    return max(it.elapsed.total_seconds() for it in responses) * 1000, responses[0]


async def measure(count: int, empty_url: str, full_url: str) -> None:
    upstream = await Upstream().start()
    async with running(ours(connection(upstream), ledger=empty_url)) as empty:
        record = (await _read(empty.port, "/v1/decisions"))[1].json()["items"][0]
        _fill(make_url(full_url.replace("postgresql:", "postgresql+psycopg:")), record, count)
        async with running(ours(connection(upstream), ledger=full_url)) as full:
            midway = time.strftime("%FT%T", time.gmtime(time.time() - DAYS * 86400 / 2))
            month = time.strftime("%F", time.gmtime(time.time() - DAYS * 86400))
            reads = {
                f"a trace of {STEPS_IN_A_RUN} steps": "/v1/runs/run-7",
                "a page of 100 decisions, from the middle": f"/v1/decisions?until={midway}",
                "a page of 100 runs": "/v1/runs",
                "a month's usage by schema": f"/v1/usage?by=schema&since={month}",
                "usage since a time of day": f"/v1/usage?by=schema&since={midway}",
            }
            timed = [(label, (await _read(full.port, path))[0]) for label, path in reads.items()]
            print_table((f"With {count:,} decisions", "slowest of 5, ms"), timed)
            for gateway in (empty, full):
                await closed_loop(gateway.port, distinct_messages(), 64, 1)
            rounds = [
                [await throughput(it, upstream, distinct_messages(), 2) for it in (empty, full)] for _ in range(9)
            ]
    ratios = (median(full[figure] / empty[figure] for empty, full in rounds) for figure in (0, 1))
    print_table(("Writing: full over empty", "decisions/s", "CPU each"), [("median of 9 rounds", *ratios)])


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000)
@click.option("--postgres", nargs=2, metavar="URL URL", help="Two empty databases, in place of SQLite.")
def main(rows: int, postgres: tuple[str, str] | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(rows, *(postgres or (f"sqlite:///{folder}/empty", f"sqlite:///{folder}/full"))))


if __name__ == "__main__":
    main()
