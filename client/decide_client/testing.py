"""A stand-in for the gateway, for your own tests. It needs no key and no server.

Only the network is replaced, so your types, run scopes and error handling are exercised for real.
"""

from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import httpx
import msgspec

from decide_client._answers import flatten, meta_of, nest, to_value
from decide_client._async import AsyncClient
from decide_client._errors import Code
from decide_client._headers import HANDOFF_HEADER
from decide_client._results import HandoffStatus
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

    def answer(
        self,
        value: object,
        *,
        unsure: list[str] | None = None,
        escalated: list[str] | None = None,
        handoff: bool = False,
    ) -> None:
        """For `decide`: an instance of your type. The questions named in `unsure` get a confidence of 0.5."""
        flat, unsure = dict(flatten(to_value(value))), unsure or []
        meta = {name: meta_of(item, 0.5 if name in unsure else 1.0) for name, item in flat.items()}
        envelope = {"kind": "hashbrown.decision", "version": 1, "value": nest(flat), "meta": meta, "unsure": unsure}
        envelope |= {"escalated": escalated or [], "handoff": _handoff("open") if handoff else None}
        self.reply(envelope | {"id": "dec_stub", "costUsd": 0.0, "cache": "miss", "model": "stub"})

    def pick(self, branch: str) -> None:
        """For `route`."""
        self.reply({"branch": branch, "status": "picked", "choice": branch, "confidence": 1.0, "id": "dec_stub"})

    def ask_human(self, branches: list[str], *, handoff: bool = False) -> None:
        """For `route`."""
        options = [{"number": number, "name": name} for number, name in enumerate(branches, 1)]
        route = {"branch": None, "status": "ask_human", "options": options, "id": "dec_stub"}
        self.reply(route | {"handoff": _handoff("open") if handoff else None})

    def person_answers(self, value: object, *, by: str = "reviewer") -> None:
        """For `wait_for_handoff`: an instance of your type, or a router's `{"branch": …}`."""
        self.reply(_handoff("answered") | {"value": to_value(value), "by": by})

    def handoff_ends(self, status: Literal["declined", "expired", "cancelled"]) -> None:
        """For `wait_for_handoff` and `cancel_handoff`."""
        self.reply(_handoff(status))

    def fail(self, code: Code, reason: str = "stub", *, handoff: bool = False) -> None:
        body = {"code": code, "reason": reason, "message": "The stub was told to fail."}
        headers = {HANDOFF_HEADER: "dec_stub"} if handoff else {}
        self._replies.append(httpx.Response(_STATUS[code], json=body, headers=headers))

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


def _handoff(status: HandoffStatus) -> dict[str, Any]:
    now = datetime.now(UTC)
    ended_at = None if status == "open" else now
    return {"id": "dec_stub", "status": status, "dueAt": now + timedelta(hours=1), "endedAt": ended_at}
