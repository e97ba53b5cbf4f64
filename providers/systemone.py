"""Any other server that speaks TypeSafe's format: Ollama, llama.cpp, vLLM, Vercel AI Gateway."""

from decimal import Decimal
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from providers import jev
from providers.answers import Answer, Reply, ScoreAnswer, Usage
from providers.confidence import with_standard_confidence
from providers.errors import Fault, ProviderError
from providers.http import HttpReply
from providers.jev_format import JevFormatProvider, total_cost
from providers.provider import Settings
from providers.questions import Question, Request, Score
from providers.text_only import beyond_limits, question_as_text

_Limit = Annotated[int, Meta(ge=1)]


class _GatewayBill(Struct, rename="camel"):
    cost: Decimal
    market_cost: Decimal | None = None


class _ProviderMetadata(Struct):
    gateway: _GatewayBill


class _StatedCost(Struct):
    provider_metadata: _ProviderMetadata


class SystemOne(JevFormatProvider):
    class Options(Struct, frozen=True):
        min_options: _Limit = 1  # for a score's levels too
        max_options: _Limit = 255
        max_questions: _Limit | None = None
        structured: bool | None = None  # takes objects as instructions; by default only Jev is thought to
        own_provider_key: bool = False  # Vercel then states its fee and the provider's charge apart

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._options: SystemOne.Options = settings.options or SystemOne.Options()
        structured = self._options.structured
        self._structured = jev.canonical(self.model) is not None if structured is None else structured

    async def decide(self, request: Request, model: str) -> Reply:
        if not self._structured:
            questions = {name: question_as_text(question) for name, question in request.questions.items()}
            request = replace(request, questions=questions, questions_json=msgspec.json.encode(questions))
        reply = await super().decide(request, model)
        answers = {
            name: with_standard_confidence(_without_true_legend(answer, request.questions.get(name)))
            for name, answer in reply.answers.items()
        }
        return replace(reply, model=reply.model or model, answers=answers)

    def usage(self, raw: Raw, response: HttpReply) -> Usage:
        usage = super().usage(raw, response)
        try:
            bill = msgspec.json.decode(response.body, type=_StatedCost).provider_metadata.gateway
        except msgspec.DecodeError:
            return usage
        cost = total_cost(bill.cost, bill.market_cost) if self._options.own_provider_key else bill.cost
        return replace(usage, cost_usd=cost)

    def failure(self, response: HttpReply) -> ProviderError:
        error = super().failure(response)
        # These servers answer 501 when the loaded model cannot do what was asked.
        return response.error(Fault.UNSUPPORTED, said=error.said) if response.status == 501 else error

    def unsupported(self, request: Request, model: str) -> str | None:
        options = self._options
        return super().unsupported(request, model) or beyond_limits(
            request, options.min_options, options.max_options, options.max_questions
        )

    def canonical(self, name: str) -> str:
        return super().canonical(name).removesuffix(":latest")

    def answers_for(self, asked: str, answered: str) -> bool:
        # Vercel reports Jev without its version, which contradicts no version.
        unversioned = jev.canonical(asked) is not None and answered.endswith("/jev")
        return unversioned or super().answers_for(asked, answered)


def _without_true_legend(answer: Answer, sent: Question | None) -> Answer:
    """Drop a legend that echoes the levels as they were sent, since those may have been turned to text."""
    if isinstance(answer, ScoreAnswer) and isinstance(sent, Score):
        levels = {str(index): level for index, level in enumerate(sent.criteria)}
        if answer.legend == levels:
            return replace(answer, legend=None)
    return answer
