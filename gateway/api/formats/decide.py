"""The decide API, in Hashbrown's decision format."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.api.formats.misspelt_fields import refuse_file_spellings
from gateway.api.http.exchange import Endpoint, Exchange, Response, error_response, json_response
from gateway.domain.json_text import compact_state, decode
from gateway.domain.question_format import Threshold, WrittenQuestion
from gateway.domain.records import DecisionAnswer
from gateway.pipeline.ask import Ask
from gateway.workspaces.workspace import Workspace


class DecideOptions(Struct, rename="camel"):
    long_context: bool = False


class PinnedDecideRequest(Struct, kw_only=True, rename="camel"):
    """`state` is any JSON. `minConfidence` can only raise a pinned threshold."""

    state: Raw
    min_confidence: Threshold | None = None
    model: str | None = None
    options: DecideOptions | None = None


class DecideRequest(PinnedDecideRequest, kw_only=True):
    """`state` is any JSON. Dots in a question's id nest its answer in `value`."""

    questions: dict[str, WrittenQuestion]


class _Body(PinnedDecideRequest, kw_only=True):
    questions: Raw = Raw()


_BODY = Decoder(_Body)


def to_ask(exchange: Exchange, workspace: Workspace, text: bytes | Raw, what: str = "The body") -> Ask:
    reference = exchange.path("schema")
    schema = workspace.question_schema(reference) if reference else None
    body = decode(_BODY, text, what)
    refuse_file_spellings(bytes(text))
    most = exchange.config.limits.questions
    return Ask(
        state=compact_state(body.state),
        schema=schema,
        questions=None if schema else exchange.questions.decide.read(bytes(body.questions), most),
        model=body.model,
        min_confidence=body.min_confidence,
        long_context=body.options is not None and body.options.long_context,
        cache=exchange.cache_use,
    )


async def decide(exchange: Exchange) -> Response:
    async def read(workspace: Workspace) -> Ask:
        return to_ask(exchange, workspace, await exchange.body())

    decision = await exchange.decide("decide", read)
    if decision.error:
        return error_response(decision.error, decision)
    return json_response(decision.answer(), decision)


ENDPOINTS = (
    Endpoint(
        method="POST",
        path="/v1/decide/{schema}",
        handle=decide,
        summary="Ask a pinned schema's questions. The schema is `name` or `name@N`.",
        body=PinnedDecideRequest,
        answer=DecisionAnswer,
    ),
    Endpoint(
        method="POST",
        path="/v1/decide",
        handle=decide,
        summary="Ask questions of your own.",
        body=DecideRequest,
        answer=DecisionAnswer,
    ),
)
