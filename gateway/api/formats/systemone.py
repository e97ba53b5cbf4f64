"""TypeSafe's format, so that its SDKs work by setting one variable."""

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.images import Asset, decode_body_with_images, split_multipart
from gateway.api.formats.question_reader import NotEmpty, read_systemone_questions
from gateway.api.formats.vendor_request import read_ask
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response, json_response
from gateway.domain.caveats import Caveat
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Answer, Question, Score, ScoreAnswer, jev
from providers.jev_format import IMAGES_HEADER, LONG_CONTEXT_HEADER

_ERROR_TYPES = {Reason.BAD_KEY: "authentication_error", Reason.UNKNOWN_MODEL: "api_usage_error"}


class SystemOneFields(Struct, kw_only=True, forbid_unknown_fields=True):
    state: Raw
    model: str | None = None
    assets: dict[str, Asset] | None = None


class SystemOneRequest(SystemOneFields, kw_only=True):
    """`jev-latest` counts as naming no model."""

    questions: NotEmpty[dict[str, Question]]


class _Body(SystemOneFields, kw_only=True):
    questions: Raw


class SystemOneUsage(Struct):
    input_tokens: int
    output_tokens: int


class SystemOneAnswer(Struct, omit_defaults=True):
    model: str
    answers: dict[str, Answer]
    usage: SystemOneUsage
    warnings: list[Caveat] = []
    escalated: list[str] = []


class SystemOneErrorDetail(Struct):
    error_type: str
    message: str


class SystemOneError(Struct):
    detail: SystemOneErrorDetail


_BODY = Decoder(_Body)


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    parts: dict[str, bytes] = {}
    content_type = exchange.headers.get(b"content-type", b"")
    if content_type[:10].lower() == b"multipart/":
        text, parts = split_multipart(text, content_type.decode("latin-1"))
    body = decode_body_with_images(exchange, _BODY, text)
    if (body.assets or parts) and not _opted_in(exchange, IMAGES_HEADER):
        raise malformed("Images need the header `TypeSafe-Danger-Zone-Images: true`.")
    assets = body.assets or {}
    ask, ignored = read_ask(exchange, workspace, body.state, body.questions, read_systemone_questions, assets, parts)
    return replace(
        ask,
        model=None if body.model == jev.LATEST else body.model,
        long_context=_opted_in(exchange, LONG_CONTEXT_HEADER),
        ignored_fields=ignored,
    )


def _body_limit(exchange: Exchange) -> int:
    limits = exchange.config.limits
    return limits.image_body_bytes if _opted_in(exchange, IMAGES_HEADER) else limits.body_bytes


def _opted_in(exchange: Exchange, header: str) -> bool:
    value = exchange.headers.get(header.encode(), b"false").lower()
    if value not in (b"true", b"false"):
        raise malformed(f"The header `{header}` must be true or false.")
    return value == b"true"


def answers_with_legends(decision: Decision) -> dict[str, Answer]:
    assert decision.plan is not None
    answers = decision.answers
    for name in decision.plan.questions.scales:
        question, answer = decision.plan.questions.questions[name], answers[name]
        assert isinstance(question, Score) and isinstance(answer, ScoreAnswer)
        answers[name] = replace(answer, legend={str(index): level for index, level in enumerate(question.criteria)})
    return answers


def _render(_: Exchange, decision: Decision) -> Response:
    result, verdict, usage = decision.result, decision.verdict, decision.bill.usage
    assert result is not None and verdict is not None
    tokens, answers = SystemOneUsage(usage.input_tokens, usage.output_tokens), answers_with_legends(decision)
    return json_response(SystemOneAnswer(result.model, answers, tokens, decision.warnings(), verdict.escalated))


def render_error(error: GatewayError, decision: Decision | None) -> SystemOneError:
    error_type = _ERROR_TYPES.get(error.reason, error.reason.label)
    if error.reason is Reason.TOO_LARGE and decision and decision.bill.cache:  # the model's limit, not ours
        error_type = "max_tokens_exceeded"
    return SystemOneError(SystemOneErrorDetail(error_type, error.message))


_FORMAT = Format(
    api="systemone",
    read=_read,
    render=_render,
    render_error=render_error,
    body_limit=_body_limit,
    id_header=b"x-typesafe-request-id",
)
_SUMMARY = "Decide in TypeSafe's format."

ROUTES = (DecisionRoute("/v1/systemone", _FORMAT, _SUMMARY, SystemOneRequest, SystemOneAnswer, SystemOneError),)
