"""Decision routers: which branch of an agent's graph comes next."""

from msgspec import Struct
from msgspec.json import Decoder

from gateway.api.formats.misspelt_fields import refuse_file_spellings
from gateway.api.http.body import decode_body
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.headers import cache_use
from gateway.api.http.response import Response, json_response
from gateway.domain.caveats import Caveat
from gateway.domain.conversation import Message, router_state
from gateway.domain.errors import malformed
from gateway.domain.handoffs import HandoffNotice
from gateway.domain.question_format import Options, Threshold
from gateway.domain.records import AnswerMeta, RouteStatus
from gateway.domain.schemas import BRANCH, ROUTER_THRESHOLD, OnLowConfidence, Routing, router_questions
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Choice
from providers.questions import Content


class PinnedRouteRequest(Struct, kw_only=True, rename="camel"):
    messages: list[Message]
    min_confidence: Threshold | None = None


class RouteRequest(PinnedRouteRequest, kw_only=True, rename="camel"):
    branches: Options
    default: str
    on_low_confidence: OnLowConfidence = "default"


class BranchOption(Struct):
    number: int
    name: str
    description: Content | None


class RouteAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`options` is present when `status` is ask_human, and `reason` is set when it is unavailable."""

    branch: str | None
    status: RouteStatus | None
    reason: str | None
    choice: str | None
    confidence: float | None
    probabilities: dict[str, float] | None
    id: str
    cost_usd: float | None
    options: list[BranchOption] = []
    warnings: list[Caveat] = []
    escalated: list[str] = []
    handoff: HandoffNotice | None = None


_PINNED = Decoder(PinnedRouteRequest)
_INLINE: Decoder[PinnedRouteRequest] = Decoder(RouteRequest)


def _render(_: Exchange, decision: Decision) -> Response:
    return json_response(route_answer(decision))


def _has_a_branch(_: Exchange, decision: Decision) -> bool:
    """A failure takes the default branch, unless the request was refused before it had one."""
    return decision.route is not None


def route_answer(decision: Decision) -> RouteAnswer:
    plan, verdict, route = decision.plan, decision.verdict, decision.route
    assert plan is not None and route is not None
    meta = verdict.meta[BRANCH] if verdict else AnswerMeta()
    answer = RouteAnswer(
        branch=route.branch,
        status=route.status,
        reason=decision.error.reason.label if decision.error else None,
        choice=str(verdict.values[BRANCH]) if verdict else None,
        confidence=meta.confidence,
        probabilities=meta.probabilities,
        id=decision.id,
        cost_usd=decision.bill.cost_usd,
        warnings=decision.warnings(),
        escalated=verdict.escalated if verdict else [],
        handoff=decision.handoff,
    )
    question = plan.questions.questions[BRANCH]
    if route.status == "ask_human" and isinstance(question, Choice):
        answer.options = [BranchOption(number, *option) for number, option in enumerate(question.criteria.items(), 1)]
    return answer


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    schema = workspace.router(exchange.name) if exchange.name else None
    body = decode_body(_PINNED if schema else _INLINE, text, enclosing=3)
    refuse_file_spellings(text)
    state, cache = router_state(body.messages), cache_use(exchange.headers)
    if not isinstance(body, RouteRequest):
        is_open = "@" not in exchange.name
        return Ask(state=state, schema=schema, version_is_open=is_open, min_confidence=body.min_confidence, cache=cache)
    if not body.default:
        raise malformed("`default` is empty: name the branch to take when the model is unsure or away.")
    return Ask(
        state=state,
        questions=router_questions(body.branches),
        routing=Routing(body.default, body.on_low_confidence),
        min_confidence=ROUTER_THRESHOLD if body.min_confidence is None else body.min_confidence,
        cache=cache,
    )


_FORMAT = Format(api="route", read=_read, render=_render, answers_failure=_has_a_branch)

ROUTES = (
    DecisionRoute(
        "/v1/route/{schema}",
        _FORMAT,
        "Pick a pinned router's branch. A provider's failure gives the default branch, not an error.",
        PinnedRouteRequest,
        RouteAnswer,
    ),
    DecisionRoute("/v1/route", _FORMAT, "Pick one of your own branches.", RouteRequest, RouteAnswer),
)
