"""How long `serve --fake` takes from its launch to its first answer, with an empty data folder."""

import statistics
import sys
from pathlib import Path

import uvloop

from benchmarks.figures import print_table
from benchmarks.gateways import ROOT, Launch, running

ROUNDS = 5


def fake(folder: Path, port: int) -> Launch:
    command = [sys.executable, "-m", "gateway", "serve", "--fake", "--schemas", ROOT / "config/schemas", "--port", port]
    return command, {"DECIDE_DATA_DIR": str(folder), "PYTHONPATH": str(ROOT)}


async def measure() -> None:
    seconds = []
    for _ in range(ROUNDS):
        async with running(fake) as gateway:
            seconds.append(gateway.start_seconds)
    print_table(("median s", "worst s"), [(statistics.median(seconds), max(seconds))])


if __name__ == "__main__":
    uvloop.run(measure())
