"""Everything that a schema says, as named lines of text, so that two versions can be compared line by line."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from gateway.domain.question_format import (
    ChoiceQuestion,
    ScoreQuestion,
    WrittenQuestion,
    YesNoQuestion,
    write_questions,
)
from gateway.domain.schemas import Schema
from providers.questions import Content


class Difference(NamedTuple):
    """`before` is None for what was added, and `after` for what was removed."""

    place: str
    before: str | None
    after: str | None


def differences(old: Schema, new: Schema) -> list[Difference]:
    before, after = _outline(old), _outline(new)
    changed = [place for place in after | before if before.get(place) != after.get(place)]
    found = [Difference(": ".join(place), before.get(place), after.get(place)) for place in changed]
    old_questions, new_questions = write_questions(old.questions), write_questions(new.questions)
    found += _reordering("order of the questions", old_questions, new_questions)
    for name, question in new_questions.items():
        if name in old_questions:
            found += _reordering(f"{name}: order", options_of(old_questions[name]), options_of(question))
    return found


def options_of(question: WrittenQuestion) -> dict[str, str]:
    """Each possible answer as it is written, with its description."""
    if isinstance(question, ChoiceQuestion):
        options = question.options if isinstance(question.options, dict) else dict.fromkeys(question.options)
        return {option: content_text(description) for option, description in options.items()}
    if isinstance(question, ScoreQuestion):
        return {level: content_text(description) for level, description in question.levels.items()}
    sides = question.criteria
    return {"true": content_text(sides.true if sides else None), "false": content_text(sides.false if sides else None)}


def kind_of(question: WrittenQuestion) -> str:
    return str(question.__struct_config__.tag)


def content_text(content: Content | None) -> str:
    return (content or "") if isinstance(content, str | None) else msgspec.json.encode(content).decode()


def _reordering(place: str, was: Collection[str], now: Collection[str]) -> list[Difference]:
    """The order of questions and of options sways a model."""
    is_same = [name for name in was if name in now] == [name for name in now if name in was]
    return [] if is_same else [Difference(place, ", ".join(was), ", ".join(now))]


def _outline(schema: Schema) -> dict[tuple[str, ...], str]:
    lines: dict[tuple[str, ...], object] = {
        ("kind",): "router" if schema.routing else "questions",
        ("description",): schema.description,
        ("model",): schema.model,
    }
    if schema.routing:
        lines |= {("default",): schema.routing.default, ("on_low_confidence",): schema.routing.on_low_confidence}
    for name, question in write_questions(schema.questions).items():
        lines[name, "type"] = kind_of(question)
        lines[name, "instructions"] = content_text(question.instructions)
        lines[name, "min_confidence"] = "auto" if name in schema.automatic else schema.thresholds[name]
        lines[name, "always_unsure"] = ", ".join(sorted(schema.always_unsure.get(name, ()))) or None
        lines[name, "max_error"] = schema.max_errors.get(name)
        for option, description in options_of(question).items():
            # True and false can always be answered, so only what describes them comes and goes.
            lines[name, f"answer {option}"] = description or (None if isinstance(question, YesNoQuestion) else "")
    return {place: str(value) for place, value in lines.items() if value is not None}
