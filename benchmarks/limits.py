"""How long a body past each limit takes to refuse, and what it does to memory."""

import gzip
import sys
from collections.abc import Iterator
from time import monotonic

import uvloop

from benchmarks.callers import Caller
from benchmarks.figures import print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from benchmarks.workload import STEP, request_body

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGES = b"typesafe-danger-zone-images: true\r\n"
TRIES = 20


def _bodies() -> Iterator[tuple[str, bytes, bytes]]:
    many, gigabyte = [str(number) for number in range(300_000)], bytes(2**30)
    yield "64 MiB", bytes(2**26), b""
    yield "64 MiB, with images allowed", bytes(2**26), IMAGES
    yield "1 GiB in gzip", gzip.compress(gigabyte), b"content-encoding: gzip\r\n"
    yield "1 GiB in zstd", zstd.compress(gigabyte), b"content-encoding: zstd\r\n"
    yield "1 GiB in zstd, with images allowed", zstd.compress(gigabyte), b"content-encoding: zstd\r\n" + IMAGES
    yield "nesting 2,000,000 deep", request_body("here").replace(b'"here"', b"[" * 2_000_000 + b"]" * 2_000_000), b""
    yield "300,000 questions", request_body("x", dict.fromkeys(many, 0)), b""
    yield "300,000 options", request_body("x", {"q": STEP | {"criteria": dict.fromkeys(many, "")}}), b""
    yield "300,000 levels", request_body("x", {"q": {"type": "score", "criteria": many}}), b""


async def measure() -> None:
    upstream, rows = await Upstream().start(), []
    for label, body, headers in _bodies():
        async with running(ours(connection(upstream))) as gateway:
            before, slowest = gateway.memory_mb(), 0.0
            for _ in range(TRIES):
                caller, started = await Caller.connect(gateway.port), monotonic()
                status = await caller.send(body, headers=headers)
                slowest = max(slowest, monotonic() - started)
                caller.transport.abort()
            rows.append(
                (label, status, slowest * 1000, gateway.peak_memory_mb() - before, gateway.memory_mb() - before)
            )
    print_table(("Body", "status", f"slowest of {TRIES}, ms", "peak rise MB", "rise afterwards MB"), rows)


if __name__ == "__main__":
    uvloop.run(measure())
