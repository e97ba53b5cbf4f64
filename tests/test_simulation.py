"""Several workspaces, while providers fail, callers leave, the config is reloaded and the database comes and goes.

The seed fixes what each caller asks and how each call is met. How those interleave is up to the machine.
"""

import asyncio
import json
import random
import signal
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager

import aiohttp
import pytest

from tests.support.needs import slow
from tests.support.process import eventually
from tests.support.site import connection
from tests.support.upstream import DROP, HANG, HTML, Says, Slow, Upstream

TIMEOUT = 5
OPTIONS = ("refund", "lookup", "answer", "human")
WORKSPACES = {
    "support": {"connections": ["flaky", "healthy"]},
    "escalating": {"connections": ["flaky", "healthy"], "escalate": {"connection": "strong", "timeout": TIMEOUT}},
    "shadowed": {
        "connections": ["healthy"],
        "rollouts": {"next-step": {"mode": "shadow", "share": 0.5, "connection": "strong"}},
    },
    "reckless": {"connections": ["healthy", "flaky"], "rate_limit": {"requests_per_second": 20}},
}
WELL_BEHAVED = ("support", "escalating", "shadowed")


def spoilt(**fields):
    """A billed reply that must not reach a caller. Its choice is `wrong`, unless the fields give a worse one."""

    def spoil(reply):
        step = {"type": "choice", "choice": "wrong", "confidence": 0.99, "probabilities": {"wrong": 1}}
        return reply | {"answers": reply["answers"] | {"step": step | fields}}

    return spoil


def other_than_the_likeliest(reply):
    step = reply["answers"].get("step")
    return spoilt(**step | {"choice": OPTIONS[OPTIONS.index(step["choice"]) - 1]})(reply) if step else spoilt()(reply)


INVALID = [
    spoilt(),
    spoilt(choice="human", probabilities=dict.fromkeys(OPTIONS, 1)),
    spoilt(choice="human", probabilities=dict.fromkeys(OPTIONS, float("nan"))),
    other_than_the_likeliest,
    lambda reply: reply | {"answers": {}},
]
FAULTS = [*INVALID, Says(503), Says(529), Says(429), Says(403, "Blocked"), HTML, DROP]


def by_chance(seed, name):
    """How a provider meets each call. Only a few are slow, as each holds its caller for seconds."""

    def choose(call):
        state = call.body["state"]
        if "hangs" in state:
            return HANG
        if name == "healthy":
            return None
        draw = random.Random(f"{seed} {name} {state}")
        return draw.choices([None, draw.choice(FAULTS), HANG, Slow(TIMEOUT * 0.6)], [80, 18, 1, 1])[0]

    return choose


class Simulation:
    def __init__(self, site, providers, seed):
        self._site, self._seed = site, seed
        others = {name: own | {"timeout": TIMEOUT} for name, own in WORKSPACES.items()}
        self.gateway = site.serve({name: connection(fake) for name, fake in providers.items()}, others=others)
        self.replies = []  # the workspace, the state, the status and the body

    async def run(self, seconds, database_outage):
        async with aiohttp.ClientSession(self.gateway.url) as self._session, asyncio.TaskGroup() as tasks:
            self._end = asyncio.get_running_loop().time() + seconds
            for workspace in WORKSPACES:
                for number in range(8):
                    tasks.create_task(self._keep_asking(workspace, self._chance(workspace, number)))
            tasks.create_task(self._keep_reloading(self._chance("reloads")))
            tasks.create_task(self._keep_stopping_the_database(database_outage, self._chance("outages")))

    def _chance(self, *names):
        return random.Random(f"{self._seed} {names}")

    async def _goes_on_after(self, seconds):
        await asyncio.sleep(seconds)
        return asyncio.get_running_loop().time() < self._end

    async def _keep_asking(self, workspace, chance):
        while await self._goes_on_after(chance.uniform(0, 0.15)):
            mood = chance.choice(["", "", "unclear", "hangs" if workspace == "reckless" else ""])
            state = f"{chance.choice(OPTIONS)} {mood} {chance.randrange(10 if chance.random() < 0.2 else 10**9)}"
            patience = chance.choice([0.003, 0.01, 0.05]) if workspace == "reckless" else 60
            headers = {"authorization": f"Bearer key-of-{workspace}"}
            try:
                async with (
                    asyncio.timeout(patience),
                    self._session.post("/v1/decide/next-step", json={"state": state}, headers=headers) as response,
                ):
                    self.replies.append((workspace, state, response.status, await response.json()))
            except TimeoutError:
                assert workspace == "reckless"

    async def _keep_reloading(self, chance):
        config, draft = json.loads(self._site.config.read_text()), self._site.folder / "draft.yaml"
        while await self._goes_on_after(chance.uniform(0.3, 1.2)):
            config["connections"][chance.choice(["flaky", "healthy"])]["retries"] = chance.randrange(3)
            config["workspaces"][chance.choice(WELL_BEHAVED)]["cache"] = {"ttl": chance.choice([0, 300])}
            draft.write_text(json.dumps(config | ({"mistake": 1} if chance.random() < 0.25 else {})))
            draft.replace(self._site.config)
            self.gateway.signal(signal.SIGHUP)

    async def _keep_stopping_the_database(self, outage, chance):
        def stop_for(seconds):
            with outage():
                time.sleep(seconds)

        while await self._goes_on_after(chance.uniform(0.5, 2)):
            await asyncio.to_thread(stop_for, chance.uniform(0.3, 2))


