"""Any server that speaks OpenAI's chat completions, as a decision model."""

import re
from decimal import Decimal
from typing import Any, Literal

import httpx
import msgspec
from msgspec import Struct

from providers.answers import Reply
from providers.chat import prompt
from providers.chat.completion import Completion, measured_answers, stated_answers, written_object
from providers.errors import Fault, ProviderError, SettingsError
from providers.http_reply import HttpReply
from providers.openai import with_retry_advice
from providers.provider import Settings
from providers.questions import Request, outcome_count
from providers.wire_format import ANSWERS_AS_ADVICE, WireFormatProvider

_MAX_ENUM_VALUES = 1000  # OpenAI's limit for one strict schema
_MAX_TOP_LOGPROBS = 20
_OWN_PARAMETERS = frozenset({"model", "messages", "response_format", "logprobs", "stream", "n", "tools"})
_VERSION_SUFFIX = re.compile(r"(-\d{4}-\d\d-\d\d|-\d{8}|-\d{4}|:latest)$")


class Chat(WireFormatProvider[Completion]):
    """Under `probabilities: auto` it asks for both kinds, until it has learnt which kind the host gives."""

    class Options(Struct, frozen=True):
        probabilities: Literal["auto", "logprobs", "stated"] = "auto"
        parameters: dict[str, Any] = {}  # added to each request, such as `reasoning_effort`
        answers_as: str | None = None  # what the host's replies call the connection's model
        price_list: str | None = None

    path = "/chat/completions"
    decoder = msgspec.json.Decoder(Completion)
    cache_write_factor = Decimal("1.25")  # the discount for reads differs by host, so none is assumed
    wrong_model_advice = ANSWERS_AS_ADVICE

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._options: Chat.Options = settings.options or Chat.Options()
        if taken := sorted(_OWN_PARAMETERS & self._options.parameters.keys()):
            raise SettingsError("options.parameters", f"remove {', '.join(taken)}, which the gateway decides itself")
        self.states_cost = self._url.host == "openrouter.ai"
        self.price_list = self._options.price_list or ("openrouter" if self.states_cost else "openai")
        self._asks_logprobs = self._options.probabilities != "stated"
        self._asks_stated = self._options.probabilities != "logprobs"
        self._has_lacked_logprobs = False

    async def decide(self, request: Request, model: str) -> Reply:
        asks_logprobs = self._asks_logprobs
        try:
            return await self._ask(request, model, logprobs=asks_logprobs, stated=self._asks_stated)
        except ProviderError as error:
            if not (asks_logprobs and self._options.probabilities == "auto" and _rejects_logprobs(error)):
                raise
        # Reasoning models reject the parameter. That call cost nothing, so it is made again without.
        reply = await self._ask(request, model, logprobs=False, stated=True)
        self._asks_logprobs, self._asks_stated, self._has_lacked_logprobs = False, True, True
        return reply

    def failure(self, response: HttpReply) -> ProviderError:
        return with_retry_advice(response)

    def unsupported(self, request: Request, model: str) -> str | None:
        outcomes = sum(outcome_count(question) or 2 for question in request.questions.values())
        too_many = f"more than {_MAX_ENUM_VALUES} options in all" if outcomes > _MAX_ENUM_VALUES else None
        return super().unsupported(request, model) or too_many

    def answers_for(self, asked: str, answered: str) -> bool:
        same_name = asked in (answered, _VERSION_SUFFIX.sub("", answered))
        return same_name or answered == self._options.answers_as

    def _endpoint(self, base_url: httpx.URL) -> httpx.URL:
        """As OpenAI's SDK joins them, since hosts put the API under paths of their own."""
        return base_url.copy_with(path=base_url.path.rstrip("/").removesuffix(self.path) + self.path)

    async def _ask(self, request: Request, model: str, *, logprobs: bool, stated: bool) -> Reply:
        fields = prompt.fields_of(request)
        body = {
            "model": model,
            "messages": prompt.messages(request, list(fields.values()), with_probabilities=stated),
            "response_format": prompt.response_format(list(fields.values()), with_probabilities=stated),
            **self._options.parameters,
        }
        top_logprobs = body.pop("top_logprobs", _MAX_TOP_LOGPROBS)
        if logprobs:
            body |= {"logprobs": True, "top_logprobs": top_logprobs}

        def read(completion: Completion) -> Reply:
            written = written_object(completion)
            measured = measured_answers(completion, written, fields) if logprobs else None
            self._learn(has_logprobs=measured is not None)
            if measured is None and not stated:
                hint = "It has no log-probabilities: set `options.probabilities` to `stated` if it never does."
                raise ProviderError(Fault.MALFORMED_REPLY, hint, retryable=self._asks_stated, possibly_billed=True)
            return Reply(
                model=completion.model or model,
                answers=measured or stated_answers(written, fields),
                usage=self.usage(completion),
                stated_probabilities=measured is None,
            )

        return await self.call(msgspec.json.encode(body), model, read)

    def _learn(self, *, has_logprobs: bool) -> None:
        """Stated numbers take many output tokens, so they are not asked of a host that has always given the others."""
        if self._options.probabilities == "auto":
            self._has_lacked_logprobs |= not has_logprobs
            self._asks_stated = self._has_lacked_logprobs


def _rejects_logprobs(error: ProviderError) -> bool:
    was_free = error.billed is None and not error.possibly_billed
    return was_free and not error.retryable and bool(re.search(r"log.?prob", error.said, re.IGNORECASE))
