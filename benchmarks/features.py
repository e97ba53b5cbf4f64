"""What audits, redaction, tags and tracing add to a decision's CPU, on states of 1 kB."""

from collections.abc import Iterator
from contextlib import AsyncExitStack
from statistics import median
from typing import Any

import click
import uvloop

from benchmarks import workload
from benchmarks.callers import Job, closed_loop, distinct_numbers
from benchmarks.figures import print_table, throughputs
from benchmarks.gateways import Recipe, connection, ours, running
from benchmarks.upstream import Collector, Upstream

AUDIT = {"audit": {"rate": 0.02}}
REDACT = {"redact": {"kinds": ["email", "phone", "card", "iban", "ip"], "phone_region": "GB"}}
TAGS = b"decide-subject: customer-%d\r\ndecide-tags: ticket=%d, region=eu\r\n"


def tickets(tagged: bool) -> Iterator[Job]:
    for number in distinct_numbers():
        yield Job(workload.long_message(number), headers=TAGS % (number % 10_000, number) if tagged else b"")


def pinned(*connections: dict[str, Any], collector: Collector | None = None, **settings: Any) -> Recipe:
    """A gateway on which the workload's questions are a pinned schema, as audits and rollouts need."""
    return ours(
        *connections,
        settings={"schemas": ["next-step@1"], **settings},
        schemas={"next-step.v1.yaml": workload.SCHEMA},
        variables={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url} if collector else None,
    )


async def measure(rounds: int, seconds: float) -> None:
    upstream, collector = await Upstream().start(), Collector()
    await collector.start()
    main = connection(upstream)
    variants = {  # a recipe, and whether callers send a subject and tags
        "all off": (pinned(main), False),
        "audits": (pinned(main, **AUDIT), False),
        "redaction": (pinned(main, **REDACT), False),
        "a subject and two tags": (pinned(main), True),
        "tracing every decision": (pinned(main, collector=collector), False),
        "all four": (pinned(main, collector=collector, **AUDIT, **REDACT), True),
    }
    cpu: dict[str, list[float]] = {name: [] for name in variants}
    async with AsyncExitStack() as stack:
        started = {name: await stack.enter_async_context(running(recipe)) for name, (recipe, _) in variants.items()}
        loads = {name: (started[name], tickets(tagged)) for name, (_, tagged) in variants.items()}
        for gateway, jobs in loads.values():
            await closed_loop(gateway.port, jobs, 64, 1)
        for _ in range(rounds):
            for name, result in (await throughputs(loads, upstream, seconds)).items():
                cpu[name].append(result.cpu_us)
    if not collector.calls:
        raise SystemExit("No spans arrived: install the `otel` extra.")
    ratios = {name: [on / off for on, off in zip(cpu[name], cpu["all off"], strict=True)] for name in variants}
    rows = [(name, median(cpu[name]), median(ratios[name]), max(ratios[name])) for name in variants]
    print_table(("On", "CPU µs each", "against all off", "worst round"), rows)


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(measure(rounds, seconds))


if __name__ == "__main__":
    main()
