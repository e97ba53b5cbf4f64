"""TypeSafe's wire format, as every host that speaks it reads and writes it."""

from typing import Any

import msgspec
from msgspec import Raw

from providers import jev
from providers.answers import Answer, Reply
from providers.questions import Box, Request
from providers.usage import as_object
from providers.wire_format import Envelope, WireFormatProvider

LONG_CONTEXT_HEADER = "typesafe-danger-zone-long-context"
IMAGES_HEADER = "typesafe-danger-zone-images"

_TRUNCATED = "The provider reports that the model read only part of the input."


class JevEnvelope(Envelope):
    answers: dict[str, Answer]


class JevFormatProvider(WireFormatProvider[JevEnvelope]):
    path = "/v1/systemone"
    decoder = msgspec.json.Decoder(JevEnvelope)
    known_models = frozenset({*jev.RELEASES, *jev.ALIASES})

    async def decide(self, request: Request, model: str) -> Reply:
        return await self.call(self._encode(request, model), model, self._read, self.extra_headers(request))

    def extra_fields(self, request: Request) -> dict[str, Any]:
        if not request.images:
            return {}
        return {
            "assets": {
                placeholder: {"type": "image", "format": image.format, "data_base64": image.data}
                for placeholder, image in request.images.items()
            }
        }

    def extra_headers(self, request: Request) -> dict[str, str]:
        headers = {}
        if request.long_context:
            headers[LONG_CONTEXT_HEADER] = "true"
        if request.images:
            headers[IMAGES_HEADER] = "true"
        return headers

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

    def _encode(self, request: Request, model: str) -> bytes:
        body = {"model": model, "state": Raw(request.state_json), "questions": Raw(request.questions_json)}
        return msgspec.json.encode(body | self.extra_fields(request))

    def _read(self, envelope: JevEnvelope) -> Reply:
        truncated = _TRUNCATED if as_object(envelope.usage).get("truncated") else None
        usage = self.usage(envelope)
        return Reply(model=envelope.model or "", answers=envelope.answers, usage=usage, truncated=truncated)
