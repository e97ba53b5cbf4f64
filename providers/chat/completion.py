"""A chat completion, read as answers. Whatever the model wrote, nothing outside the options gets through."""

import re
from typing import Any

from msgspec import Struct

from providers.answers import Answer, ChoiceAnswer, ScoreAnswer, YesNoAnswer
from providers.chat.logprobs import Token, TokenTrail
from providers.chat.prompt import Field
from providers.confidence import with_standard_confidence
from providers.error_body import parse_json
from providers.errors import Fault, ProviderError
from providers.questions import Choice, Score
from providers.usage import as_object
from providers.wire_format import Envelope

_STATED_SUM_TOLERANCE = 0.1  # models add up badly, but numbers further off than this are no distribution
_FILTERED = re.compile(r"content_filter|safety|recitation|prohibited_content|blocklist|spii", re.IGNORECASE)
_END_OF_THINKING = re.compile(r"</(?:think|thought)>|\[/THINK\]")
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class _Part(Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None

    @property
    def parts(self) -> list[_Part]:
        return self.content if isinstance(self.content, list) else [_Part(text=self.content)]

    def written(self) -> Any:
        """The JSON that the model wrote, without its thinking or a code fence."""
        text = "".join(part.text or "" for part in self.parts if part.type == "text")
        if not text and isinstance(self.reasoning_content, str):  # LM Studio holds the thinking to the schema instead
            text = self.reasoning_content
        answer = _END_OF_THINKING.split(text)[-1].strip()
        return parse_json(fenced[1] if (fenced := _FENCED.fullmatch(answer)) else answer)


class _Logprobs(Struct):
    content: list[Token] | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class Completion(Envelope):
    choices: list[_Choice]
    prompt_filter_results: Any = None  # only Azure sends it


def written_object(completion: Completion) -> dict[str, Any]:
    """The JSON object that the model wrote, if it finished one."""
    choice = completion.choices[0] if completion.choices else _Choice()
    message = choice.message or _Message()
    refusal = message.refusal or "".join(part.refusal or "" for part in message.parts)
    if refusal or choice.finish_reason == "refusal":
        raise ProviderError(Fault.REFUSED, said=refusal, possibly_billed=True)
    if _FILTERED.match(choice.finish_reason or ""):
        raise ProviderError(Fault.CONTENT_BLOCKED, possibly_billed=True)
    if choice.finish_reason == "model_length":  # Mistral's word for a context that the prompt has filled
        raise ProviderError(Fault.TOO_LARGE, possibly_billed=True)
    if choice.finish_reason == "error":  # OpenRouter's provider failed part of the way through
        raise ProviderError(Fault.UNAVAILABLE, "It failed while it was answering.", possibly_billed=True)
    if choice.finish_reason == "length":
        hint = "It was cut off at the token limit: raise `max_completion_tokens` or the server's context size."
        raise ProviderError(Fault.MALFORMED_REPLY, hint, possibly_billed=True)
    written = message.written()
    if not isinstance(written, dict):
        hint = "The model wrote no JSON object: check that its host enforces a `json_schema` response format."
        raise ProviderError(Fault.MALFORMED_REPLY, hint, possibly_billed=True)
    return written


def measured_answers(
    completion: Completion, written: dict[str, Any], fields: dict[str, Field]
) -> dict[str, Answer] | None:
    """Answers from the log-probabilities; None unless every question has them."""
    logprobs = completion.choices[0].logprobs
    trail = TokenTrail((logprobs and logprobs.content) or [])
    answers = {}
    for name, asked in fields.items():
        label = _label(written, asked)
        shares = trail.probabilities(asked.key, list(asked.options), label)
        if shares is None:
            return None
        answers[name] = _answer(asked, label, shares)
    return answers


def stated_answers(written: dict[str, Any], fields: dict[str, Field]) -> dict[str, Answer]:
    answers = {}
    for name, asked in fields.items():
        label, stated = _label(written, asked), as_object(written.get(asked.probabilities_key))
        are_fractions = all(type(share) in (int, float) and 0 <= share <= 1 for share in stated.values())
        if stated.keys() != asked.options.keys() or not are_fractions:
            raise _mismatch("The model did not state a probability for each option.")
        total = sum(stated.values())
        if abs(total - 1) > _STATED_SUM_TOLERANCE + 1e-9:
            raise _mismatch("The probabilities that the model stated do not add up to 1.")
        if stated[label] < max(stated.values()):
            raise _mismatch("The model's answer is not the one that it stated to be likeliest.")
        answers[name] = _answer(asked, label, {option: stated[option] / total for option in asked.options})
    return answers


def _label(written: dict[str, Any], asked: Field) -> str:
    label = written.get(asked.key)
    if not isinstance(label, str) or label not in asked.options:
        raise _mismatch("The model's answer is not one of the options.")
    return label


def _answer(asked: Field, written: str, by_label: dict[str, float]) -> Answer:
    shares = {label: round(share, 6) for label, share in by_label.items()}
    if isinstance(asked.question, Choice):
        names = dict(zip(shares, asked.question.criteria, strict=True))
        # The model samples, so what it wrote need not be the likeliest. It only settles a tie.
        likeliest = max([written, *shares], key=shares.__getitem__)
        by_name = {names[label]: share for label, share in shares.items()}
        return with_standard_confidence(ChoiceAnswer(names[likeliest], by_name))
    if isinstance(asked.question, Score):
        score = round(sum(int(level) * share for level, share in shares.items()), 4)
        return with_standard_confidence(ScoreAnswer(min(score, len(shares) - 1), shares))
    return YesNoAnswer(shares["yes"])


def _mismatch(hint: str) -> ProviderError:
    return ProviderError(Fault.MISMATCHED_REPLY, hint, possibly_billed=True)