@pytest.fixture
def providers(seed):
    with ExitStack() as stack:
        fakes = {name: stack.enter_context(closing(Upstream())) for name in ("flaky", "healthy", "strong")}
        for name, fake in fakes.items():
            fake.choose = by_chance(seed, name)
        yield fakes


@pytest.fixture
def database_outage(request, site, database):
    if database == "sqlite":
        return lambda: locked(site.folder / "data" / "ledger.sqlite")
    slow("it restarts PostgreSQL many times")
    postgres = request.getfixturevalue("postgres")
    site.keep_ledger_in(postgres.url)
    return lambda: stopped(postgres)


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()


def nano(usd):
    return round((usd or 0) * 1e9)


def all_records(gateway):
    return [
        record
        for workspace in WORKSPACES
        for purpose in ("live", "shadow")
        for record in gateway.records(key=f"key-of-{workspace}", purpose=purpose)
    ]


@pytest.mark.parametrize(
    ("seed", "database", "seconds"), [(1, "sqlite", 6), (2, "postgresql", 15), (3, "postgresql", 15)]
)
def test_the_books_agree_no_wrong_answer_passes_and_good_neighbours_see_no_error(
    site, providers, database_outage, seed, seconds
):
    simulation = Simulation(site, providers, seed)
    asyncio.run(simulation.run(seconds, database_outage))
    gateway, replies = simulation.gateway, simulation.replies

    assert [reply for reply in replies if reply[0] in WELL_BEHAVED and reply[2] != 200] == []
    answers = [(state, body) for _, state, status, body in replies if status == 200]
    assert [body for state, body in answers if body["value"]["step"] != state.split()[0]] == []

    # Calls whose callers have left or were answered by another connection may still be running.
    eventually(lambda: not any(fake.in_flight for fake in providers.values()))
    billed = {name: fake.billed_nano for name, fake in providers.items()}
    eventually(
        lambda: billed == {name: nano(gateway.metric("decide_cost_usd_total", connection=name)) for name in billed}
    )
    gateway.signal(signal.SIGTERM)
    assert gateway.wait().code == 0 and "crash" not in gateway.stderr

    site.configure(others={name: {} for name in WORKSPACES})
    reader = site.start()
    eventually(lambda: reader.metric("decide_ledger_spool_bytes") == 0)
    records, recorded = all_records(reader), defaultdict(int)
    for attempt in (attempt for record in records for attempt in record["attempts"]):
        recorded[attempt["connection"]] += nano(attempt["costUsd"])
    usage = site.run("usage", "--by", "connection", "--json").json()["items"]
    assert billed == recorded == {item["connection"]: nano(item["costUsd"]) for item in usage if item["connection"]}
    costs = Counter((record["id"], record["costUsd"]) for record in records)
    assert {costs[body["id"], body["costUsd"]] for _, body in answers} == {1}

    outcomes = {attempt["outcome"] for record in records for attempt in record["attempts"]}
    assert {"ok", "invalid_response", "timeout"} <= outcomes and all(billed.values())
    assert all(record["schema"] and (record["value"] or record["error"]) for record in records if record["attempts"])
    assert any(record["parent"] for record in records) and any(record.get("escalated") for record in records)
