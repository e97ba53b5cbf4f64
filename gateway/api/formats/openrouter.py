"""OpenRouter's format: TypeSafe's, with more fields and other errors."""

from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.api.formats.images import Asset, decode_body_with_images, image_body_limit
from gateway.api.formats.preferences import named_model, require_preference
from gateway.api.formats.question_reader import NotEmpty, read_systemone_questions
from gateway.api.formats.state_parts import Piece, StatePart, add_image_url, joined, piece_of
from gateway.api.formats.systemone import SystemOneFields, SystemOneUsage, answers_with_legends
from gateway.api.formats.vendor_request import read_ask
from gateway.api.http import headers
from gateway.api.http.decision_routes import DecisionRoute, Format
from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response, json_response
from gateway.domain.caveats import Caveat
from gateway.domain.errors import GatewayError, malformed
from gateway.domain.json_text import decode
from gateway.pipeline.ask import Ask
from gateway.pipeline.context import checked_id, is_id
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import Workspace
from providers import Answer, Question

# Preferences that restrict nothing, and so hold on any connection.
_NO_RESTRICTION = {
    "allow_fallbacks": True,
    "data_collection": "allow",
    **dict.fromkeys(("zdr", "tee", "require_parameters", "enforce_distillable_text"), False),
}


class _Fields(SystemOneFields, kw_only=True):
    provider: dict[str, Any] | None = None
    user: str | None = None
    session_id: str | None = None
    trace: dict[str, Any] | None = None


class OpenRouterRequest(_Fields, kw_only=True):
    """`user` is the subject, and `session_id`, or else the header `X-Session-Id`, the run."""

    questions: NotEmpty[dict[str, Question]]


class _Body(_Fields, kw_only=True):
    questions: Raw


class _ImageUrl(Struct):
    url: str


class _ImagePart(Struct, tag="image_url"):
    image_url: _ImageUrl


class OpenRouterUsage(SystemOneUsage):
    """`cost` is in USD, and is left out when the price is unknown."""

    cost: float | UnsetType = UNSET


class OpenRouterAnswer(Struct, kw_only=True, omit_defaults=True):
    """`provider` is the connection that answered."""

    id: str
    model: str
    provider: str
    answers: dict[str, Answer]
    usage: OpenRouterUsage
    warnings: list[Caveat] = []
    escalated: list[str] = []


class OpenRouterProblem(Struct):
    """`code` is the HTTP status, and `metadata.reason` the gateway's own reason."""

    code: int
    message: str
    metadata: dict[str, str]


class OpenRouterError(Struct):
    error: OpenRouterProblem


_BODY, _ITEMS = Decoder(_Body), Decoder(list[Raw])
_PART: Decoder[StatePart | _ImagePart] = Decoder(StatePart | _ImagePart)


def _read(exchange: Exchange, workspace: Workspace, text: bytes) -> Ask:
    body = decode_body_with_images(exchange, _BODY, text)
    for name, value in (body.provider or {}).items():
        if value not in (None, [], {}, _NO_RESTRICTION.get(name)):
            require_preference(workspace, f"provider.{name}", name, value)
    assets = body.assets or {}
    state = _without_parts(body.state, assets)
    ask, ignored = read_ask(exchange, workspace, state, body.questions, read_systemone_questions, assets)
    if b'"type":"image_url"' in ask.state:
        raise malformed("An `image_url` part must be an item of a `state` that is an array. Or send it in `assets`.")
    session = body.session_id or headers.text(exchange.headers, b"x-session-id")
    run = session if is_id(session) else None
    unused = {"trace": body.trace, "session_id": session and not run}
    return replace(
        ask,
        model=named_model(workspace, body.model),
        fallback_subject=checked_id(body.user, "`user`"),
        fallback_run=run,
        ignored_fields=[*ignored, *(name for name, is_given in unused.items() if is_given)],
    )


def _without_parts(sent: Raw, assets: dict[str, Asset]) -> bytes:
    """A list of parts becomes what they hold, so that no model is shown their wrapping, or an image as base64."""
    text = bytes(sent)
    if not text.startswith(b"[") or b'"type"' not in text:
        return text
    items = decode(_ITEMS, text, "`state`")
    pieces = [_piece(item, assets) for item in items]
    if all(piece is not item for piece, item in zip(pieces, items, strict=True)):
        return joined(pieces)
    images = [piece if isinstance(piece, str) and piece in assets else None for piece in pieces]
    return msgspec.json.encode([image or item for image, item in zip(images, items, strict=True)])


def _piece(item: Raw, assets: dict[str, Asset]) -> Piece:
    """The item itself if it is not a part."""
    try:
        part = _PART.decode(item)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return item
    return add_image_url(part.image_url.url, assets) if isinstance(part, _ImagePart) else piece_of(part, assets)


def _render(_: Exchange, decision: Decision) -> Response:
    result, verdict, bill = decision.result, decision.verdict, decision.bill
    assert result is not None and verdict is not None
    cost = UNSET if bill.cost_usd is None else bill.cost_usd
    reply = OpenRouterAnswer(
        id=decision.id,
        model=result.model,
        provider=result.connection,
        answers=answers_with_legends(decision),
        usage=OpenRouterUsage(bill.usage.input_tokens, bill.usage.output_tokens, cost),
        warnings=decision.warnings(),
        escalated=verdict.escalated,
    )
    return json_response(reply)


def render_error(error: GatewayError, _: Decision | None) -> OpenRouterError:
    return OpenRouterError(OpenRouterProblem(error.reason.status, error.message, {"reason": error.reason.label}))


_FORMAT = Format(api="openrouter", read=_read, render=_render, render_error=render_error, body_limit=image_body_limit)

ROUTES = tuple(
    DecisionRoute(path, _FORMAT, "Decide in OpenRouter's format.", OpenRouterRequest, OpenRouterAnswer, OpenRouterError)
    for path in ("/api/alpha/decisions", "/alpha/decisions", "/api/v1/systemone")
)
