"""A burst through the async client: how many calls fail, and how many the gateway never sees.

python -m benchmarks.client_burst [CALLS]
"""

import asyncio
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from decide_client import AsyncClient, DecideError
from tests.support.site import KEY, Site


@dataclass
class Review:
    spam: bool


async def burst(url, calls):
    async def outcome(number):
        try:
            await client.decide(Review, f"review {number}")
        except DecideError as error:
            return error.reason
        return "answered"

    async with AsyncClient(url, KEY) as client:
        return Counter(await asyncio.gather(*map(outcome, range(calls))))


def main(calls):
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder), None)) as site:
        gateway = site.serve({"fake": {"provider": "fake", "options": {"rules": [{"delay": 0.2}]}}})
        started, cpu_before = time.monotonic(), time.process_time()
        outcomes = asyncio.run(burst(gateway.url, calls))
        seconds, cpu = time.monotonic() - started, time.process_time() - cpu_before
        print(f"{dict(outcomes)} in {seconds:.1f} s, with {cpu / calls * 1000:.1f} ms of the client's CPU a call")
        print(f"The gateway recorded {len(gateway.records())} of {calls}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5000)
