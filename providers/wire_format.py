"""What the built-in HTTP adapters share: post, decode, and keep the cost of a reply that turns out to be useless."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from providers.answers import Reply, Usage
from providers.errors import Fault, ProviderError
from providers.http import HttpProvider
from providers.http_reply import HttpReply
from providers.usage import as_object, read_usage

ANSWERS_AS_ADVICE = "If that is only the host's name for the same model, give it as `options.answers_as`."


class Envelope(Struct, kw_only=True):
    """The fields that a reply has in every format. A format's subclass adds the answers."""

    model: str | None = None
    usage: Any = None
    error: Any = None
    provider_metadata: Any = None
    service_tier: Any = None


E = TypeVar("E", bound=Envelope)


class WireFormatProvider(HttpProvider, Generic[E]):
    decoder: msgspec.json.Decoder[E]

    async def call(
        self, body: bytes, model: str, read: Callable[[E], Reply], headers: Mapping[str, str] | None = None
    ) -> Reply:
        """`read` turns the decoded reply into ours, and may raise `ProviderError`."""
        response = await self.post(body, headers)
        try:
            return read(self._decode(response))
        except ProviderError as error:
            error.billed = self._billed(response, model)
            if error.billed:
                error.possibly_billed = False
            raise

    def usage(self, envelope: Envelope) -> Usage:
        return read_usage(envelope.usage, envelope.service_tier)

    def failure(self, response: HttpReply) -> ProviderError:
        return response.error()

    def _decode(self, response: HttpReply) -> E:
        if not 200 <= response.status < 300:
            raise self.failure(response)
        try:
            envelope = self.decoder.decode(response.body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as cause:
            raise self._unreadable(response, cause) from None
        if envelope.error:
            raise self.failure(response)
        return envelope

    def _unreadable(self, response: HttpReply, cause: Exception) -> ProviderError:
        body = response.json_object()
        if any(body.get(field) for field in ("error", "errors", "detail", "error_type")):
            return self.failure(response)
        if _lacks_probabilities(body.get("answers")):
            hint = "It leaves out `probabilities`, which the gateway will not make up."
            return ProviderError(Fault.MALFORMED_REPLY, hint, possibly_billed=True)
        return response.malformed(cause)

    def _billed(self, response: HttpReply, asked_model: str) -> Reply | None:
        """None if the body has no usage, so that nothing says whether the call was paid for."""
        body = response.json_object()
        usage = self.usage(Envelope(**{name: body.get(name) for name in Envelope.__struct_fields__}))
        model = body["model"] if isinstance(body.get("model"), str) else asked_model
        was_used = usage.input_tokens or usage.output_tokens or usage.cost_usd is not None
        return Reply(model=model, answers={}, usage=usage) if was_used else None


def _lacks_probabilities(answers: Any) -> bool:
    listed = answers if isinstance(answers, list) else as_object(answers).values()
    return any(
        answer.get("type") in ("choice", "score") and answer.get("probabilities") is None
        for answer in map(as_object, listed)
    )
