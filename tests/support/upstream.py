"""A fake TypeSafe, OpenRouter, OpenAI and chat host on one loopback port: as strict as the real ones, and scriptable.

Scripted failures are synthetic. The recorded exchanges are replayed in `test_recorded.py`.
"""

import asyncio
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.answers import chat_reply, jev_reply, openai_reply

KEY = "provider-key-1234"
NANO_PER_TOKEN = 42

HANG = "hang"  # accept the call and say nothing
DROP = "drop"  # close the socket


@dataclass
class Says:
    status: int
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Slow:
    """A normal reply, after this long."""

    seconds: float


HTML = Says(200, "<!doctype html><title>Welcome</title>")


def answers(replacement):
    """A step that sends a normal, billed reply with these answers."""
    return lambda reply: reply | {"answers": replacement}


@dataclass
class Call:
    path: str
    headers: dict
    text: str
    time: float

    @property
    def body(self):
        return json.loads(self.text)


class Upstream:
    """A step is `Says`, `Slow`, `HANG`, `DROP`, None for a normal reply, or a function of the normal reply."""

    def __init__(self):
        self.calls = []
        self.script = deque()
        self.otherwise = None
        self.choose = None  # a function from a call to its step, in place of the two above
        self.delay = 0.0
        self.latest = "jev-1.14.0"
        self.billed_nano = 0
        self.in_flight = 0
        self.open = threading.Event()  # clear it to hold every call
        self.open.set()
        self.port = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        async def start():
            self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.01)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
            self.port = self._runner.addresses[0][1]

        asyncio.run_coroutine_threadsafe(start(), self._loop).result()

    def stop(self):
        """Connections are refused until `start`."""
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _handle(self, request):
        self.in_flight += 1
        try:
            return await self._respond(request)
        finally:
            self.in_flight -= 1

    async def _respond(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        call = Call(request.path, headers, (await request.content.read()).decode(), time.monotonic())
        self.calls.append(call)
        step = self.choose(call) if self.choose else self.script.popleft() if self.script else self.otherwise
        while not self.open.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        if isinstance(step, Slow):
            step = await asyncio.sleep(step.seconds)
        await asyncio.sleep(3600 if step == HANG else self.delay)
        if step == DROP:
            request.transport.close()
            return web.Response()
        says = step if isinstance(step, Says) else self._normal(call, step)
        text = says.body if isinstance(says.body, str) else json.dumps(says.body)
        return web.Response(status=says.status, text=text, headers=says.headers)

    def _normal(self, call, change):
        host = {"/v1/systemone": self._typesafe, "/api/alpha/decisions": self._openrouter, "/v1/decisions": _openai}
        host["/v1/chat/completions"] = lambda call, body, tokens: chat_reply(body, tokens)
        if call.path not in host:
            return Says(404, {"detail": "Not Found"})
        if call.headers.get("authorization") != f"Bearer {KEY}":
            return Says(401, {"detail": {"error_type": "authentication_error", "message": "Cannot authenticate"}})
        tokens = 300 + len(call.text) % 200
        reply = host[call.path](call, call.body, tokens)
        if isinstance(reply, Says):
            return reply
        self.billed_nano += tokens * NANO_PER_TOKEN
        return Says(200, change(reply) if change else reply)

    def _typesafe(self, call, body, tokens):
        if body.keys() - {"model", "state", "questions", "assets"} or body.get("assets") == {}:
            return _usage_error("Invalid request.")
        if not isinstance(body["state"], str | dict | list):
            return Says(422, {"detail": [{"type": "type", "loc": ["body", "state"], "msg": "Bad", "input": body}]})
        if "assets" in body and call.headers.get("typesafe-danger-zone-images") != "true":
            return _usage_error("Images need the opt-in header.")
        model = self.latest if body["model"] in ("jev-latest", "jev-preview") else body["model"]
        if model not in ("jev-1.13.0", "jev-1.14.0", "open-model", self.latest):
            return _usage_error(f"Unknown model: {model}")
        return jev_reply(body, model, tokens)

    def _openrouter(self, call, body, tokens):
        known = {"model", "state", "questions", "assets", "provider", "session_id", "user", "trace"}
        nulls = any(None in question.values() for question in body["questions"].values())
        if body.keys() - known or nulls or not isinstance(body["state"], str | dict | list):
            return Says(400, {"error": {"code": 400, "message": '[{"path": [], "message": "Invalid input"}]'}})
        model = "typesafe/jev-1.14" if body["model"] == "~typesafe/jev-latest" else body["model"]
        if not re.fullmatch(r"typesafe/jev-1\.1[34]", model):
            return Says(400, {"error": {"code": 400, "message": f"{model} is not a valid model ID"}})
        reply = jev_reply(body, f"{model}-20261014", tokens)
        reply["usage"]["cost"] = tokens * NANO_PER_TOKEN / 1e9
        return reply | {"id": "gen-dec-1", "provider": "TypeSafe"}


def _openai(call, body, tokens):
    texts = [body["input"], *(question.get("instructions") for question in body["questions"])]
    if body.keys() != {"model", "input", "questions"} or not all(isinstance(text, str) for text in texts):
        return Says(400, {"error": {"message": "Invalid", "type": "invalid_request_error", "code": None}})
    return openai_reply(body, tokens)


def _usage_error(message):
    return Says(400, {"detail": {"error_type": "api_usage_error", "message": message}})
