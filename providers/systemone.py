"""Any other server that speaks TypeSafe's format: Ollama, llama.cpp, vLLM, Vercel AI Gateway."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from providers import jev
from providers.answers import Answer, Reply, ScoreAnswer, Usage
from providers.confidence import with_standard_confidence
from providers.errors import Fault, ProviderError
from providers.http_reply import HttpReply
from providers.jev_format import JevFormatProvider
from providers.provider import Settings
from providers.questions import Question, Request, Score
from providers.text_only import beyond_limits, question_as_text
from providers.usage import as_object, total_cost
from providers.wire_format import ANSWERS_AS_ADVICE, Envelope

_Limit = Annotated[int, Meta(ge=1)]


class SystemOne(JevFormatProvider):
    class Options(Struct, frozen=True):
        min_options: _Limit = 1  # for a score's levels too
        max_options: _Limit = 255
        max_questions: _Limit | None = None
        structured: bool | None = None  # takes objects as instructions; by default only Jev is thought to
        own_provider_key: bool = False  # Vercel then states its fee and the provider's charge apart
        answers_as: str | None = None  # what the host's replies call the connection's model

    wrong_model_advice = ANSWERS_AS_ADVICE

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
            name: with_standard_confidence(_without_echoed_legend(answer, request.questions.get(name)))
            for name, answer in reply.answers.items()
        }
        return replace(reply, model=reply.model or model, answers=answers)

    def usage(self, envelope: Envelope) -> Usage:
        usage = super().usage(envelope)
        bill = as_object(as_object(envelope.provider_metadata).get("gateway"))  # Vercel's
        if "cost" not in bill:
            return usage
        parts = ("cost", "marketCost") if self._options.own_provider_key else ("cost",)
        return replace(usage, cost_usd=total_cost(*map(bill.get, parts)))

    def failure(self, response: HttpReply) -> ProviderError:
        # These servers answer 501 when the loaded model cannot do what was asked.
        return response.error(Fault.UNSUPPORTED if response.status == 501 else None)

    def unsupported(self, request: Request, model: str) -> str | None:
        options = self._options
        return super().unsupported(request, model) or beyond_limits(
            request, options.min_options, options.max_options, options.max_questions
        )

    def canonical(self, name: str) -> str:
        return super().canonical(name).removesuffix(":latest")

    def answers_for(self, asked: str, answered: str) -> bool:
        if self._options.answers_as == answered and self.canonical(asked) == self.canonical(self.model):
            return True
        # Vercel reports Jev without its version, which contradicts no version.
        unversioned = jev.canonical(asked) is not None and answered.endswith("/jev")
        return unversioned or super().answers_for(asked, answered)


def _without_echoed_legend(answer: Answer, sent: Question | None) -> Answer:
    """Drop a legend that echoes the levels as they were sent, since those may have been turned to text."""
    if isinstance(answer, ScoreAnswer) and isinstance(sent, Score):
        levels = {str(index): level for index, level in enumerate(sent.criteria)}
        if answer.legend == levels:
            return replace(answer, legend=None)
    return answer
