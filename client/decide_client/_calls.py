"""Each operation as requests to send and responses to read, free of I/O so that both clients share it."""

import json
import logging
import os
from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, TypeVar, Unpack
from urllib.parse import quote

import httpx
import msgspec

from decide_client import _ag_ui
from decide_client._answers import Envelope, is_untyped, to_decision, to_value
from decide_client._errors import DecideError, from_response, unreadable
from decide_client._handoffs import Handoff, WireHandoff
from decide_client._headers import ContextOptions, ambient_headers, option_headers
from decide_client._questions import fields_of, questions_of
from decide_client._records import to_json_value
from decide_client._results import Decision, HandoffRef, Route, Step, Trace
from decide_client._waiting import LONGEST_POLL, WAIT_TOOL, Polling, held, until_ended

T = TypeVar("T")

ToolFormat = Literal["openai", "openai-responses", "anthropic", "gemini"]
Transport = Literal["http", "ag-ui"]
# It yields each request and is sent its response, or yields the seconds to pause for.
Operation = Generator[httpx.Request | float, Any, T]

UNLIMITED_POOL = httpx.Limits(max_connections=None, max_keepalive_connections=20)  # or waits could fill it

_ROUTE_FIELDS = {
    "branches": "branches",
    "default": "default",
    "min_confidence": "minConfidence",
    "on_low_confidence": "onLowConfidence",
}


class DecideOptions(ContextOptions, total=False):
    schema: str | None  # a pinned schema, whose questions are asked in place of the type's
    min_confidence: float | None
    long_context: bool
    cache: Literal["no-cache", "no-store"] | None


class RouteOptions(ContextOptions, total=False):
    schema: str  # a pinned router; or else `branches` and `default`
    branches: Mapping[str, str | None] | Sequence[str]
    default: str
    min_confidence: float
    on_low_confidence: Literal["default", "ask_human"]


class _TracePage(Trace, frozen=True, kw_only=True):
    next: str | None = None


class _Tools(msgspec.Struct):
    tools: list[dict[str, Any]]


