"""Six reviewers work through a queue on two replicas, which are killed while the database comes and goes.

The seed fixes what each caller and reviewer does. How those interleave is up to the machine.
"""

import asyncio
import random
import time
from collections import Counter, defaultdict
from contextlib import closing

import aiohttp
import pytest

from tests.reviews import desk
from tests.support.needs import slow
from tests.support.process import eventually
from tests.support.receiver import Receiver
from tests.test_simulation import OPTIONS, database_outage  # noqa: F401

HANDOFFS = 1000
OPEN_AT_ONCE = 60
REVIEWERS = [f"reviewer-{number}" for number in range(6)]


def right_answer(state):
    number = int(state.split()[-1])
    return {"step": OPTIONS[number % 4], "urgent": None if number % 50 == 0 else number % 3 == 0}


class Simulation:
    def __init__(self, site, seed):
        self._site, self._seed = site, seed
        self.replicas = [desk.start(site), desk.start(site)]
        self.ends = []  # the state, and the end that a caller learnt
        self.answers = []  # the state, the task's id and the reviewer, for each answer that was accepted
        self.kills = self.outages = 0

    async def run(self, outage):
        self._room, self._is_over = asyncio.Semaphore(OPEN_AT_ONCE), False
        async with (
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as self._session,
            asyncio.TaskGroup() as tasks,
        ):
            for name in REVIEWERS:
                tasks.create_task(self._keep_reviewing(name, self._chance(name)))
            tasks.create_task(self._keep_breaking_things(outage, self._chance("faults")))
            await asyncio.gather(*map(self._hand_off, range(HANDOFFS)))
            self._is_over = True

    def _chance(self, *names):
        return random.Random(f"{self._seed} {names}")

    async def _call(self, chance, key, method, path, **arguments):
        """As a client would: again and again, until some replica gives an answer that is not a failure."""
        while True:
            url, headers = chance.choice(self.replicas).url + path, desk.as_(key)
            try:
                async with self._session.request(method, url, headers=headers, **arguments) as response:
                    if response.status < 500:
                        return response.status, await response.json(content_type=None)
                    assert response.status != 500
            except aiohttp.ClientError:
                pass
            await asyncio.sleep(0.2)

    async def _hand_off(self, number):
        async with self._room:
            callers = 2 if number % 10 == 0 else 1
            await asyncio.gather(*(self._ask(f"unclear {number}", self._chance(number, n)) for n in range(callers)))

    async def _ask(self, state, chance):
        _, reply = await self._call(chance, "app", "POST", "/v1/decide/next-step", json={"state": state})
        path, end = f"/v1/handoffs/{reply['handoff']['id']}", {"status": "open"}
        if chance.random() < 0.03:
            _, end = await self._call(chance, "app", "POST", f"{path}/cancel")
        while end["status"] == "open":
            status, end = await self._call(chance, "app", "GET", path, params={"wait": 30})
            assert status == 200
        self.ends.append((state, end))

    async def _keep_reviewing(self, name, chance):
        while not self._is_over:
            _, task = await self._call(chance, name, "POST", "/v1/reviews/claim")
            if task is None:
                await asyncio.sleep(0.2)
            elif chance.random() < 0.05:
                await self._call(chance, name, "POST", f"/v1/reviews/{task['id']}/release")
            else:
                answer = {"value": right_answer(task["state"])}
                status, _ = await self._call(chance, name, "POST", f"/v1/reviews/{task['id']}/answer", json=answer)
                assert status in (200, 409)
                if status == 200:
                    self.answers.append((task["state"], task["id"], name))

    async def _keep_breaking_things(self, outage, chance):
        """Faults follow the work done and not the clock, so that a slow machine meets as many as a fast one."""

        def stop_database():
            with outage():
                time.sleep(chance.uniform(0.5, 2))
            self.outages += 1

        def kill_replica():
            number = chance.randrange(2)
            self.replicas[number].kill()
            self.replicas[number] = desk.start(self._site)
            self.kills += 1

        for after in range(80, HANDOFFS - 100, 120):
            while len(self.ends) < after:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            faults = ([kill_replica], [stop_database], [stop_database, kill_replica])[after // 120 % 3]
            await asyncio.gather(*map(asyncio.to_thread, faults))


@pytest.mark.parametrize(("seed", "database"), [(1, "postgresql"), (2, "sqlite")])
def test_each_handoff_ends_once_its_callers_learn_that_end_and_every_event_arrives(site, database_outage, seed):  # noqa: F811
    slow("it works through 1,000 hand-offs")
    with closing(Receiver()) as receiver:
        keys = desk.keys(desk.SCOPES | {name: ["review"] for name in REVIEWERS})
        # A claim that is lost with its replica outlasts the test, so its hand-off has to expire.
        site.configure(keys=keys, handoff={"within": 30}, webhooks=[receiver.entry(site)])
        simulation = Simulation(site, seed)
        asyncio.run(simulation.run(database_outage))
        gateway = simulation.replicas[0]
        eventually(lambda: gateway.get("/v1/handoffs?status=open").json().get("items") == [], 60)
        events = desk.events(gateway)
        eventually(lambda: {event["id"] for event in receiver.taken()} >= {event["id"] for event in events}, 120)

    logged = defaultdict(list)
    for event in events:
        if event["type"] != "handoff.opened":
            logged[event["data"]["id"]].append(event["data"])
    assert {len(ends) for ends in logged.values()} == {1}
    assert {event["data"]["id"] for event in events} == logged.keys()
    for state, end in simulation.ends:
        assert logged[end["id"]][0].items() >= end.items()
        assert end["value"] == (right_answer(state) if end["status"] == "answered" else None)
    assert all(logged[task_id][0]["by"] == name for _, task_id, name in simulation.answers)
    assert max(Counter(task_id for _, task_id, _ in simulation.answers).values()) == 1
    answered = Counter(state for state, task_id, _ in simulation.answers if logged[task_id][0]["status"] == "answered")
    assert max(answered.values()) == 1 and len(answered) > HANDOFFS / 2
    assert len({state for state, _ in simulation.ends}) == HANDOFFS and min(simulation.kills, simulation.outages) >= 4
