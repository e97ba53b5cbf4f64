"""The decide API, in Hashbrown's decision format."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.api.formats.misspelt_fields import refuse_file_spellings
from gateway.api.formats.question_reader import NotEmpty, read_decide_questions
from gateway.api.http.body import decode_body
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.headers import cache_use
from gateway.api.http.response import Response, json_response
from gateway.domain import records
from gateway.domain.json_text import compact_state
from gateway.domain.question_format import Threshold, WrittenQuestion
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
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

    questions: NotEmpty[dict[str, WrittenQuestion]]


class _Body(PinnedDecideRequest, kw_only=True):
    questions: Raw = Raw()


class DecisionAnswer(records.DecisionAnswer, kw_only=True):
    __doc__ = records.DecisionAnswer.__doc__

    # These are null only in the record of a failure.
    value: dict[str, Any]
    meta: dict[str, records.AnswerMeta]


_BODY = Decoder(_Body)


def read(exchange: Exchange, workspace: Workspace, text: bytes, what: str = "The body") -> Ask:
    schema = workspace.question_schema(exchange.name) if exchange.name else None
    body = decode_body(_BODY, text, what)
    refuse_file_spellings(text)
    return Ask(
        state=compact_state(body.state),
        schema=schema,
        version_is_open=schema is not None and "@" not in exchange.name,
        questions=None if schema else exchange.questions(workspace, read_decide_questions, body.questions),
        model=body.model,
        min_confidence=body.min_confidence,
        long_context=body.options is not None and body.options.long_context,
        cache=cache_use(exchange.headers),
    )


def _render(_: Exchange, decision: Decision) -> Response:
    return json_response(decision.answer())


_FORMAT = Format(api="decide", read=read, render=_render)

ROUTES = (
    DecisionRoute(
        "/v1/decide/{schema}",
        _FORMAT,
        "Ask a pinned schema's questions. The schema is `name` or `name@N`.",
        PinnedDecideRequest,
        DecisionAnswer,
    ),
    DecisionRoute("/v1/decide", _FORMAT, "Ask questions of your own.", DecideRequest, DecisionAnswer),
)
