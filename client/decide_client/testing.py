"""A stand-in for the gateway, for your own tests. It needs no key and no server.

Only the network is replaced, so your types, run scopes and error handling are exercised for real.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from decide_client._answers import flatten, nest, to_value
from decide_client._async import AsyncClient
from decide_client._errors import Code
from decide_client._sync import Client

__all__ = ["Stub", "StubRequest"]

_STATUS = {"invalid_request": 400, "unauthorized": 401, "rate_limited": 429, "upstream": 502, "invalid_response": 502}


@dataclass(frozen=True)
class StubRequest:
    path: str
    body: Any
    run_id: str | None
    subject: str | None = None


class Stub:
    """Queue what the gateway should say, in order, and hand `client()` to the code under test."""

    def __init__(self) -> None:
        self.requests: list[StubRequest] = []
        self._replies: deque[httpx.Response] = deque()

    def client(self) -> Client:
        return Client("http://stub.invalid", "", http=httpx.Client(transport=httpx.MockTransport(self._reply)))

    def async_client(self) -> AsyncClient:
        http = httpx.AsyncClient(transport=httpx.MockTransport(self._reply))
        return AsyncClient("http://stub.invalid", "", http=http)

    def answer(self, value: object, *, unsure: list[str] | None = None, escalated: list[str] | None = None) -> None:
        """For `decide`: an instance of your type. The questions named in `unsure` get a confidence of 0.5."""
        flat, unsure = dict(flatten(to_value(value))), unsure or []
        meta = {name: _meta(item, 0.5 if name in unsure else 1.0) for name, item in flat.items()}
        envelope = {"kind": "hashbrown.decision", "version": 1, "value": nest(flat), "meta": meta, "unsure": unsure}
        envelope["escalated"] = escalated or []
        self.reply(envelope | {"id": "dec_stub", "costUsd": 0.0, "cache": "miss", "model": "stub"})

    def pick(self, branch: str) -> None:
        """For `route`."""
        self.reply({"branch": branch, "status": "picked", "choice": branch, "confidence": 1.0, "id": "dec_stub"})

    def ask_human(self, branches: list[str]) -> None:
        """For `route`."""
        options = [{"number": number, "name": name} for number, name in enumerate(branches, 1)]
        self.reply({"branch": None, "status": "ask_human", "options": options, "id": "dec_stub"})

    def fail(self, code: Code, reason: str = "stub") -> None:
        body = {"code": code, "reason": reason, "message": "The stub was told to fail."}
        self._replies.append(httpx.Response(_STATUS[code], json=body))

    def reply(self, body: object) -> None:
        """For any call, such as a tool's: the JSON that the gateway would send."""
        self._replies.append(httpx.Response(200, content=msgspec.json.encode(body)))

    def _reply(self, request: httpx.Request) -> httpx.Response:
        body = msgspec.json.decode(request.content or b"null")
        run_id, subject = (request.headers.get(name) for name in ("decide-run-id", "decide-subject"))
        self.requests.append(StubRequest(request.url.path, body, run_id, subject))
        if not self._replies:
            raise AssertionError(f"The stub has no reply queued for {request.url.path}.")
        return self._replies.popleft()


def _meta(value: object, certainty: float) -> dict[str, Any]:
    if isinstance(value, bool):
        return {"probability": certainty if value else min(1 - certainty, 0.49)}
    meta = {"confidence": certainty, "probabilities": {str(value): 1.0}}
    return meta if isinstance(value, str) else meta | {"score": value}
