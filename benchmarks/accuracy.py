"""The local model's accuracy through the running gateway, on lines with `state`, `questions` and `gold`."""

import json
import os
from pathlib import Path
from statistics import fmean, median

import click
import httpx
import uvloop

from benchmarks.callers import KEY
from benchmarks.figures import print_table
from benchmarks.gateways import ours, running


async def measure(path: Path, lines: list[str]) -> None:
    right, seconds = [], []
    async with (
        running(ours({"provider": "local"}, variables=dict(os.environ))) as gateway,
        httpx.AsyncClient(headers={"authorization": f"Bearer {KEY}"}, timeout=30, trust_env=False) as client,
    ):
        for case in map(json.loads, lines):
            body = {"state": case["state"], "questions": case["questions"]}
            response = await client.post(f"http://127.0.0.1:{gateway.port}/v1/systemone", json=body)
            answers = response.raise_for_status().json()["answers"]
            given = {name: it["choice"] if "choice" in it else it["noul"] >= 0.5 for name, it in answers.items()}
            right.append(given == case["gold"])
            seconds.append(response.elapsed.total_seconds())
        row = (path.stem, len(right), f"{fmean(right):.3f}", median(seconds) * 1000, gateway.memory_mb())
    print_table(("Cases", "rows", "accuracy", "median ms", "memory MB"), [row])


@click.command(help=__doc__)
@click.argument("cases", type=click.Path(exists=True, path_type=Path))
@click.option("--rows", default=100)
def main(cases: Path, rows: int) -> None:
    uvloop.run(measure(cases, cases.read_text().splitlines()[:rows]))


if __name__ == "__main__":
    main()
