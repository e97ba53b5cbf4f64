"""A decision as one short AG-UI run."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.decide import to_ask
from gateway.api.http.exchange import Endpoint, Exchange, Response, decision_headers, error_response
from gateway.domain.errors import Reason
from gateway.domain.json_text import decode
from gateway.pipeline.ask import Ask
from gateway.pipeline.context import is_id
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace


class HashbrownProps(Struct):
    """`decision` is a request as for /v1/decide."""

    decision: Raw


class ForwardedProps(Struct):
    hashbrown: HashbrownProps


class RunAgentInput(Struct, rename="camel"):
    thread_id: str
    run_id: str
    forwarded_props: ForwardedProps


_INPUT = Decoder(RunAgentInput)


async def run(exchange: Exchange) -> Response:
    ids: dict[str, str] = {}

    async def read(workspace: Workspace) -> Ask:
        given = decode(_INPUT, await exchange.body(), "The body")
        ids.update(threadId=given.thread_id, runId=given.run_id)
        request = given.forwarded_props.hashbrown.decision
        ask = to_ask(exchange, workspace, request, "`forwardedProps.hashbrown.decision`")
        return replace(ask, fallback_run=given.run_id) if is_id(given.run_id) else ask

    # Decided before the stream opens, so that a bad request can still get a plain status.
    decision = await exchange.decide("ag_ui", read)
    if decision.error and (not ids or _is_the_callers(decision.error.reason)):
        return error_response(decision.error, decision)
    events = ({"type": "RUN_STARTED", **ids}, _last_event(decision, ids))
    stream = b"".join(b"data: %b\n\n" % msgspec.json.encode(event) for event in events)  # clients reject CRLF
    headers = [*decision_headers(decision), (b"cache-control", b"no-store")]
    return Response(stream, 200, headers, b"text/event-stream")


def _is_the_callers(reason: Reason) -> bool:
    return reason.code == "invalid_request" or reason.status in (401, 403)


def _last_event(decision: Decision, ids: dict[str, str]) -> dict[str, Any]:
    if decision.error is None:
        return {"type": "RUN_FINISHED", **ids, "result": decision.answer()}
    reason = decision.error.reason
    return {
        "type": "RUN_ERROR",
        "code": f"hashbrown.decision.{reason.code}",
        "message": "The decision could not be made.",  # this reaches browsers, so it names no provider
        "metadata": {"id": decision.id, "reason": reason.label},
    }


ENDPOINTS = tuple(
    Endpoint(method="POST", path=path, handle=run, summary=summary, body=RunAgentInput, media_type="text/event-stream")
    for path, summary in (
        ("/v1/ag-ui/{schema}", "Ask a pinned schema's questions as one AG-UI run."),
        ("/v1/ag-ui", "Ask questions of your own as one AG-UI run."),
    )
)
