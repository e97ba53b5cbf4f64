"""Made-up answers, for tests and demos that must run with no key, network or download."""

import asyncio
import hashlib
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from providers.answers import Answer, BoxAnswer, ChoiceAnswer, Edges, Reply, ScoreAnswer, Usage, YesNoAnswer
from providers.confidence import uniform_spread
from providers.errors import Fault, ProviderError
from providers.provider import Provider, Settings
from providers.questions import Choice, Question, Request, Score, YesNo

_DEFAULT_CONFIDENCE = 0.95
_FAULTS = {"unavailable": Fault.UNAVAILABLE, "rate_limited": Fault.RATE_LIMITED, "timeout": Fault.TIMEOUT}


class Rule(Struct, frozen=True):
    contains: str = ""
    model: str | None = None
    value: dict[str, str | bool | int | float | dict[str, Any]] = {}
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    error: Literal["unavailable", "rate_limited", "timeout"] | None = None
    delay: Annotated[float, Meta(ge=0)] = 0


class Fake(Provider):
    class Options(Struct, frozen=True):
        rules: list[Rule] = []

    default_model = "fake"
    free = True
    is_fake = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        rules = (settings.options or Fake.Options()).rules
        self._rules = [msgspec.structs.replace(rule, value=dict(_by_question(rule.value))) for rule in rules]

    async def decide(self, request: Request, model: str) -> Reply:
        state = msgspec.json.encode(msgspec.json.decode(request.state_json))  # one spelling of escapes and spaces
        rules = self._matching_rules(state, request, model)
        if rules:
            await asyncio.sleep(rules[0].delay)
            if rules[0].error:
                raise ProviderError(_FAULTS[rules[0].error], "A rule of the fake says so.", retry_after=0)
        state_digest = hashlib.sha256(state).digest()
        answers = {name: _answer(request, name, rules, state_digest) for name in request.questions}
        tokens = (len(state) + len(request.questions_json)) // 4  # so that a `price` gives budgets something to count
        return Reply(model=model, answers=answers, usage=Usage(input_tokens=tokens))

    def unsupported(self, request: Request, model: str) -> str | None:
        return None

    def model_for(self, name: str) -> str | None:
        return name

    def _matching_rules(self, state: bytes, request: Request, model: str) -> list[Rule]:
        text = _comparable(state.decode())
        return [
            rule
            for rule in self._rules
            if _comparable(msgspec.json.encode(rule.contains).decode()[1:-1]) in text
            and rule.model in (None, model)
            and (not rule.value or rule.value.keys() & request.questions.keys())
        ]


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _by_question(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, item in value.items():
        if isinstance(item, dict):
            yield from _by_question(item, f"{prefix}{name}.")
        else:
            yield prefix + name, item


def _answer(request: Request, name: str, rules: list[Rule], state_digest: bytes) -> Answer:
    question = request.questions[name]
    rule = next((rule for rule in rules if name in rule.value or not rule.value), Rule())
    confidence = _DEFAULT_CONFIDENCE if rule.confidence is None else rule.confidence
    outcomes = _outcomes(question, request.scales.get(name))
    if not outcomes:
        return BoxAnswer(Edges(0.25, 0.75, 0.25, 0.75), confidence)
    if name in rule.value:
        index = _index_of(rule.value[name], outcomes, name)
    else:
        index = int.from_bytes(hashlib.sha256(state_digest + msgspec.json.encode(question)).digest()) % len(outcomes)
    if isinstance(question, Choice):
        return _choice(outcomes, index, confidence)
    if isinstance(question, Score):
        return _score(len(outcomes), index, confidence)
    # A yes or a no is as sure as its own probability, which cannot be under a half.
    certainty = max(confidence, 0.51)
    return YesNoAnswer(certainty if outcomes[index] else round(1 - certainty, 6))


def _outcomes(question: Question, scale: dict[str, int | float] | None) -> list[Any]:
    """The values that a caller can get back."""
    if isinstance(question, Score):
        return list(scale.values() if scale else range(len(question.criteria)))
    if isinstance(question, Choice):
        return list(question.criteria)
    return [True, False] if isinstance(question, YesNo) else []


def _index_of(value: Any, outcomes: list[Any], name: str) -> int:
    if value in outcomes:
        return outcomes.index(value)
    # YAML reads an option named 1 or true as a number or a boolean, and yes and no as text.
    spellings = [str(outcome).casefold() for outcome in outcomes]
    written = str(value).casefold()
    for spelling in (written, {"yes": "true", "no": "false"}.get(written)):
        if spelling in spellings:
            return spellings.index(spelling)
    hint = f"A rule of the fake gives {name!r} the value {value!r}, which that question does not have."
    raise ProviderError(Fault.UNSUPPORTED, hint)


def _choice(options: list[str], chosen: int, confidence: float) -> ChoiceAnswer:
    each = (1 - confidence) / len(options)
    shares = {option: round(each + confidence * (index == chosen), 6) for index, option in enumerate(options)}
    return ChoiceAnswer(options[chosen], shares, confidence)


def _score(count: int, chosen: int, confidence: float) -> ScoreAnswer:
    # The doubt goes to the next levels, and stays under a half so that the score still rounds to the chosen one.
    doubt = min((1 - confidence) * uniform_spread(count), 0.49)
    neighbours = [level for level in (chosen - 1, chosen + 1) if 0 <= level < count]
    shares = dict.fromkeys(range(count), 0.0) | {level: doubt / len(neighbours) for level in neighbours}
    shares[chosen] = 1 - doubt
    score = sum(level * share for level, share in shares.items())
    return ScoreAnswer(round(score, 6), {str(level): round(share, 6) for level, share in shares.items()}, confidence)
