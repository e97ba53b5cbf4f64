"""TypeSafe's wire format, as every host that speaks it reads and writes it."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from providers import jev
from providers.answers import Answer, Reply, Usage
from providers.errors import Fault, ProviderError
from providers.http import HttpProvider, HttpReply, decode_or_empty
from providers.questions import Box, Request

LONG_CONTEXT_HEADER = "typesafe-danger-zone-long-context"
IMAGES_HEADER = "typesafe-danger-zone-images"

Count = Annotated[int, Meta(ge=0)]


class _Envelope(Struct):
    """Its parts are decoded one by one, so that a reply with bad answers is still paid for."""

    model: str | None = None
    answers: Raw = Raw(b"null")
    usage: Raw = Raw(b"{}")
    error: Any = None


class _CostDetails(Struct):
    upstream_inference_cost: Decimal | None = None


class _Tokens(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class _Bill(Struct):
    cost: Decimal | None = None
    is_byok: bool | None = None
    cost_details: _CostDetails | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)
_ANSWERS = msgspec.json.Decoder(dict[str, Answer])
_TOKENS = msgspec.json.Decoder(_Tokens, strict=False)  # 400.0 is a count too
_BILL = msgspec.json.Decoder(_Bill)


class JevFormatProvider(HttpProvider):
    path = "/v1/systemone"

    async def decide(self, request: Request, model: str) -> Reply:
        response = await self.post(self.encode(request, model), self.opt_in_headers(request))
        if response.status != 200:
            raise self.failure(response)
        try:
            envelope = _ENVELOPE.decode(response.body)
        except (msgspec.DecodeError, RecursionError) as cause:
            raise response.malformed(cause) from None
        usage = self.usage(envelope.usage, response)
        # Without any usage, nothing says whether a bad reply was paid for.
        billed = Reply(model=envelope.model or model, answers={}, usage=usage) if usage != Usage() else None
        if envelope.error is not None:
            error = self.failure(_as_failed(response, envelope.error))
            error.billed = billed
            raise error
        try:
            answers = _ANSWERS.decode(envelope.answers)
        except (msgspec.DecodeError, RecursionError) as cause:
            raise ProviderError(
                Fault.MALFORMED_REPLY, said=f"answers: {cause}", billed=billed, possibly_billed=not billed
            ) from None
        return Reply(model=envelope.model or "", answers=answers, usage=usage)

    def encode(self, request: Request, model: str) -> bytes:
        body = {"model": model, "state": Raw(request.state_json), "questions": Raw(request.questions_json)}
        return msgspec.json.encode(body | self.extra_fields(request))

    def extra_fields(self, request: Request) -> dict[str, Any]:
        if not request.images:
            return {}
        return {
            "assets": {
                placeholder: {"type": "image", "format": image.format, "data_base64": image.data}
                for placeholder, image in request.images.items()
            }
        }

    def opt_in_headers(self, request: Request) -> dict[str, str]:
        headers = {}
        if request.long_context:
            headers[LONG_CONTEXT_HEADER] = "true"
        if request.images:
            headers[IMAGES_HEADER] = "true"
        return headers

    def usage(self, raw: Raw, response: HttpReply) -> Usage:
        # Apart, so that an odd token count does not lose a stated cost, nor the other way round.
        tokens, bill = decode_or_empty(_TOKENS, raw), decode_or_empty(_BILL, raw)
        cost = bill.cost
        if bill.is_byok:  # `cost` is then only the host's fee
            cost = total_cost(cost, bill.cost_details.upstream_inference_cost if bill.cost_details else None)
        return Usage(input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens or 0, cost_usd=cost)

    def failure(self, response: HttpReply) -> ProviderError:
        fault, said = read_error(response.json_object())
        return response.error(fault if response.status in (400, 404, 422) else None, said=said)

    def unsupported(self, request: Request, model: str) -> str | None:
        if not request.images:
            return None
        if jev.canonical(model) is None:
            return "images"
        boxes = any(isinstance(question, Box) for question in request.questions.values())
        return "box questions" if boxes and not jev.draws_boxes(model) else None

    def canonical(self, name: str) -> str:
        return jev.canonical(name) or name

    def answers_for(self, asked: str, answered: str) -> bool:
        if jev.canonical(asked) in jev.ALIASES:
            return jev.canonical(answered) is not None
        return super().answers_for(asked, answered)


def total_cost(*parts: Decimal | None) -> Decimal | None:
    """The sum of a bill's parts, which is unknown if any of them is."""
    known = [part for part in parts if part is not None and part.is_finite() and 0 <= part < 10**9]
    return sum(known, Decimal(0)) if len(known) == len(parts) else None


def read_error(body: dict[str, Any]) -> tuple[Fault | None, str]:
    """The fault that an error body names, if it names one, and its words."""
    detail = body.get("detail") or body.get("error") or body
    if isinstance(detail, list):  # each item's `input` echoes the state, so it is left behind
        items = [item for item in detail if isinstance(item, dict)]
        return None, "; ".join(f"{item.get('loc')}: {item.get('msg')}" for item in items)
    if not isinstance(detail, dict):
        return None, str(detail)
    kind, message = str(detail.get("error_type", "")), str(detail.get("message", ""))
    said = f"{kind} {message}".strip()
    if kind == "max_tokens_exceeded":
        return Fault.TOO_LARGE, said
    # The API has no error type for an unknown model, only this opening.
    return Fault.UNKNOWN_MODEL if message.startswith("Unknown model") else None, said


def _as_failed(response: HttpReply, error: Any) -> HttpReply:
    """An error inside a 200, as the reply that it should have been."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code <= 599 else 502
    return HttpReply(status, response.headers, response.body)
