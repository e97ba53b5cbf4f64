"""Decision routers: which branch of an agent's graph comes next."""

from msgspec import Struct
from msgspec.json import Decoder

from gateway.api.formats.misspelt_fields import refuse_file_spellings
from gateway.api.http.exchange import Endpoint, Exchange, Response, error_response, json_response
from gateway.domain.conversation import Message, router_state
from gateway.domain.errors import malformed
from gateway.domain.json_text import check_nesting, decode
from gateway.domain.question_format import Options, Threshold
from gateway.domain.records import AnswerMeta, Caveat, RouteStatus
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


_PINNED = Decoder(PinnedRouteRequest)
_INLINE: Decoder[PinnedRouteRequest] = Decoder(RouteRequest)


async def route(exchange: Exchange) -> Response:
    decision = await exchange.decide("route", lambda workspace: _read(exchange, workspace))
    if decision.error and decision.route is None:  # refused before it was accepted: the caller's mistake
        return error_response(decision.error, decision)
    return json_response(route_answer(decision), decision)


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
    )
    question = plan.questions.questions[BRANCH]
    if route.status == "ask_human" and isinstance(question, Choice):
        answer.options = [BranchOption(number, *it) for number, it in enumerate(question.criteria.items(), 1)]
    return answer


async def _read(exchange: Exchange, workspace: Workspace) -> Ask:
    reference = exchange.path("schema")
    schema = workspace.router(reference) if reference else None
    text = await exchange.body()
    check_nesting(text, "The body", enclosing=3)
    body = decode(_PINNED if schema else _INLINE, text, "The body")
    refuse_file_spellings(text)
    state = router_state(body.messages)
    if not isinstance(body, RouteRequest):
        return Ask(state=state, schema=schema, min_confidence=body.min_confidence, cache=exchange.cache_use)
    if not body.default:
        raise malformed("`default` is empty: name the branch to take when the model is unsure or away.")
    return Ask(
        state=state,
        questions=router_questions(body.branches),
        routing=Routing(body.default, body.on_low_confidence),
        min_confidence=ROUTER_THRESHOLD if body.min_confidence is None else body.min_confidence,
        cache=exchange.cache_use,
    )


ENDPOINTS = (
    Endpoint(
        method="POST",
        path="/v1/route/{schema}",
        handle=route,
        summary="Pick a pinned router's branch. A provider's failure gives the default branch, not an error.",
        body=PinnedRouteRequest,
        answer=RouteAnswer,
    ),
    Endpoint(
        method="POST",
        path="/v1/route",
        handle=route,
        summary="Pick one of your own branches.",
        body=RouteRequest,
        answer=RouteAnswer,
    ),
)
