"""What hand-offs, automatic thresholds and webhooks add to the CPU of a decision that is sure. Both sides audit."""

import asyncio
import base64
import itertools
from collections.abc import Iterator
from statistics import median

import click
import httpx
import uvloop

from benchmarks import workload
from benchmarks.callers import KEY, Job, closed_loop, distinct_messages
from benchmarks.features import AUDIT, pinned
from benchmarks.figures import print_table, throughputs
from benchmarks.gateways import Running, connection, ours, running
from benchmarks.upstream import Collector, Upstream

ON = {
    "schemas": ["next-step@1"],
    "audit": AUDIT["audit"] | {"max_rate": 1},
    "handoff": {},
    "webhooks": [{"url_env": "HOOK", "secret_env": "HOOK_SECRET", "events": ["handoff.*", "threshold.*"]}],
}


def sure_messages() -> Iterator[Job]:
    return (job for job in distinct_messages() if workload.right_choice(job.state) != "human")


async def _review_until_sure(gateway: Running, client: httpx.AsyncClient) -> None:
    """Until labels show a threshold, every decision is handed off, and until it is steady, every one is drawn."""
    for _ in range(30):
        await closed_loop(gateway.port, itertools.islice(sure_messages(), 100), 8, 60)
        while (claimed := (await client.post("/v1/reviews/claim")).raise_for_status()).status_code == 200:
            task = claimed.json()
            right = {"step": workload.right_choice(task["state"]), "urgent": False}
            (await client.post(f"/v1/reviews/{task['id']}/answer", json={"value": right})).raise_for_status()
        await asyncio.sleep(6)  # in which a threshold that has moved takes effect
        if {item["tuning"] for item in (await client.get("/v1/quality")).json()["items"]} == {"steady"}:
            return
    raise SystemExit("No threshold was found.")


async def _newest_handoff(client: httpx.AsyncClient) -> str | None:
    newest = (await client.get("/v1/handoffs?limit=1")).raise_for_status().json()["items"]
    return newest[0]["id"] if newest else None


async def measure(rounds: int, seconds: float) -> None:
    upstream, receiver = await Upstream().start(), Collector()
    await receiver.start()
    everything = ours(
        connection(upstream),
        settings=ON,
        schemas={"next-step.v1.yaml": workload.SCHEMA | {"min_confidence": "auto"}},
        variables={"HOOK": receiver.url, "HOOK_SECRET": f"whsec_{base64.b64encode(bytes(32)).decode()}"},
    )
    async with (
        running(pinned(connection(upstream), **AUDIT)) as off,
        running(everything) as on,
        httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{on.port}", headers={"authorization": f"Bearer {KEY}"}, trust_env=False
        ) as client,
    ):
        await _review_until_sure(on, client)
        newest = await _newest_handoff(client)
        for gateway in (off, on):
            await closed_loop(gateway.port, sure_messages(), 64, 1)
        loads = {"off": (off, sure_messages()), "on": (on, sure_messages())}
        results = [await throughputs(loads, upstream, seconds) for _ in range(rounds)]
        if await _newest_handoff(client) != newest or not receiver.calls:
            raise SystemExit("A decision was handed off, or no webhook arrived.")
    ratios = [each["on"].cpu_us / each["off"].cpu_us for each in results]
    cpu = [median(each[name].cpu_us for each in results) for name in loads]
    print_table(("CPU µs off", "CPU µs on", "on over off", "worst round"), [(*cpu, median(ratios), max(ratios))])


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(measure(rounds, seconds))


if __name__ == "__main__":
    main()
