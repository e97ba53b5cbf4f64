"""A decision as one short AG-UI run."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats import decide
from gateway.api.http.body import decode_body
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response
from gateway.pipeline.ask import Ask
from gateway.pipeline.context import is_id
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace


class HashbrownProps(Struct):
    """`decision` is a request as for /v1/decide."""

    decision: Annotated[Raw, Meta(extra_json_schema={"type": "object", "required": ["state"]})]


class ForwardedProps(Struct):
    hashbrown: HashbrownProps


class RunAgentInput(Struct, rename="camel"):
    thread_id: str
    run_id: str
    forwarded_props: ForwardedProps


_INPUT = Decoder(RunAgentInput)


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    given = decode_body(_INPUT, text)
    exchange.echo = {"threadId": given.thread_id, "runId": given.run_id}
    request = bytes(given.forwarded_props.hashbrown.decision)
    ask = decide.read(exchange, workspace, request, "`forwardedProps.hashbrown.decision`")
    return replace(ask, fallback_run=given.run_id) if is_id(given.run_id) else ask


def _render(exchange: Exchange, decision: Decision) -> Response:
    events = ({"type": "RUN_STARTED", **exchange.echo}, _last_event(decision, exchange.echo))
    stream = b"".join(b"data: %b\n\n" % msgspec.json.encode(event) for event in events)  # clients reject CRLF
    return Response(stream, 200, [(b"cache-control", b"no-store")], b"text/event-stream")


def _is_a_failed_run(exchange: Exchange, decision: Decision) -> bool:
    """A caller's own mistake gets a plain status instead."""
    assert decision.error is not None
    reason = decision.error.reason
    return exchange.echo is not None and reason.code != "invalid_request" and reason.status not in (401, 403)


def _last_event(decision: Decision, ids: dict[str, str]) -> dict[str, Any]:
    if decision.error is None:
        return {"type": "RUN_FINISHED", **ids, "result": decision.answer()}
    reason, handoff = decision.error.reason, {"handoff": decision.handoff} if decision.handoff else {}
    return {
        "type": "RUN_ERROR",
        "code": f"hashbrown.decision.{reason.code}",
        "message": "The decision could not be made.",  # this reaches browsers, so it names no provider
        "metadata": {"id": decision.id, "reason": reason.label, **handoff},
    }


_FORMAT = Format(api="ag_ui", read=_read, render=_render, answers_failure=_is_a_failed_run)

ROUTES = tuple(
    DecisionRoute(path, _FORMAT, summary, RunAgentInput, Any, media_type="text/event-stream")
    for path, summary in (
        ("/v1/ag-ui/{schema}", "Ask a pinned schema's questions as one AG-UI run."),
        ("/v1/ag-ui", "Ask questions of your own as one AG-UI run."),
    )
)
