"""What the ledger's heavy work costs other callers: an erasure from a million SQLite rows, and huge states."""

import asyncio
import itertools
import json
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from time import monotonic

import click
import httpx
import uvloop

from benchmarks import workload
from benchmarks.callers import Job, closed_loop, distinct_messages, distinct_numbers, key_of, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import Launch, Recipe, Running, connection, ours, running
from benchmarks.ledger import COMBINED, MATCHING, MATCHING_NOTHING
from benchmarks.ledger_fill import fill
from benchmarks.upstream import Upstream

RATE = 100
ADMIN_KEY = "sk-benchmark-admin"
HEADINGS = ("Meanwhile", "failed", "decisions' p99, ms", "slowest feedback, ms", "times the ledger was down")


async def measure(url: str) -> None:
    upstream = await Upstream().start()
    recipe = ours(connection(upstream), workspaces=2, ledger=url, settings={"record_state": True})
    async with running(_with_admin(recipe)) as gateway, _client(gateway, 0) as client, _client(gateway, 1) as neighbour:

        async def beside(label: str, work: Awaitable[object]) -> tuple[object, ...]:
            """Another workspace decides at a set rate and gives feedback until the work ends."""
            task, times_down = asyncio.ensure_future(work), _times_down(gateway)
            jobs = (job._replace(key=key_of(1)) for job in distinct_messages())
            latencies, feedback, failed = [], [], 0
            while not task.done():
                tally, replies = await asyncio.gather(open_loop(gateway.port, jobs, RATE, 1), _feedback(neighbour))
                latencies += tally.latencies
                feedback += [reply.elapsed.total_seconds() for reply in replies]
                failed += tally.failed + sum(reply.is_error for reply in replies)
            await task
            return (
                label,
                failed,
                percentile(latencies, 0.99) * 1e3,
                max(feedback) * 1e3,
                _times_down(gateway) - times_down,
            )

        erasures: list[tuple[object, ...]] = []
        searches: list[tuple[float, str]] = []
        huge = (Job(workload.message(number) + " x" * 1_750_000) for number in distinct_numbers())
        rows = [await beside("nothing", asyncio.sleep(5))]
        rows.append(await beside("every search", _search(client, searches)))
        if url.startswith("sqlite"):
            rows.append(await beside("five erasures", _erase(client, Path(url.removeprefix("sqlite:///")), erasures)))
        rows.append(await beside("six callers of 3.5 MB states", closed_loop(gateway.port, huge, 6, 10)))
    print_table(HEADINGS, rows)
    print_table(("Erasure", "decisions", "s", "most extra disk, MB", "copies of the text left"), erasures)
    print_table(("The slowest searches, ms", f"of {len(searches)}"), sorted(searches, reverse=True)[:4])


def _with_admin(recipe: Recipe) -> Recipe:
    def launch(folder: Path, port: int) -> Launch:
        (command, variables), file = recipe(folder, port), folder / "gateway.yaml"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"admins": [{"name": "admin", "key_env": "ADMIN"}]}))
        return command, variables | {"ADMIN": ADMIN_KEY}

    return launch


@asynccontextmanager
async def _client(gateway: Running, workspace: int) -> AsyncIterator[httpx.AsyncClient]:
    headers, url = {"authorization": f"Bearer {key_of(workspace)}"}, f"http://127.0.0.1:{gateway.port}/v1"
    async with httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        yield client


async def _decide(client: httpx.AsyncClient, state: str, headers: dict[str, str]) -> str:
    body, headers = workload.request_body(state, workload.QUESTIONS), headers | {"content-type": "application/json"}
    return (await client.post("/systemone", content=body, headers=headers)).raise_for_status().headers["decide-id"]


async def _feedback(client: httpx.AsyncClient) -> list[httpx.Response]:
    replies = []
    for number in itertools.islice(distinct_numbers(), 3):
        decision = await _decide(client, workload.message(number), {})
        replies.append(await client.post(f"/decisions/{decision}/feedback", json={"value": {"urgent": True}}))
        await asyncio.sleep(0.25)
    return replies


async def _search(client: httpx.AsyncClient, timed: list[tuple[float, str]]) -> None:
    for query in MATCHING + MATCHING_NOTHING + COMBINED:
        reply = (await client.get(f"/decisions?{query}")).raise_for_status()
        timed.append((reply.elapsed.total_seconds() * 1000, query))


async def _erase(client: httpx.AsyncClient, ledger: Path, rows: list[tuple[object, ...]]) -> None:
    """Each subject has 20 old decisions, and 20 new ones whose state, run and tag hold a text."""
    for turn, number in zip(range(1, 6), distinct_numbers(), strict=False):
        text, subject = f"zelda{number}", f"customer-{number % 5000 * 10}"
        for step in range(20):
            headers = {"decide-subject": subject, "decide-run-id": text, "decide-tags": f"name={text}"}
            await _decide(client, f"{workload.message(number + step)} {text}", headers)
        before = most = _disk_bytes(ledger)
        request = client.post("/erasures", json={"subject": subject}, headers={"authorization": f"Bearer {ADMIN_KEY}"})
        started, erasing = monotonic(), asyncio.ensure_future(request)
        while not (await asyncio.wait([erasing], timeout=0.05))[0]:
            most = max(most, _disk_bytes(ledger))
        erased, seconds = erasing.result().raise_for_status().json()["erased"], monotonic() - started
        grep = ["nice", "grep", "-raoF", text, ledger.parent]
        found = await asyncio.to_thread(subprocess.run, grep, capture_output=True)
        rows.append((turn, erased, seconds, (most - before) / 1e6, found.stdout.count(b"\n")))


def _disk_bytes(ledger: Path) -> int:
    return ledger.stat().st_size + Path(f"{ledger}-wal").stat().st_size


def _times_down(gateway: Running) -> int:
    return (gateway.folder / "log").read_bytes().count(b"ledger is down")


@click.command(help=__doc__)
@click.option("--ledger", metavar="URL", help="One that benchmarks.ledger_fill has filled, in a folder of its own.")
def main(ledger: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ledger is None:
            fill(ledger := f"sqlite:///{folder}/ledger", 1_000_000)
        uvloop.run(measure(ledger))


if __name__ == "__main__":
    main()
