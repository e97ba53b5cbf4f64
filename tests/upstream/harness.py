"""The dispatcher in process, on a clock that jumps over every wait, with real adapters and scripted replies."""

import asyncio
import functools
import json
import selectors
from collections import deque
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

import msgspec

from gateway.domain.calls import Bill, Result
from gateway.domain.errors import GatewayError, Reason
from gateway.store.shared import memory
from gateway.telemetry.metrics import Metrics
from gateway.upstream.admission.gate import Gate
from gateway.upstream.admission.wait_limits import WaitLimit, WaitLimits
from gateway.upstream.call import Call
from gateway.upstream.connection import Connection, Target
from gateway.upstream.dispatch import Dispatcher
from gateway.upstream.prices import Prices, Rate
from providers import Choice, ProviderError, Request, Settings
from providers.http import HttpReply
from providers.typesafe import TypeSafe
from tests.support.answers import jev_reply
from tests.support.upstream import HANG, Says

QUESTIONS = {"step": Choice(instructions="What next?", criteria={"reply": None, "refund": None})}
PRICE = Rate(42 * 10**9, 0)
CALL_COST = 400 * 42_000  # pico-dollars for the 400 tokens of every reply
OK = (200, None, None)


class _SkippingSelector(selectors.DefaultSelector):
    time = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting for something that will never happen"
        self.time += timeout and timeout + 1e-9
        return []


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.skipping = _SkippingSelector()
        super().__init__(self.skipping)

    def time(self):
        return self.skipping.time


def now():
    return asyncio.get_running_loop().time()


def on_virtual_time(test):
    @functools.wraps(test)
    def run(*arguments, **keywords):
        with mock.patch.object(memory, "monotonic", now), asyncio.Runner(loop_factory=_VirtualLoop) as runner:
            runner.run(test(*arguments, **keywords))

    return run


class Host(TypeSafe):
    """A connection whose provider follows steps, as `tests.support.upstream` does. A step may be a `ProviderError`."""

    def __init__(self, name="main", *, otherwise=None, delay=0.1, price=PRICE, retries=2, timeout=None, **limits):
        super().__init__(Settings(api_key="key", base_url="http://127.0.0.1:1"))
        self.calls, self.script, self.otherwise, self.choose = [], deque(), otherwise, None
        self.delay, self.latest, self.billed = delay, "jev-1.14.0", 0
        self.in_flight = self.peak_in_flight = 0
        slots, pace = limits.get("max_concurrency", 512), limits.get("requests_per_second")
        self.connection = Connection(
            name=name,
            provider=self,
            identity=name,
            retries=retries,
            attempt_timeout=timeout,
            max_concurrency=slots,
            requests_per_second=pace,
            prices=Prices(self, price),
            gate=Gate(name, slots, pace, now),
        )
        self.connection.take_effect(shared=limits.get("shared", False))

    async def post(self, body, headers=None):
        call = SimpleNamespace(text=body.decode(), time=now())
        self.calls.append(call)
        step = self.choose(call) if self.choose else self.script.popleft() if self.script else self.otherwise
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            await asyncio.sleep(3600 if step == HANG else self.delay() if callable(self.delay) else self.delay)
        finally:
            self.in_flight -= 1
        if isinstance(step, ProviderError):
            raise step
        if not isinstance(step, Says):
            asked = json.loads(body)
            reply = jev_reply(asked, self.latest if asked["model"] == "jev-latest" else asked["model"], 400)
            self.billed += CALL_COST
            step = Says(200, step(reply) if step else reply)
        text = step.body if isinstance(step.body, str) else json.dumps(step.body)
        return HttpReply(step.status, step.headers, text.encode())


@dataclass
class Budget:
    limit: int
    spent: int = 0

    async def refusal(self):
        return GatewayError(Reason.BUDGET, "Spent.") if self.spent >= self.limit else None

    async def charge(self, amount):
        self.spent += amount


@dataclass
class Asked:
    bill: Bill = field(default_factory=Bill)
    result: Result | None = None
    error: GatewayError | None = None
    seconds: float = 0.0

    @property
    def outcome(self):
        return OK if self.result else (self.error.reason.status, self.error.reason.code, self.error.reason.label)

    @property
    def attempts(self):
        return [(attempt.connection, attempt.outcome) for attempt in self.bill.attempts]

    async def late_bills(self):
        return [attempt for attempt in await asyncio.gather(*self.bill.running) if attempt]


class Caller:
    """Asks these hosts, in order of preference, through one dispatcher."""

    def __init__(self, *hosts, waiting=2000, waiting_bytes=10**8):
        self._hosts, self._wait_limit = hosts, WaitLimit(waiting, waiting_bytes)
        self.waiting, self.metrics, self.log = WaitLimits(), Metrics(), mock.Mock()
        self._dispatcher = Dispatcher(memory.MemoryState(0), self.waiting, self.metrics, self.log, now)

    async def ask(self, state="hello", workspace="support", *, seconds=8, model=None, **fields):
        request = Request(
            state_json=json.dumps(str(state)).encode(),
            questions=QUESTIONS,
            questions_json=msgspec.json.encode(QUESTIONS),
        )
        call = Call(
            workspace=workspace,
            request=request,
            targets=[Target(host.connection, model or host.model) for host in self._hosts],
            model_is_named=model is not None,
            deadline=now() + seconds,
            wait_limit=self._wait_limit,
            **{"purpose": "primary", "budget": None} | fields,
        )
        asked, started = Asked(), now()
        try:
            asked.result = await self._dispatcher.dispatch(call, asked.bill)
        except GatewayError as error:
            asked.error = error
        asked.seconds = now() - started
        return asked

    def ask_all(self, states, workspace="support", *, at_once=1000, **settings):
        """Starts at once, and can be awaited for each state's `Asked`."""
        states, asked = iter(states), []

        async def one_at_a_time():
            for state in states:
                asked.append(await self.ask(state, workspace, **settings))

        async def everyone():
            await asyncio.gather(*(one_at_a_time() for _ in range(at_once)))
            return asked

        return asyncio.create_task(everyone())

    def metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(name, labels)


def outcomes(asked):
    return {each.outcome for each in asked}
