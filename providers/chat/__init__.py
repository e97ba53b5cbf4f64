"""Any server that speaks OpenAI's chat completions, as a decision model."""

import re
from decimal import Decimal
from typing import Any, Literal

import httpx
import msgspec
from msgspec import Struct

from providers.answers import Reply, Usage
from providers.chat import prompt
from providers.chat.completion import Completion, measured_answers, stated_answers, written_object
from providers.chat.truncation import truncation_notice
from providers.errors import Fault, ProviderError, SettingsError
from providers.http_reply import HttpReply
from providers.openai import with_retry_advice
from providers.provider import Settings
from providers.questions import Request, outcome_count
from providers.usage import service_tier
from providers.wire_format import ANSWERS_AS_ADVICE, WireFormatProvider

_OPENAI = "api.openai.com"
_MAX_ENUM_VALUES = 1000  # OpenAI's limit for one strict schema
_MAX_TOP_LOGPROBS = 20
_LONG_REASONING_TOKENS = 16_384
_OWN_PARAMETERS = frozenset({"model", "messages", "response_format", "logprobs", "stream", "n", "tools"})
_VERSION_SUFFIX = re.compile(r"(-\d{4}-\d\d-\d\d|-\d{8}|-\d{4}|:latest)$")
_STATED_LIMIT = re.compile(r"(?<![\w.-])(\d\d?)(?![\w-]|\.\d)( \(exclusive\))?")  # not a number in a model's name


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
        self.guesses_price_list = not (self._options.price_list or self.states_cost or self._url.host == _OPENAI)
        self._parameters = dict(self._options.parameters)
        top_logprobs = self._parameters.pop("top_logprobs", _MAX_TOP_LOGPROBS)
        if type(top_logprobs) is not int or top_logprobs < 0:
            raise SettingsError("options.parameters", "`top_logprobs` must be a whole number")
        self._top_logprobs = 0 if self._options.probabilities == "stated" else top_logprobs
        self.uncounted_usage = _most_usage(self._parameters)
        self._is_azure = self._url.host.endswith(".azure.com")
        self._asks_stated = self._options.probabilities != "logprobs"
        self._has_lacked_logprobs = False

    async def decide(self, request: Request, model: str) -> Reply:
        """A call that is refused for its log-probabilities costs nothing, so it is made again with fewer, or none."""
        top_logprobs = self._top_logprobs
        while True:
            try:
                reply = await self._ask(request, model, top_logprobs, stated=self._asks_stated or not top_logprobs)
            except ProviderError as error:
                if not (top_logprobs and _rejects_logprobs(error)):
                    raise
                top_logprobs = _stated_limit(error.said, below=top_logprobs)
                if not top_logprobs and self._options.probabilities == "logprobs":
                    raise
            else:
                self._top_logprobs = min(self._top_logprobs, top_logprobs)
                return reply

    async def write(self, task: str, material: str, shape: dict[str, Any]) -> tuple[dict[str, Any], Reply]:
        """A JSON object of the model's own writing, held to the JSON schema `shape`, and a reply with no answers."""
        body = {
            "model": self.model,
            "messages": [{"role": "system", "content": task}, {"role": "user", "content": material}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "draft", "strict": True, "schema": shape},
            },
            **self._parameters,
        }
        written: dict[str, Any] = {}

        def read(completion: Completion) -> Reply:
            written.update(written_object(completion))
            return Reply(model=completion.model or self.model, answers={}, usage=self.usage(completion))

        return written, await self.call(msgspec.json.encode(body), self.model, read)

    def price_list_for(self, model: str) -> str | None:
        """At an unknown host, OpenAI's closed models can only be relayed, but its open ones may run anywhere."""
        return None if self.guesses_price_list and "gpt-oss" in model.lower() else self.price_list

    def failure(self, response: HttpReply) -> ProviderError:
        return with_retry_advice(response)

    def _unreadable(self, response: HttpReply, cause: Exception) -> ProviderError:
        body = response.json_object()
        # This is how Gemini answers a prompt that it blocks.
        if body.get("object") == "chat.completion" and "choices" not in body:
            return ProviderError(Fault.CONTENT_BLOCKED, inferred=True, possibly_billed=True)
        return super()._unreadable(response, cause)

    def unsupported(self, request: Request, model: str) -> str | None:
        outcomes = sum(outcome_count(question) or 2 for question in request.questions.values())
        too_many = f"more than {_MAX_ENUM_VALUES} options in all" if outcomes > _MAX_ENUM_VALUES else None
        return super().unsupported(request, model) or too_many

    def answers_for(self, asked: str, answered: str) -> bool:
        """At Azure the name is a deployment's, which has one model, and replies give that model's name."""
        names = (answered, _VERSION_SUFFIX.sub("", answered))
        same_name = asked in names or asked.removeprefix("models/").removesuffix("-latest") in names
        return same_name or answered == self._options.answers_as or self._is_azure

    def _endpoint(self, base_url: httpx.URL) -> httpx.URL:
        """As OpenAI's SDK joins them, since hosts put the API under paths of their own."""
        return base_url.copy_with(path=base_url.path.rstrip("/").removesuffix(self.path) + self.path)

    async def _ask(self, request: Request, model: str, top_logprobs: int, *, stated: bool) -> Reply:
        fields = prompt.fields_of(request)
        messages = prompt.messages(request, list(fields.values()), with_probabilities=stated)
        body = {
            "model": model,
            "messages": messages,
            "response_format": prompt.response_format(list(fields.values()), with_probabilities=stated),
            **self._parameters,
        }
        if top_logprobs:
            body |= {"logprobs": True, "top_logprobs": top_logprobs}

        def read(completion: Completion) -> Reply:
            self._is_azure |= completion.prompt_filter_results is not None
            written, usage = written_object(completion), self.usage(completion)
            measured = measured_answers(completion, written, fields) if top_logprobs else None
            self._learn(has_logprobs=measured is not None)
            if measured is None and not stated:
                hint = "It has no log-probabilities: set `options.probabilities` to `stated` if it never does."
                raise ProviderError(Fault.MALFORMED_REPLY, hint, retryable=self._asks_stated, possibly_billed=True)
            return Reply(
                model=completion.model or model,
                answers=measured or stated_answers(written, fields),
                usage=usage,
                truncated=truncation_notice(" ".join(message["content"] for message in messages), usage.input_tokens),
                stated_probabilities=measured is None,
            )

        return await self.call(msgspec.json.encode(body), model, read)

    def _learn(self, *, has_logprobs: bool) -> None:
        """Stated numbers take many output tokens, so they are not asked of a host that has always given the others."""
        if self._options.probabilities == "auto":
            self._has_lacked_logprobs |= not has_logprobs
            self._asks_stated = self._has_lacked_logprobs


def _most_usage(parameters: dict[str, Any]) -> Usage:
    """Any model may reason before it answers, so only a limit in the request bounds what it writes."""
    limit, tier = (
        parameters.get("max_completion_tokens") or parameters.get("max_tokens"),
        parameters.get("service_tier"),
    )
    output_tokens = limit if type(limit) is int and limit > 0 else _LONG_REASONING_TOKENS
    return Usage(output_tokens=output_tokens, service_tier=service_tier(tier))


def _stated_limit(said: str, below: int) -> int:
    """The most alternatives that a host's error says it lists, or 0 if it names no number that would be of use."""
    limits = (int(number) - bool(exclusive) for number, exclusive in _STATED_LIMIT.findall(said))
    return max((limit for limit in limits if 2 <= limit < below), default=0)


def _rejects_logprobs(error: ProviderError) -> bool:
    was_free = error.billed is None and not error.possibly_billed
    return was_free and not error.retryable and bool(re.search(r"log.?prob", error.said, re.IGNORECASE))
