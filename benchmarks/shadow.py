"""What callers notice of a shadow whose candidate hangs or fails, on the connection that also answers them."""

from contextlib import AsyncExitStack
from statistics import median

import click
import uvloop

from benchmarks.callers import Tally, distinct_messages, open_loop
from benchmarks.features import pinned
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import connection, running
from benchmarks.upstream import Upstream

CANDIDATE = "jev-1.13.0"
SHADOW = {"rollouts": {"next-step": {"mode": "shadow", "share": 1, "model": CANDIDATE}}}
NO_SHADOW = "no shadow"
FAULTS = (NO_SHADOW, "hung", "529", "429 with Retry-After")


class FaultyCandidate(Upstream):
    """Answers every model but the candidate."""

    def __init__(self, fault: str) -> None:
        super().__init__(0.1)
        self._candidates_fault = fault

    def respond(self, request: bytes) -> bytes | None:
        self.fault = self._candidates_fault if CANDIDATE.encode() in request else None
        return super().respond(request)


async def measure(rounds: int, seconds: float, rate: float) -> None:
    upstreams = {fault: await FaultyCandidate(fault).start() for fault in FAULTS}
    tallies: dict[str, list[Tally]] = {fault: [] for fault in FAULTS}
    async with AsyncExitStack() as stack:
        gateways = {
            fault: await stack.enter_async_context(
                running(pinned(connection(upstream), **({} if fault == NO_SHADOW else SHADOW)))
            )
            for fault, upstream in upstreams.items()
        }
        for _ in range(rounds):
            for fault, gateway in gateways.items():
                tallies[fault].append(await open_loop(gateway.port, distinct_messages(), rate, seconds))
    p99s = {fault: [1000 * percentile(tally.latencies, 0.99) for tally in tallies[fault]] for fault in FAULTS}

    def row(fault: str) -> tuple[object, ...]:
        ratios = [shadowed / usual for shadowed, usual in zip(p99s[fault], p99s[NO_SHADOW], strict=True)]
        answered, failed = sum(each.answered for each in tallies[fault]), sum(each.failed for each in tallies[fault])
        shadows = upstreams[fault].calls - upstreams[fault].answered
        return fault, answered, failed, shadows, median(p99s[fault]), median(ratios), max(ratios)

    headings = "The candidate", "answered", "errors", "calls to it", "p99 ms", "against no shadow", "worst round"
    print_table(headings, map(row, FAULTS))


@click.command(help=__doc__)
@click.option("--rounds", default=3)
@click.option("--seconds", default=10.0, help="For each measurement.")
@click.option("--rate", default=100.0, help="Requests a second.")
def main(rounds: int, seconds: float, rate: float) -> None:
    uvloop.run(measure(rounds, seconds, rate))


if __name__ == "__main__":
    main()
