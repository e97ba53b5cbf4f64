"""OpenAI's Decisions API, which has a wire format of its own."""

from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Raw, Struct

from providers.answers import Answer, ChoiceAnswer, Refusal, Reply, ScoreAnswer, Usage, YesNoAnswer
from providers.errors import Fault, ProviderError
from providers.http import HttpProvider, HttpReply
from providers.jev_format import Count
from providers.questions import Choice, Question, Request, Score, YesNo, as_text
from providers.text_only import beyond_limits, instructions_as_text

_FAULT_BY_CODE = {
    "model_not_found": Fault.UNKNOWN_MODEL,
    "insufficient_quota": Fault.PROVIDER_KEY,
    "context_length_exceeded": Fault.TOO_LARGE,
    "content_policy_violation": Fault.CONTENT_BLOCKED,
}


class _Named(Struct, kw_only=True):
    name: str | None = None


class _OptionShare(Struct):
    value: str
    probability: float


class _LevelShare(Struct):
    value: int
    label: str
    probability: float


class _Predicate(_Named, tag="predicate"):
    probability: float


class _Choice(_Named, tag="choice"):
    choice: str
    confidence: float
    probabilities: list[_OptionShare]


class _Score(_Named, tag="score"):
    score: float
    confidence: float
    probabilities: list[_LevelShare]


class _Refusal(_Named, tag="refusal"):
    pass


_Answer = _Predicate | _Choice | _Score | _Refusal


class _CacheCounts(Struct, frozen=True):
    cached_tokens: Count = 0
    cache_write_tokens: Count = 0


class _Usage(Struct):
    input_tokens: Count
    output_tokens: Count = 0
    input_tokens_details: _CacheCounts = _CacheCounts()


class _Envelope(Struct):
    model: str = ""
    answers: Raw = Raw(b"null")
    usage: Raw = Raw(b"null")


class OpenAI(HttpProvider):
    default_base_url = "https://api.openai.com"
    path = "/v1/decisions"
    default_model = "gpt-6-luna"
    key_variable = "OPENAI_API_KEY"
    price_list = "openai-decisions"  # the same model costs more on OpenAI's other endpoints
    cache_read_factor = Decimal("0.1")
    cache_write_factor = Decimal("1.25")

    async def decide(self, request: Request, model: str) -> Reply:
        questions = [_encode(name, question) for name, question in request.questions.items()]
        body = {"model": model, "input": request.state_text, "questions": questions}
        response = await self.post(msgspec.json.encode(body))
        if response.status != 200:
            raise _failure(response)
        try:
            envelope = msgspec.json.decode(response.body, type=_Envelope)
        except (msgspec.DecodeError, RecursionError) as cause:
            raise response.malformed(cause) from None
        reply = Reply(model=envelope.model, answers={}, usage=_usage(envelope.usage))
        try:
            answers = msgspec.json.decode(envelope.answers, type=list[_Answer])
        except (msgspec.DecodeError, RecursionError) as cause:
            raise ProviderError(Fault.MALFORMED_REPLY, said=f"answers: {cause}", billed=reply) from None
        try:
            for name, answer in zip(request.questions, answers, strict=True):
                reply.answers[name] = _decode(name, answer)
        except ValueError:
            hint = "Its answers do not line up with the questions."
            raise ProviderError(Fault.MISMATCHED_REPLY, hint, billed=reply) from None
        return reply

    def unsupported(self, request: Request, model: str) -> str | None:
        return super().unsupported(request, model) or beyond_limits(request, 2, 255, 400)


def _encode(name: str, question: Question) -> dict[str, Any]:
    instructions = instructions_as_text(question)
    if isinstance(question, Choice):
        choices = [
            {"value": option} if description is None else {"value": option, "description": as_text(description)}
            for option, description in question.criteria.items()
        ]
        return {"type": "choice", "name": name, "instructions": instructions, "choices": choices}
    if isinstance(question, Score):
        levels = [{"label": str(index), "description": as_text(it)} for index, it in enumerate(question.criteria)]
        return {"type": "score", "name": name, "instructions": instructions, "levels": levels}
    if isinstance(question, YesNo) and question.criteria:
        for side, description in (("Yes", question.criteria.true), ("No", question.criteria.false)):
            if description is not None:
                instructions += f"\n{side}: {as_text(description)}"
    return {"type": "predicate", "name": name, "instructions": instructions}


def _decode(name: str, answer: _Answer) -> Answer:
    """Raises ValueError if the answer is to another question, or lists an option or level wrongly."""
    if answer.name not in (name, None):
        raise ValueError
    if isinstance(answer, _Predicate):
        return YesNoAnswer(answer.probability)
    if isinstance(answer, _Refusal):
        return Refusal()
    shares = {str(share.value): share.probability for share in answer.probabilities}
    if len(shares) != len(answer.probabilities):
        raise ValueError
    if isinstance(answer, _Choice):
        return ChoiceAnswer(answer.choice, shares, answer.confidence)
    if any(share.label != str(share.value) for share in answer.probabilities):
        raise ValueError
    return ScoreAnswer(answer.score, shares, answer.confidence)


def _usage(raw: Raw) -> Usage:
    try:
        usage = msgspec.json.decode(raw, type=_Usage)
    except (msgspec.DecodeError, RecursionError):
        return Usage()
    return Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.input_tokens_details.cached_tokens,
        cache_write_tokens=usage.input_tokens_details.cache_write_tokens,
    )


def _failure(response: HttpReply) -> ProviderError:
    error = response.json_object().get("error")
    if not isinstance(error, dict):
        return response.error()
    failure = response.error(_FAULT_BY_CODE.get(str(error.get("code"))), said=str(error.get("message", "")))
    if advice := response.headers.get("x-should-retry"):
        failure.retryable = advice == "true"
    elif response.status == 409:
        failure.retryable = True
    return failure