class Calls:
    def __init__(self, url: str | None, key: str | None, transport: Transport, timeout: float) -> None:
        if transport not in ("http", "ag-ui"):
            raise ValueError('transport must be "http" or "ag-ui".')
        self._url = (url or os.environ.get("DECIDE_URL") or "http://127.0.0.1:8400").rstrip("/")
        if not self._url.lower().startswith(("http://", "https://")):
            raise ValueError("The gateway's URL must start with http:// or https://.")
        self._key = (os.environ.get("DECIDE_API_KEY", "") if key is None else key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("The key holds a character that no key has.")
        self._transport = transport
        self._timeout = httpx.Timeout(timeout)

    def decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Operation[Decision[T]]:
        _refuse_unknown(options, DecideOptions)
        schema = options.get("schema")
        if not is_untyped(shape):
            fields_of(shape)  # an undecidable type fails before anything is paid for
        elif not schema:
            raise TypeError("`dict` holds no questions: name a pinned `schema`.")
        body: dict[str, Any] = {"state": _finite(state)} | ({} if schema else {"questions": questions_of(shape)})
        if (min_confidence := options.get("min_confidence")) is not None:
            body["minConfidence"] = min_confidence
        if options.get("long_context"):
            body["options"] = {"longContext": True}
        headers = option_headers(options) | {"cache-control": options.get("cache") or ""}
        if self._transport == "http":
            return to_decision(shape, _read((yield self._request(_path("decide", schema), body, headers)), Envelope))
        headers["accept"] = "text/event-stream"
        response = yield self._request(_path("ag-ui", schema), _ag_ui.run_input(body), headers)
        if not response.is_success:
            raise from_response(response)
        try:
            envelope = msgspec.convert(_ag_ui.run_result(response), Envelope)
        except msgspec.ValidationError as error:
            raise unreadable(str(error)) from None
        return to_decision(shape, envelope)

    def try_decide(
        self, shape: type[T], state: object, **options: Unpack[DecideOptions]
    ) -> Operation[Decision[T] | None]:
        options.setdefault("handoff", False)  # the caller would not learn its id, so a person would answer for nobody
        try:
            decision = yield from self.decide(shape, state, **options)
        except DecideError as error:
            if not error.retryable:  # a wrong key or schema would otherwise send all traffic to the fallback unseen
                logging.getLogger("decide_client").warning("try_decide returns None: %s", error)
            return None
        return None if decision.unsure else decision

    def route(self, messages: Sequence[object], **options: Unpack[RouteOptions]) -> Operation[Route]:
        _refuse_unknown(options, RouteOptions)
        if ("schema" in options) == ("branches" in options):
            raise TypeError("Give either `schema`, or `branches` and `default`.")
        body = {_ROUTE_FIELDS[name]: value for name, value in options.items() if name in _ROUTE_FIELDS}
        body["messages"] = [_message(message) for message in ([messages] if isinstance(messages, str) else messages)]
        return _read((yield self._request(_path("route", options.get("schema")), body, option_headers(options))), Route)

    def tools(self, format: ToolFormat | None) -> Operation[list[dict[str, Any]]]:
        return _read((yield self._request(f"/v1/tools?format={format or ''}")), _Tools).tools

    def call_tool(
        self, name: str, arguments: Mapping[str, Any] | str, **options: Unpack[ContextOptions]
    ) -> Operation[dict[str, Any]]:
        _refuse_unknown(options, ContextOptions)
        body = msgspec.Raw(arguments.encode()) if isinstance(arguments, str) else dict(arguments)
        request = self._request(_path("tools", name), body, option_headers(options))
        return _read((yield held(request, LONGEST_POLL) if name == WAIT_TOOL else request), dict[str, Any])

    def feedback(self, decision: Decision[Any] | Route | str, right: object) -> Operation[Step]:
        decision_id = decision if isinstance(decision, str) else decision.id
        path = f"{_path('decisions', decision_id)}/feedback"
        # Only the gateway knows whether a Literal of ints stood for a score or a choice, so both are offered.
        as_levels, as_options = to_value(right, as_levels=True), to_value(right)
        response = yield self._request(path, {"value": as_levels})
        if response.status_code == 400 and as_options != as_levels:
            response = yield self._request(path, {"value": as_options})
        return _read(response, Step)

    def wait_for_handoff(
        self, shape: type[T], handoff: HandoffRef | str, timeout: float | None
    ) -> Operation[Handoff[T]]:
        if not is_untyped(shape):
            fields_of(shape)  # an undecidable type fails now, and not when the person has answered

        def poll(seconds: float) -> Polling:
            return _read((yield held(self._request(f"{_handoff_path(handoff)}?wait={seconds}"), seconds)), WireHandoff)

        return (yield from until_ended(poll, timeout)).typed(shape)

    def cancel_handoff(self, handoff: HandoffRef | str) -> Operation[Handoff[dict[str, Any]]]:
        return _read((yield self._request(f"{_handoff_path(handoff)}/cancel", {})), WireHandoff).typed(dict)

    def trace(self, run_id: str) -> Operation[Trace]:
        steps, cursor = [], ""
        while True:
            page = _read((yield self._request(f"{_path('runs', run_id)}?cursor={cursor}")), _TracePage)
            steps += page.steps
            if page.next is None:
                return Trace(id=page.id, cost_usd=page.cost_usd, steps=steps)
            cursor = page.next

    def _request(self, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> httpx.Request:
        wanted = {"authorization": self._key and f"Bearer {self._key}", **ambient_headers()}
        wanted |= {"content-type": "application/json", **(headers or {})}
        return httpx.Request(
            "GET" if body is None else "POST",
            self._url + path,
            headers={name.encode(): value.encode() for name, value in wanted.items() if value},
            content=None if body is None else msgspec.json.encode(body, enc_hook=to_json_value),
            extensions={"timeout": self._timeout.as_dict()},
        )


def _path(collection: str, name: str | None) -> str:
    return f"/v1/{collection}/{quote(name, '@')}" if name else f"/v1/{collection}"


def _handoff_path(handoff: HandoffRef | str) -> str:
    if not handoff:
        raise ValueError("There is no hand-off: a decision has one only if its workspace handed it to a person.")
    return _path("handoffs", handoff if isinstance(handoff, str) else handoff.id)


def _read(response: httpx.Response, kind: type[T]) -> T:
    if not response.is_success:
        raise from_response(response)
    try:
        return msgspec.json.decode(response.content, type=kind)
    except msgspec.DecodeError as error:
        raise unreadable(str(error)) from None


def _finite(state: object) -> object:
    """msgspec would write NaN and Infinity as null, and the model would be asked about another state."""
    plain = to_json_value(state)
    json.dumps(plain, allow_nan=False)
    return plain


def _refuse_unknown(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"Unknown arguments: {sorted(unknown)}")


def _message(message: object) -> object:
    """Frameworks' messages, as dicts or objects, have `role` or `type`, and `content`."""
    if isinstance(message, Mapping):
        return {"role": message.get("role") or message.get("type"), "content": message.get("content")}
    if isinstance(message, tuple) and len(message) == 2:
        return {"role": message[0], "content": message[1]}
    if isinstance(message, str):
        return {"role": "user", "content": message}
    role = getattr(message, "role", None) or getattr(message, "type", None)
    return {"role": role, "content": getattr(message, "content", None)}
