"""The drop-in route: TypeSafe's own format, so that its SDKs work by setting one variable."""

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.systemone_images import Asset, read_images, split_multipart
from gateway.api.http.body import too_large
from gateway.api.http.exchange import Endpoint, Exchange, Response, error_response, json_response
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.json_text import compact_state, decode
from gateway.domain.records import Caveat
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Answer, Box, Question, Score, ScoreAnswer, jev
from providers.jev_format import IMAGES_HEADER, LONG_CONTEXT_HEADER

_ERROR_TYPES = {Reason.BAD_KEY: "authentication_error", Reason.UNKNOWN_MODEL: "api_usage_error"}


class _Common(Struct, kw_only=True, forbid_unknown_fields=True):
    state: Raw
    model: str | None = None
    assets: dict[str, Asset] | None = None


class SystemOneRequest(_Common, kw_only=True):
    """`jev-latest` counts as naming no model."""

    questions: dict[str, Question]


class _Body(_Common, kw_only=True):
    questions: Raw


class SystemOneUsage(Struct):
    input_tokens: int
    output_tokens: int


class SystemOneAnswer(Struct, omit_defaults=True):
    model: str
    answers: dict[str, Answer]
    usage: SystemOneUsage
    warnings: list[Caveat] = []


class SystemOneErrorDetail(Struct):
    error_type: str
    message: str


class SystemOneError(Struct):
    detail: SystemOneErrorDetail


class ModelDescription(Struct):
    name: str
    description: str
    release_date: str = ""  # the SDKs require it, and the gateway does not know it


class ModelList(Struct):
    models: list[ModelDescription]


_BODY = Decoder(_Body)


async def systemone(exchange: Exchange) -> Response:
    decision = await exchange.decide("systemone", lambda _: _read(exchange))
    response = _error(decision.error, decision) if decision.error else json_response(_answer(decision), decision)
    response.headers.append((b"x-typesafe-request-id", decision.id.encode()))
    return response


async def models(exchange: Exchange) -> Response:
    try:
        workspace = exchange.caller(None).workspace
    except GatewayError as error:
        return _error(error, None)
    return json_response(ModelList([ModelDescription(*it) for it in _model_descriptions(workspace).items()]))


async def _read(exchange: Exchange) -> Ask:
    limits, with_images = exchange.config.limits, _opted_in(exchange, IMAGES_HEADER)
    text = await exchange.body(limits.image_body_bytes if with_images else limits.body_bytes)
    parts: dict[str, bytes] = {}
    content_type = exchange.headers.get(b"content-type", b"")
    if content_type[:10].lower() == b"multipart/":
        text, parts = split_multipart(text, content_type.decode("latin-1"))
    body = decode(_BODY, text, "The body")
    if len(body.state) + len(body.questions) > limits.body_bytes:  # the larger limit is for images alone
        raise too_large(limits.body_bytes)
    state = compact_state(body.state)
    questions = exchange.questions.systemone.read(bytes(body.questions), limits.questions)
    if (body.assets or parts) and not with_images:
        raise malformed("Images need the header `TypeSafe-Danger-Zone-Images: true`.")
    if not body.assets and any(isinstance(question, Box) for question in questions.questions.values()):
        raise malformed("A box question needs an image in `assets`.")
    return Ask(
        state=state,
        questions=questions,
        model=None if body.model == jev.LATEST else body.model,
        long_context=_opted_in(exchange, LONG_CONTEXT_HEADER),
        images=read_images(body.assets or {}, parts, (state, questions.json)) if with_images else {},
        cache=exchange.cache_use,
    )


def _opted_in(exchange: Exchange, header: str) -> bool:
    value = exchange.headers.get(header.encode(), b"false").lower()
    if value not in (b"true", b"false"):
        raise malformed(f"The header `{header}` must be true or false.")
    return value == b"true"


def _answer(decision: Decision) -> SystemOneAnswer:
    assert decision.result is not None and decision.plan is not None
    answers = dict(decision.result.answers)
    for name in decision.plan.questions.scales:
        question, answer = decision.plan.questions.questions[name], answers[name]
        assert isinstance(question, Score) and isinstance(answer, ScoreAnswer)
        answers[name] = replace(answer, legend={str(index): it for index, it in enumerate(question.criteria)})
    usage = SystemOneUsage(decision.bill.usage.input_tokens, decision.bill.usage.output_tokens)
    return SystemOneAnswer(decision.result.model, answers, usage, decision.warnings())


def _error(error: GatewayError, decision: Decision | None) -> Response:
    error_type = _ERROR_TYPES.get(error.reason, error.reason.label)
    if error.reason is Reason.TOO_LARGE and decision and decision.bill.cache:  # the model's limit, not ours
        error_type = "max_tokens_exceeded"
    return error_response(error, decision, SystemOneError(SystemOneErrorDetail(error_type, error.message)))


def _model_descriptions(workspace: Workspace) -> dict[str, str]:
    descriptions = {jev.LATEST: "Whichever model this workspace prefers."}
    for connection in workspace.connections:
        name = connection.provider.canonical(connection.provider.model)
        descriptions.setdefault(name, f"The model of the connection {connection.name}.")
    return descriptions


ENDPOINTS = (
    Endpoint(
        method="POST",
        path="/v1/systemone",
        handle=systemone,
        summary="Decide in TypeSafe's format.",
        body=SystemOneRequest,
        answer=SystemOneAnswer,
        error=SystemOneError,
    ),
    Endpoint(
        method="GET",
        path="/v1/models",
        handle=models,
        summary="The workspace's models, in TypeSafe's format.",
        answer=ModelList,
        error=SystemOneError,
    ),
)
