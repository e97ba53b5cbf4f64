"""How long the costliest bodies that the limits allow keep another caller waiting."""

import asyncio
import base64
import gzip
import http.client
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Event
from typing import Any, NamedTuple

import click
import uvloop
from msgspec.json import decode, encode

from benchmarks.callers import KEY, Caller
from benchmarks.figures import print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from benchmarks.workload import MODEL, QUESTIONS, STEP, request_body

IMAGES = b"typesafe-danger-zone-images: true\r\n"


class Body(NamedTuple):
    label: str
    text: bytes
    path: str = "/v1/systemone"
    headers: bytes = b""


def bodies() -> Iterator[Body]:
    photo = base64.b64encode(b"\x89PNG" + bytes(11_000_000)).decode()
    many_options = STEP | {"criteria": STEP["criteria"] | dict.fromkeys(map(str, range(250)))}
    choice = {"type": "choice", "name": "step", "choices": [{"value": option} for option in STEP["criteria"]]}

    def with_assets(state: Any, **images: str) -> bytes:
        assets = {name: {"data_base64": data} for name, data in images.items()}
        return encode({"state": state, "questions": QUESTIONS, "assets": assets})

    def to_openai(*parts: Any, messages: int = 1) -> bytes:
        return encode({"input": [{"role": "user", "content": parts}] * messages, "questions": [choice]})

    bomb = gzip.compress(request_body([[[]]] * 800_000))
    tool_call = {"name": "decide", "arguments": {"context": [[]] * 120_000, "question": "Is it?"}}
    mcp = encode({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool_call})
    conversation = {"messages": [{"role": "user", "content": ""}] * 50_000, "branches": ["a", "b"], "default": "a"}
    yield Body("Gzip that inflates to 4 MB of arrays", bomb, headers=b"content-encoding: gzip\r\n")
    yield Body("4 MB of escaped text", request_body('é"\n' * 650_000))
    yield Body("4 MB of text that ends in bad JSON", request_body("\\u" * 1_300_000)[:-1])
    yield Body("A state of 120,000 arrays", request_body([[]] * 120_000))
    yield Body("A state of 130,000 keys", request_body(dict.fromkeys(map(str, range(130_000)), 0.5)))
    yield Body("250 questions of 254 options", request_body("x", {f"q{n}": many_options for n in range(250)}))
    yield Body("Two images of 11 MB", with_assets("<a><b>", **{"<a>": photo, "<b>": photo}), headers=IMAGES)
    yield Body(
        "An image among 250,000 strings", with_assets(["<a>", *["x"] * 250_000], **{"<a>": photo[:8]}), headers=IMAGES
    )
    yield Body("30 MB of quotes and commas", request_body('",' * 10_000_000), "/api/alpha/decisions")
    yield Body("30 MB of letters", request_body(["x" * 30_000_000, *[[]] * 100]), "/api/alpha/decisions")
    yield Body("30 MB of arrays", request_body([[]] * 10_000_000), "/api/alpha/decisions")
    yield Body("50,000 text parts", request_body([{"type": "text", "text": "x"}] * 50_000), "/api/alpha/decisions")
    yield Body("22,000 messages", to_openai({"type": "input_text", "text": "x"}, messages=22_000), "/v1/decisions")
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{photo}"}
    yield Body("Two data URLs of 15 MB", to_openai(image, image), "/v1/decisions")
    yield Body("50,000 empty messages", encode(conversation), "/v1/route")
    yield Body("A tool's context of 120,000 arrays", mcp, "/mcp", b"accept: application/json\r\n")


class AnswersAnyOptions(Upstream):
    def respond(self, request: bytes) -> bytes:
        def answer(question: dict[str, Any]) -> dict[str, Any]:
            if question["type"] == "noul":
                return {"type": "noul", "noul": 0.1}
            shares = dict.fromkeys(question["criteria"], 0) | {"human": 1}
            return {"type": "choice", "choice": "human", "confidence": 1, "probabilities": shares}

        answers = {name: answer(question) for name, question in decode(request)["questions"].items()}
        reply = encode({"model": MODEL, "answers": answers, "usage": {"input_tokens": 400}})
        return b"HTTP/1.1 200 -\r\ncontent-length: %d\r\n\r\n%b" % (len(reply), reply)


def watch(port: int, done: Event, longest: Any) -> None:
    """In a process of its own, so that nothing else that this benchmark does can delay it."""
    caller = http.client.HTTPConnection("127.0.0.1", port)
    while not done.wait(0.002):
        started = time.monotonic()
        caller.request("GET", "/healthz")
        caller.getresponse().read()
        longest.value = max(longest.value, time.monotonic() - started)


async def longest_wait(port: int, body: Body) -> tuple[int, float]:
    head = b"POST %b HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer %b\r\n" % (body.path.encode(), KEY.encode())
    head += b"content-type: application/json\r\ncache-control: no-cache\r\ncontent-length: %d\r\n" % len(body.text)
    caller, done, longest = await Caller.connect(port), multiprocessing.Event(), multiprocessing.Value("d")
    watcher = multiprocessing.Process(target=watch, args=(port, done, longest))
    watcher.start()
    status = await caller.send_bytes(head + body.headers + b"\r\n" + body.text)
    await asyncio.sleep(0.3)  # the ledger is still at work
    done.set()
    watcher.join()
    caller.transport.close()
    return status, longest.value * 1000


async def measure(rounds: int, only: str) -> None:
    rows = []
    async with running(ours(connection(await AnswersAnyOptions().start()))) as gateway:
        for body in (body for body in bodies() if only in body.label):
            statuses, waits = zip(*[await longest_wait(gateway.port, body) for _ in range(rounds)], strict=True)
            rows.append((body.label, f"`{body.path}`", statuses[-1], statistics.median(waits), max(waits)))
    print_table(("Body", "Route", "Status", "Longest wait, ms: median", "Worst round"), rows)


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--only", default="", help="Text in the names of the bodies to try.")
def main(rounds: int, only: str) -> None:
    uvloop.run(measure(rounds, only))


if __name__ == "__main__":
    main()
