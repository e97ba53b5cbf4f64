"""OpenAI's format, in which questions and answers are lists."""

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats import openai_request as request
from gateway.api.formats.images import Asset, decode_body_with_images, image_body_limit
from gateway.api.formats.preferences import named_model
from gateway.api.formats.vendor_request import read_ask
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response, json_response
from gateway.domain.caveats import Caveat
from gateway.domain.errors import GatewayError
from gateway.pipeline.ask import Ask
from gateway.pipeline.context import checked_id
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Answer, ChoiceAnswer, ScoreAnswer, YesNoAnswer
from providers import openai_format as wire

_ERROR_TYPES = {401: "authentication_error", 402: "insufficient_quota", 429: "rate_limit_error"}


# The OpenAPI document lists types by name, and TypeSafe's answers already have these two names.
class OpenAiChoiceAnswer(wire.ChoiceAnswer):
    pass


class OpenAiScoreAnswer(wire.ScoreAnswer):
    pass


_Answer = wire.PredicateAnswer | OpenAiChoiceAnswer | OpenAiScoreAnswer


class OpenAiUsage(Struct):
    """The SDKs require the details, which the gateway does not keep: they are always 0."""

    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_tokens_details: dict[str, int]
    output_tokens_details: dict[str, int]


class OpenAiAnswer(Struct, omit_defaults=True):
    model: str
    answers: list[_Answer]
    usage: OpenAiUsage
    warnings: list[Caveat] = []
    escalated: list[str] = []


class OpenAiProblem(Struct):
    """`code` is the gateway's own reason."""

    message: str
    type: str
    code: str
    param: None = None


class OpenAiError(Struct):
    error: OpenAiProblem


_BODY = Decoder(request.Body)


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    body = decode_body_with_images(exchange, _BODY, text)
    assets: dict[str, Asset] = {}
    state = request.read_input(body.input, assets)
    ask, exchange.echo = read_ask(exchange, workspace, state, body.questions, request.read_questions, assets)
    return replace(
        ask,
        model=named_model(workspace, body.model),
        fallback_subject=checked_id(body.safety_identifier, "`safety_identifier`"),
        ignored_fields=[name for name in ("prompt_cache_key", "prompt_cache_options") if getattr(body, name)],
    )


def _render(exchange: Exchange, decision: Decision) -> Response:
    result, verdict, tokens, by_id = decision.result, decision.verdict, decision.bill.usage, decision.answers
    assert result is not None and verdict is not None
    answers = [_answer(question, by_id[name]) for name, question in exchange.echo.items()]
    usage = OpenAiUsage(
        input_tokens=tokens.input_tokens,
        output_tokens=tokens.output_tokens,
        total_tokens=tokens.input_tokens + tokens.output_tokens,
        input_tokens_details={"cached_tokens": 0, "cache_write_tokens": 0},
        output_tokens_details={"reasoning_tokens": 0},
    )
    return json_response(OpenAiAnswer(result.model, answers, usage, decision.warnings(), verdict.escalated))


def _answer(question: request.OpenAiQuestion, answer: Answer) -> _Answer:
    if isinstance(answer, YesNoAnswer):
        return wire.PredicateAnswer(answer.probability, name=question.name)
    assert isinstance(answer, ChoiceAnswer | ScoreAnswer) and answer.confidence is not None
    if isinstance(question, request.OpenAiChoice) and isinstance(answer, ChoiceAnswer):
        values = {request.option_name(option): option.value for option in question.choices}
        options = [wire.OptionProbability(value, answer.probabilities[name]) for name, value in values.items()]
        return OpenAiChoiceAnswer(values[answer.choice], answer.confidence, options, name=question.name)
    assert isinstance(question, request.OpenAiScore) and isinstance(answer, ScoreAnswer)
    levels = [
        wire.LevelProbability(index, level.label, answer.probabilities[str(index)])
        for index, level in enumerate(question.levels)
    ]
    return OpenAiScoreAnswer(answer.score, answer.confidence, levels, name=question.name)


def _render_error(error: GatewayError, _: Decision | None) -> OpenAiError:
    status = error.reason.status
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return OpenAiError(OpenAiProblem(error.message, kind, error.reason.label))


_FORMAT = Format(
    api="openai",
    read=_read,
    render=_render,
    render_error=_render_error,
    body_limit=image_body_limit,
    id_header=b"x-request-id",
)
_SUMMARY = "Decide in OpenAI's format."

ROUTES = (DecisionRoute("/v1/decisions", _FORMAT, _SUMMARY, request.OpenAiRequest, OpenAiAnswer, OpenAiError),)
