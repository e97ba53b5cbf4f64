"""The console on a million decisions: how long each page takes, and what browsing costs the callers who decide."""

import asyncio
import gc
import hashlib
import json
import re
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import click
import httpx
import uvloop

from benchmarks import workload
from benchmarks.callers import KEY, closed_loop, distinct_messages, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import Launch, Recipe, Running, connection, ours, running
from benchmarks.ledger_fill import fill
from benchmarks.upstream import Upstream
from gateway.quality.rollout_sides import SAMPLE

ADMIN_KEY = "sk-benchmark-admin"
DECISIONS_PER_SECOND = 200
UPSTREAM_SECONDS = 0.02

PAGES = {
    "Overview, 24 hours": "",
    "Overview, 7 days": "?period=7d",
    "Overview, 90 days": "?period=90d",
    "Decisions": "/decisions",
    "Decisions, three filters": "/decisions?answer=step=refund&unsure=true&tag=region=us",
    "Decisions, no match": "/decisions?subject=absent",
    "One decision": "/decisions/{decision}",
    "Runs": "/runs",
    "One run": "/run?in=team-0&id=run-7",
    "Review, drawn": "/review",
    "Review, unsure": "/review?queue=unsure",
    "Quality": "/quality",
    "Quality of one question": f"/quality/question?in=team-0&schema=next-step@1&question=step&model={workload.MODEL}",
    "Rollouts": "/rollouts",
    "Schemas": "/schemas",
    "Playground": "/playground",
    "Usage by day, schema and model": "/usage?by=day,schema,model",
}


def with_admin_and_shadow(upstream: Upstream, ledger: str) -> Recipe:
    shadow = {"mode": "shadow", "share": 0.25, "connection": "connection-1"}
    settings = {"schemas": ["next-step@1"], "audit": {"rate": 0.02}, "rollouts": {"next-step": shadow}}
    schemas = {"next-step.v1.yaml": workload.SCHEMA}
    recipe = ours(*[connection(upstream)] * 2, workspaces=3, ledger=ledger, settings=settings, schemas=schemas)

    def launch(folder: Path, port: int) -> Launch:
        launched, config = recipe(folder, port), folder / "gateway.yaml"
        admins = [{"name": "reader", "sha256": hashlib.sha256(ADMIN_KEY.encode()).hexdigest()}]
        config.write_text(json.dumps(json.loads(config.read_text()) | {"admins": admins}))
        return launched

    return launch


async def measure(ledger: str, rounds: int, seconds: float) -> None:
    upstream = await Upstream(UPSTREAM_SECONDS).start()
    async with (
        running(with_admin_and_shadow(upstream, ledger)) as gateway,
        httpx.AsyncClient(base_url=f"http://127.0.0.1:{gateway.port}", timeout=30, trust_env=False) as reader,
    ):
        decision = await _fill_rollout(gateway, reader)
        await _sign_in(reader)
        paths = {name: f"/console{path.format(decision=decision)}" for name, path in PAGES.items()}
        times = {name: [await _load_ms(reader, path) for _ in range(5)] for name, path in paths.items()}
        print_table(("Page", "median of 5, ms", "slowest, ms"), [(it, median(ms), max(ms)) for it, ms in times.items()])
        await _measure_callers(gateway, reader, [*paths.values()], rounds, seconds)


async def _fill_rollout(gateway: Running, reader: httpx.AsyncClient) -> str:
    """With as many shadows and labels as its page ever reads. It returns a decision that has both."""
    await closed_loop(gateway.port, islice(distinct_messages(), 5 * SAMPLE), 32, 60)
    key, search = {"authorization": f"Bearer {KEY}"}, {"variant": "baseline", "limit": SAMPLE}
    records = (await reader.get("/v1/decisions", params=search, headers=key)).json()["items"]
    assert len(records) == SAMPLE
    for record in records:
        labelled = await reader.post(
            f"/v1/decisions/{record['id']}/labels", json={"value": record["value"]}, headers=key
        )
        labelled.raise_for_status()
    return str(records[0]["id"])


async def _sign_in(reader: httpx.AsyncClient) -> None:
    (token,) = re.findall(r'name="_csrf_token" value="(\w+)"', (await reader.get("/console/sign-in")).text)
    await reader.post("/console/sign-in", data={"_csrf_token": token, "key": ADMIN_KEY})


async def _load_ms(reader: httpx.AsyncClient, path: str) -> float:
    page = (await reader.get(path)).raise_for_status()
    if "card empty" in page.text and not re.search("absent|playground", path):
        raise SystemExit(f"{path} is empty, so its time would mean nothing.")
    return page.elapsed.total_seconds() * 1000


async def _measure_callers(
    gateway: Running, reader: httpx.AsyncClient, paths: list[str], rounds: int, seconds: float
) -> None:
    async def browse(pause: float) -> None:
        for path in endless_paths:
            await _load_ms(reader, path)
            await asyncio.sleep(pause)

    async def p99_ms(pause: float | None) -> float:
        browsing = None if pause is None else asyncio.create_task(browse(pause))
        tally = await open_loop(gateway.port, distinct_messages(), DECISIONS_PER_SECOND, seconds)
        if tally.failed or (browsing and not browsing.cancel()):
            raise SystemExit(f"A decision or a page failed. The decisions' statuses: {dict(tally.statuses)}.")
        await asyncio.sleep(0.5)  # for the page that was being rendered
        return percentile(tally.latencies, 0.99) * 1000

    gc.freeze()  # a long collection in this process would be counted as the gateway's delay
    endless_paths = cycle(paths)
    pauses = {"nobody": None, "every page, 0.25 s apart": 0.25, "every page, with no pause": 0}
    measured = [{name: await p99_ms(pause) for name, pause in pauses.items()} for _ in range(rounds)]
    rises = {name: [p99[name] - p99["nobody"] for p99 in measured] for name in pauses}
    print_table(
        ("Browsing", "callers' p99, ms", "its rise: median round, ms", "worst round, ms"),
        [(name, median(p99[name] for p99 in measured), median(rises[name]), max(rises[name])) for name in pauses],
    )


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000)
@click.option("--ledger", metavar="URL", help="One that benchmarks.ledger_fill has filled. This adds to it.")
@click.option("--rounds", default=5)
@click.option("--seconds", default=8.0)
def main(rows: int, ledger: str | None, rounds: int, seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if ledger is None:
            fill(ledger := f"sqlite:///{folder}/ledger.sqlite", rows)
        uvloop.run(measure(ledger, rounds, seconds))


if __name__ == "__main__":
    main()
