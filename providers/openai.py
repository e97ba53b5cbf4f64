"""OpenAI's Decisions API, which has a wire format of its own."""

from decimal import Decimal
from typing import Any

import msgspec

from providers import openai_format as wire
from providers.answers import Answer, ChoiceAnswer, Refusal, Reply, ScoreAnswer, YesNoAnswer
from providers.errors import Fault, ProviderError
from providers.http_reply import HttpReply
from providers.questions import Choice, Question, Request, Score, as_text
from providers.text_only import beyond_limits, instructions_with_criteria
from providers.wire_format import Envelope, WireFormatProvider


class _Envelope(Envelope):
    answers: list[wire.Answer]


class OpenAI(WireFormatProvider[_Envelope]):
    default_base_url = "https://api.openai.com"
    path = "/v1/decisions"
    default_model = "gpt-6-luna"
    key_variable = "OPENAI_API_KEY"
    price_list = "openai-decisions"  # the same model costs more on OpenAI's other endpoints
    cache_read_factor = Decimal("0.1")
    cache_write_factor = Decimal("1.25")
    decoder = msgspec.json.Decoder(_Envelope)

    async def decide(self, request: Request, model: str) -> Reply:
        def read(envelope: _Envelope) -> Reply:
            answers = _decode_all(list(request.questions), envelope.answers)
            return Reply(model=envelope.model or "", answers=answers, usage=self.usage(envelope))

        questions = [_encode(name, question) for name, question in request.questions.items()]
        body = {"model": model, "input": request.state_text, "questions": questions}
        return await self.call(msgspec.json.encode(body), model, read)

    def failure(self, response: HttpReply) -> ProviderError:
        return with_retry_advice(response)

    def unsupported(self, request: Request, model: str) -> str | None:
        return super().unsupported(request, model) or beyond_limits(
            request, min_options=2, max_options=255, max_questions=400
        )


def with_retry_advice(response: HttpReply) -> ProviderError:
    """The failure, retried as OpenAI's own SDK would, except that no retry can cure a bad key or an empty balance."""
    error = response.error()
    if error.fault is not Fault.PROVIDER_KEY and (advice := response.headers.get("x-should-retry")):
        error.retryable = advice == "true"
    elif response.status == 409:
        error.retryable = True
    return error


def _encode(name: str, question: Question) -> dict[str, Any]:
    instructions = instructions_with_criteria(question)
    if isinstance(question, Choice):
        choices = [
            {"value": option} if description is None else {"value": option, "description": as_text(description)}
            for option, description in question.criteria.items()
        ]
        return {"type": "choice", "name": name, "instructions": instructions, "choices": choices}
    if isinstance(question, Score):
        levels = [{"label": str(index), "description": as_text(level)} for index, level in enumerate(question.criteria)]
        return {"type": "score", "name": name, "instructions": instructions, "levels": levels}
    return {"type": "predicate", "name": name, "instructions": instructions}


def _decode_all(names: list[str], answers: list[wire.Answer]) -> dict[str, Answer]:
    try:
        return {name: _decode(name, answer) for name, answer in zip(names, answers, strict=True)}
    except ValueError:
        hint = "Its answers do not line up with the questions."
        raise ProviderError(Fault.MISMATCHED_REPLY, hint, possibly_billed=True) from None


def _decode(name: str, answer: wire.Answer) -> Answer:
    """Raises ValueError if the answer is to another question, or lists an option or level wrongly."""
    if answer.name not in (name, None):
        raise ValueError
    if isinstance(answer, wire.PredicateAnswer):
        return YesNoAnswer(answer.probability)
    if isinstance(answer, wire.RefusalAnswer):
        return Refusal()
    shares = {str(share.value): share.probability for share in answer.probabilities}
    if len(shares) != len(answer.probabilities):
        raise ValueError
    if isinstance(answer, wire.ChoiceAnswer):
        return ChoiceAnswer(str(answer.choice), shares, answer.confidence)
    if any(share.label != str(share.value) for share in answer.probabilities):
        raise ValueError
    return ScoreAnswer(answer.score, shares, answer.confidence)
