"""The format of the AI SDK's gateway provider, in which the model is a header."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.images import Asset, decode_body_with_images, image_body_limit
from gateway.api.formats.preferences import named_model, require_preference
from gateway.api.formats.question_reader import NotEmpty, split_questions, typesafe_questions
from gateway.api.formats.state_parts import StatePart, joined, piece_of
from gateway.api.formats.vendor_request import read_ask
from gateway.api.http import headers
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response, json_response
from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.money import usd_text
from gateway.domain.questions import QuestionSet
from gateway.domain.records import TokenUsage
from gateway.pipeline.ask import Ask
from gateway.pipeline.context import checked_id
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Answer, Choice, ChoiceAnswer, Score, ScoreAnswer, YesNo, YesNoAnswer

_FORMS = "boolean, choice with an object of `criteria`, or score with a list of them"
_ERROR_TYPES = {401: "authentication_error", 403: "forbidden", 404: "not_found", 429: "rate_limit_exceeded"}
_USED_OPTIONS = ("gateway.user", "openai.safetyIdentifier", "typesafe.longContext")
_IGNORED_OPTIONS = (  # none decides who sees the state
    "gateway.tags",
    "gateway.caching",
    "gateway.quotaEntityId",
    "gateway.idempotencyKey",
    "gateway.providerTimeouts",
    "gateway.serviceTier",
    "openai.promptCacheKey",
)
_AS_OPENROUTER_PREFERENCE: dict[str, tuple[str | None, Any]] = {
    "gateway.zeroDataRetention": ("zdr", True),
    "gateway.disallowPromptTraining": ("data_collection", "deny"),
}


class BooleanQuestion(YesNo, frozen=True, tag="boolean"):
    """A statement that is true or false of the state."""


class _Fields(Struct, kw_only=True, forbid_unknown_fields=True, rename="camel"):
    state_parts: NotEmpty[list[StatePart]]
    provider_options: dict[str, dict[str, Any]] = {}
    max_output_tokens: int | None = None
    reasoning: str | None = None


class AiSdkRequest(_Fields, kw_only=True):
    """`providerOptions.gateway.user` is the subject."""

    questions: NotEmpty[dict[str, BooleanQuestion | Choice | Score]]


class _Body(_Fields, kw_only=True):
    questions: Raw


class BooleanAnswer(Struct, tag="boolean"):
    probability: float


class AiSdkWarning(Struct, tag="other"):
    message: str


class AiSdkAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`providerMetadata` has `gateway.generationId`, `gateway.cost` in USD, and `typesafe.confidence` by question."""

    model: str
    answers: dict[str, BooleanAnswer | ChoiceAnswer | ScoreAnswer]
    rounding: dict[str, int]
    usage: TokenUsage
    provider_metadata: dict[str, dict[str, Any]]
    warnings: list[AiSdkWarning] = []
    escalated: list[str] = []


class AiSdkProblem(Struct):
    """`code` is the gateway's own reason."""

    message: str
    type: str
    code: str


class AiSdkError(Struct, rename="camel"):
    error: AiSdkProblem
    generation_id: str | None


_BODY = Decoder(_Body)


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    body = decode_body_with_images(exchange, _BODY, text)
    options = _checked_options(workspace, body.provider_options)
    ignored = [f"providerOptions.{name}" for name in _IGNORED_OPTIONS if name in options]
    ignored += [
        name
        for name, is_given in (("maxOutputTokens", body.max_output_tokens), ("reasoning", body.reasoning))
        if is_given
    ]
    assets: dict[str, Asset] = {}
    state = joined([piece_of(part, assets) for part in body.state_parts])
    ask, stray = read_ask(exchange, workspace, state, body.questions, _read_questions, assets)
    return replace(
        ask,
        model=named_model(workspace, headers.text(exchange.headers, b"ai-model-id")),
        long_context="typesafe.longContext" in options,
        fallback_subject=checked_id(options.get("gateway.user") or options.get("openai.safetyIdentifier"), "`user`"),
        ignored_fields=stray + ignored,
    )


def _checked_options(workspace: Workspace, by_provider: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The options that are switched on, by names like `gateway.user`. An unknown one is taken for a preference."""
    options = {
        f"{provider}.{name}": value
        for provider, given in by_provider.items()
        for name, value in given.items()
        if value not in (None, False, [], {})
    }
    for name in options:
        if name not in (*_USED_OPTIONS, *_IGNORED_OPTIONS):
            setting, value = _AS_OPENROUTER_PREFERENCE.get(name, (None, None))
            require_preference(workspace, f"providerOptions.{name}", setting, value)
    return options


def _read_questions(text: bytes, max_questions: int) -> tuple[QuestionSet, list[str]]:
    written = split_questions(text, max_questions)
    for name, question in written.items():
        kind, criteria = question.get("type"), question.get("criteria")
        if kind not in ("boolean", "choice", "score"):
            raise malformed(f"Question {quoted(name)} has no known `type`. A question's `type` is {_FORMS}.")
        if kind == "boolean":
            question["type"] = "noul"
        if kind == "score" and isinstance(criteria, list):  # a level with no description is known by its number
            question["criteria"] = [str(index) if level is None else level for index, level in enumerate(criteria)]
    return typesafe_questions(written, _FORMS)


def _render(_: Exchange, decision: Decision) -> Response:
    result, verdict, bill = decision.result, decision.verdict, decision.bill
    assert result is not None and verdict is not None
    cost = {} if bill.unpriced else {"cost": usd_text(bill.known_cost)}
    confidence = {name: meta.confidence for name, meta in verdict.meta.items() if meta.confidence is not None}
    warnings = [f"{caveat.code}: {caveat.message}" for caveat in decision.warnings()]
    warnings += [f"The gateway ignored {field}." for field in decision.ignored_fields]
    reply = AiSdkAnswer(
        model=result.model,
        answers={name: _answer(answer) for name, answer in decision.answers.items()},
        rounding={"probabilityDecimals": 2, "scoreDecimals": 2},  # the SDK checks the answers' sums to this precision
        usage=bill.usage,
        provider_metadata={"gateway": {"generationId": decision.id, **cost}, "typesafe": {"confidence": confidence}},
        warnings=[AiSdkWarning(message) for message in warnings],
        escalated=verdict.escalated,
    )
    return json_response(reply)


def _answer(answer: Answer) -> BooleanAnswer | ChoiceAnswer | ScoreAnswer:
    if isinstance(answer, YesNoAnswer):
        return BooleanAnswer(answer.probability)
    assert isinstance(answer, ChoiceAnswer | ScoreAnswer)
    return answer


def _render_error(error: GatewayError, decision: Decision | None) -> AiSdkError:
    status = error.reason.status
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "internal_server_error")
    if error.reason is Reason.UNKNOWN_MODEL:
        kind = "model_not_found"
    return AiSdkError(AiSdkProblem(error.message, kind, error.reason.label), decision.id if decision else None)


_FORMAT = Format(api="ai_sdk", read=_read, render=_render, render_error=_render_error, body_limit=image_body_limit)

ROUTES = (
    DecisionRoute(
        "/v4/ai/decision-model",
        _FORMAT,
        "Decide in the format of the AI SDK's gateway provider.",
        AiSdkRequest,
        AiSdkAnswer,
        AiSdkError,
        headers={"ai-model-id": "The model. `typesafe-ai/jev` counts as naming none."},
    ),
)
