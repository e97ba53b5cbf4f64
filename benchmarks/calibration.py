"""How long `calibrate --recorded` takes on 100,000 cases, start-up and report included."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from time import monotonic

from benchmarks import workload
from benchmarks.figures import print_table

CASES = 100_000


def _line(number: int, chance: random.Random) -> str:
    confidence = round(chance.random(), 2)
    gold = "refund" if chance.random() > 0.4 * (1 - confidence) ** 2 else "human"
    case = {"state": workload.message(number), "questions": {"step": workload.STEP}, "gold": {"step": gold}}
    return json.dumps(case | {"recorded": {"step": {"choice": "refund", "confidence": confidence}}})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        chance = random.Random(0)
        Path(folder, "cases.jsonl").write_text("\n".join(_line(number, chance) for number in range(CASES)))
        command = [sys.executable, "-m", "gateway", "calibrate", "--recorded", "cases.jsonl", "--report", "r.html"]
        started = monotonic()
        printed = subprocess.run([*command, "--json"], cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    (result,) = json.loads(printed)["results"]
    print_table(("cases", "seconds", "threshold"), [(result["cases"], monotonic() - started, result["threshold"])])


if __name__ == "__main__":
    main()
