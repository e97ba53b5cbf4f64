"""Asking a schema, or questions of one's own, through the same pipeline as every other way in."""

import msgspec
from litestar import get, post
from litestar.response.base import ASGIResponse
from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.question_reader import read_decide_questions
from gateway.console.addresses import address
from gateway.console.snippets import snippets
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.conversation import Message, router_state
from gateway.domain.errors import GatewayError
from gateway.domain.json_text import check_nesting, compact_state, decode
from gateway.domain.question_format import write_questions
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context
from gateway.pipeline.ledger_entry import ledger_entry
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Workspace

_EXAMPLE_QUESTIONS = """{
  "desk": {
    "type": "choice",
    "instructions": "Which desk should answer?",
    "options": ["billing", "delivery", "other"]
  },
  "urgent": {
    "type": "yesNo",
    "instructions": "The customer needs help right away"
  }
}"""


class _Form(Struct, frozen=True):
    schema: str = ""  # empty for one's own questions
    questions: str = _EXAMPLE_QUESTIONS
    state: str = ""
    is_json: str = ""


@get(f"{HOME}/playground")
async def show_form(visit: CurrentVisit) -> ASGIResponse:
    workspace = visit.configured_workspace()
    form = _Form(schema=visit.parameter("schema") or next((schema.label for schema in workspace.schemas), ""))
    return await _page(visit, workspace, form, record=None, snippets=None)


@post(f"{HOME}/playground")
async def ask(visit: CurrentVisit) -> ASGIResponse:
    caller = _caller(visit, visit.configured_workspace())
    form = msgspec.convert(await form_of(visit.request), _Form)

    async def read(workspace: Workspace) -> Ask:
        return _to_ask(form, workspace, visit.service.config.limits.questions)

    # As an eval, it is never drawn for audit: what people try here is no sample of real traffic.
    arrival = Arrival("console", lambda: caller, read, lambda: Context(purpose="eval"))
    decision = await visit.service.pipeline.decide_detached(arrival)
    record = ledger_entry(decision, caller).record
    if decision.plan is None:
        return await _page(visit, caller.workspace, form, record=record, snippets=None)
    record = replace(record, questions=write_questions(decision.plan.questions))
    path, body = _api_call(form, is_router=decision.plan.routing is not None)
    origin = visit.request.headers.get("origin") or str(visit.request.base_url).rstrip("/")
    path = address(visit.service.config, path)
    named_workspace = caller.workspace.name if visit.viewer.is_admin and visit.principal.name else None
    return await _page(
        visit, caller.workspace, form, record=record, snippets=snippets(origin + path, body, named_workspace)
    )


def _caller(visit: Visit, workspace: Workspace) -> Caller:
    return visit.principal.caller(visit.service.config.workspaces, "decide", workspace.name)


async def _page(visit: Visit, workspace: Workspace, form: _Form, **outcome: object) -> ASGIResponse:
    may_decide = _may_decide(visit, workspace)
    return await visit.page("playground.html", 200, workspace=workspace, form=form, may_decide=may_decide, **outcome)


def _may_decide(visit: Visit, workspace: Workspace) -> bool:
    try:
        _caller(visit, workspace)
    except GatewayError:
        return False
    return True


def _to_ask(form: _Form, workspace: Workspace, max_questions: int) -> Ask:
    schema = workspace.schema(form.schema) if form.schema else None
    if schema and schema.routing:
        check_nesting(messages := _messages(form), "The state")
        return Ask(state=router_state(decode(Decoder(list[Message]), messages, "A router's messages")), schema=schema)
    questions = None if schema else read_decide_questions(form.questions.strip().encode(), max_questions)
    return Ask(state=compact_state(_state(form)), schema=schema, questions=questions)


def _api_call(form: _Form, is_router: bool) -> tuple[str, bytes]:
    """The path and the body that ask the same."""
    if is_router:
        return f"/v1/route/{form.schema}", msgspec.json.encode({"messages": Raw(_messages(form))})
    if form.schema:
        return f"/v1/decide/{form.schema}", msgspec.json.encode({"state": Raw(_state(form))})
    return "/v1/decide", msgspec.json.encode({"state": Raw(_state(form)), "questions": Raw(form.questions.encode())})


def _state(form: _Form) -> bytes:
    return form.state.strip().encode() if form.is_json else msgspec.json.encode(form.state)


def _messages(form: _Form) -> bytes:
    return _state(form) if form.is_json else msgspec.json.encode([Message("user", form.state)])


HANDLERS = (show_form, ask)
