"""Deciding a batch through a running gateway, at low priority."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import partial
from typing import TypeVar
from urllib.parse import quote

import httpx
import msgspec
from httpx_aiohttp import HttpxAiohttpClient
from msgspec import Struct

from gateway.batch.outcome import Decider, RowOutcome, RowRequest
from gateway.config.defaults import KEY_VARIABLE
from gateway.config.fake import FAKE
from gateway.domain.caveats import Caveat
from gateway.domain.errors import ErrorBody, GatewayError, Reason
from gateway.domain.labels import flattened
from gateway.domain.money import to_pico
from gateway.domain.question_format import WrittenQuestion, read_questions
from gateway.domain.records import DecisionAnswer
from gateway.domain.schemas import BRANCH, OnLowConfidence, Routing, Schema
from gateway.domain.verdicts import certainty

T = TypeVar("T")

_PAUSES_BEFORE_RESENDING = (0.2, 1, 2, 4, 8)  # long enough for a gateway to restart
_LIMITS = {reason.label for reason in Reason if reason.status == 429}


@asynccontextmanager
async def remote_decider(url: str, key: bytes, workspace: str | None, name: str, tag: str) -> AsyncIterator[Decider]:
    headers = {"content-type": "application/json", "decide-priority": "low", "decide-tags": f"batch={tag}"}
    headers |= {"decide-handoff": "never"}  # a backlog would bury the reviewers
    headers |= {"authorization": f"Bearer {key.decode()}"} if key else {}
    headers |= {"decide-workspace": workspace} if workspace else {}
    async with HttpxAiohttpClient(headers=headers, timeout=300) as client:
        gateway = _Remote(client, url.rstrip("/"))
        schema = await gateway.schema(name)
        yield Decider(schema, partial(gateway.decide, schema), workspace, await gateway.fakes())


class _Description(Struct, rename="camel"):
    name: str
    version: int
    model: str | None
    questions: dict[str, WrittenQuestion]
    thresholds: dict[str, float]
    default: str | None = None
    on_low_confidence: OnLowConfidence = "default"


class _Model(Struct):
    name: str


class _Models(Struct):
    models: list[_Model]


class _Routed(Struct):
    id: str
    branch: str | None
    status: str
    reason: str | None
    choice: str | None
    confidence: float | None
    warnings: list[Caveat] = []


class _Remote:
    def __init__(self, client: httpx.AsyncClient, url: str) -> None:
        self._client = client
        self._url = url

    async def schema(self, reference: str) -> Schema:
        found = await self._get(f"/v1/schemas/{quote(reference, safe='@')}", _Description)
        return Schema(
            name=found.name,
            version=found.version,
            label=f"{found.name}@{found.version}",
            description=None,
            questions=read_questions(found.questions),
            thresholds=found.thresholds,
            model=found.model,
            routing=None if found.default is None else Routing(found.default, found.on_low_confidence),
        )

    async def fakes(self) -> list[str]:
        """A gateway shows the fake provider only by its model's name, which under `serve --fake` is always this."""
        return [model.name for model in (await self._get("/v1/models", _Models)).models if model.name == FAKE]

    async def decide(self, schema: Schema, request: RowRequest, use_cache: bool) -> RowOutcome:
        route, field = ("route", b"messages") if schema.routing else ("decide", b"state")
        headers = {} if use_cache else {b"cache-control": b"no-cache"}
        headers |= {b"decide-subject": request.subject.encode()} if request.subject else {}
        response = await self._post(f"/v1/{route}/{schema.label}", b'{"%b":%b}' % (field, request.state), headers)
        try:
            outcome = _answered(schema, response) if response.is_success else _refused(response)
        except msgspec.DecodeError:  # a proxy's own page
            outcome = RowOutcome(error=f"The --url answered {response.status_code}, and not as a gateway does.")
            outcome.reason = Reason.UNAVAILABLE.label
        if response.status_code == 429 or outcome.reason in _LIMITS:
            asked = response.headers.get("retry-after", "")
            outcome.retry_after = int(asked) if asked.isdecimal() else 1
        if cost := response.headers.get("decide-cost-usd"):
            outcome.cost = to_pico(Decimal(cost))
        elif outcome.error is None:
            outcome.cost = None
        return outcome

    async def _get(self, path: str, kind: type[T]) -> T:
        try:
            response = await self._client.get(self._url + path)
            if not response.is_success:
                error = msgspec.json.decode(response.content, type=ErrorBody)
                fix = f" Set {KEY_VARIABLE} to a workspace's key." if response.status_code == 401 else ""
                fix += " Here, give --workspace." if "Decide-Workspace" in error.message else ""
                raise GatewayError(Reason.MALFORMED, error.message + fix)
            return msgspec.json.decode(response.content, type=kind)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError):
            message = "No gateway answers at --url: give one like http://127.0.0.1:8400."
            raise GatewayError(Reason.UNAVAILABLE, message) from None

    async def _post(self, path: str, body: bytes, headers: dict[bytes, bytes]) -> httpx.Response:
        for pause in (0, *_PAUSES_BEFORE_RESENDING):
            await asyncio.sleep(pause)
            try:
                return await self._client.post(self._url + path, content=body, headers=headers)
            except httpx.TransportError:
                continue
        raise GatewayError(Reason.UNAVAILABLE, "The gateway at --url has stopped answering.")


def _answered(schema: Schema, response: httpx.Response) -> RowOutcome:
    if schema.routing is None:
        answer = msgspec.json.decode(response.content, type=DecisionAnswer)
        return RowOutcome(
            id=answer.id,
            values=dict(flattened(answer.value or {}, schema.questions)),
            certainties={name: certainty(meta) or 0.0 for name, meta in (answer.meta or {}).items()},
            unsure=answer.unsure,
            warnings=[warning.code for warning in answer.warnings],
        )
    routed = msgspec.json.decode(response.content, type=_Routed)
    if routed.choice is None:  # the default branch stands in for an answer, which a batch can wait for
        return RowOutcome(id=routed.id, error=f"The router got no answer ({routed.reason}).", reason=routed.reason)
    return RowOutcome(
        id=routed.id,
        values={BRANCH: routed.choice},
        certainties={BRANCH: routed.confidence or 0.0},
        unsure=[] if routed.status == "picked" else [BRANCH],
        warnings=[warning.code for warning in routed.warnings],
        branch=routed.branch,
    )


def _refused(response: httpx.Response) -> RowOutcome:
    error = msgspec.json.decode(response.content, type=ErrorBody)
    return RowOutcome(id=error.id, error=error.message, reason=error.reason)
