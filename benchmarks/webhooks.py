"""What a dead receiver with thousands of events waiting costs decisions, against the noise between quiet rounds."""

import asyncio
import base64
import socket
from statistics import median

import uvloop
from sqlalchemy import Engine, delete, make_url

from benchmarks.callers import distinct_messages, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from gateway.domain.events import EventType, NewEvent
from gateway.store.database import open_database
from gateway.store.events import record_events
from gateway.store.tables import deliveries

RATE = 200
ROUNDS = 9
WAITING = 2000
CASES: dict[str, EventType | None] = {
    "nothing to send": None,
    "a receiver that refuses": "key.issued",
    "nothing to send, again": None,
    "a receiver that hangs": "key.revoked",
}


async def measure(refusing: socket.socket, hanging: socket.socket) -> None:
    upstream = await Upstream().start()
    urls = {"REFUSING": refusing, "HANGING": hanging}
    variables = {name: f"http://127.0.0.1:{bound.getsockname()[1]}" for name, bound in urls.items()}
    variables["SECRET"] = f"whsec_{base64.b64encode(bytes(32)).decode()}"
    webhooks = [
        {"url_env": name, "secret_env": "SECRET", "events": [event]}
        for name, event in zip(urls, filter(None, CASES.values()), strict=True)
    ]
    p99s: dict[str, list[float]] = {name: [] for name in CASES}
    async with running(ours(connection(upstream), variables=variables, settings={"webhooks": webhooks})) as gateway:
        ledger = open_database(make_url(f"sqlite:///{gateway.folder}/ledger.sqlite"))
        for _ in range(ROUNDS):
            for name, event in CASES.items():
                _leave_waiting(ledger, event)
                await asyncio.sleep(0.5)
                tally = await open_loop(gateway.port, distinct_messages(), RATE, 4)
                assert not tally.failed
                p99s[name].append(percentile(tally.latencies, 0.99) * 1000)
        assert (gateway.folder / "log").read_text().count("a webhook is failing") == len(webhooks)
    rows = [(name, median(rounds), min(rounds), max(rounds)) for name, rounds in p99s.items()]
    print_table((f"p99 in ms at {RATE} decisions a second", f"median of {ROUNDS} rounds", "best", "worst"), rows)


def _leave_waiting(ledger: Engine, event: EventType | None) -> None:
    with ledger.begin() as database:
        database.execute(delete(deliveries))
        if event:
            record_events(database, *[NewEvent(event, "team-0", {"name": "app"})] * WAITING)


if __name__ == "__main__":
    with socket.socket() as not_listening, socket.create_server(("127.0.0.1", 0)) as not_accepting:
        not_listening.bind(("127.0.0.1", 0))
        uvloop.run(measure(not_listening, not_accepting))
