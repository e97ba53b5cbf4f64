"""Questions as callers and schema files write them (Hashbrown's decision format), to and from ours."""

import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from gateway.domain.errors import malformed, quoted
from gateway.domain.questions import MAX_LEVELS, QuestionSet, Scale
from providers import Choice, Question, Score, YesNo
from providers.questions import Content, YesNoCriteria

Threshold = Annotated[float, Meta(ge=0, le=1)]
Options = dict[str, Content | None] | list[str]

_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,20})?([eE][+-]?\d{1,2})?", re.ASCII)


class YesNoQuestion(Struct, tag="yesNo", omit_defaults=True):
    """A statement that is true or false of the state."""

    instructions: Content | None
    criteria: YesNoCriteria | None = None


class ChoiceQuestion(Struct, tag="choice"):
    """One of 1 to 255 options: names, or names with descriptions."""

    instructions: Content | None
    options: Options


class ScoreQuestion(Struct, tag="score"):
    """A place on a scale of 2 to 10 levels: each level's number, with its description."""

    instructions: Content | None
    levels: dict[str, Content]


WrittenQuestion = YesNoQuestion | ChoiceQuestion | ScoreQuestion


def read_questions(written: Mapping[str, WrittenQuestion]) -> QuestionSet:
    questions: dict[str, Question] = {}
    scales: dict[str, Scale] = {}
    for name, question in written.items():
        if isinstance(question, YesNoQuestion):
            questions[name] = YesNo(question.instructions, question.criteria)
        elif isinstance(question, ChoiceQuestion):
            questions[name] = Choice(instructions=question.instructions, criteria=described(name, question.options))
        else:
            scales[name] = _scale(name, question.levels)
            levels = [question.levels[label] for label in scales[name]]
            questions[name] = Score(instructions=question.instructions, criteria=levels)
    question_set = QuestionSet(questions, scales)
    if question_set.nesting_problem:
        raise malformed(question_set.nesting_problem)
    return question_set


def write_questions(question_set: QuestionSet) -> dict[str, WrittenQuestion]:
    """Box questions have no such form, and are left out."""
    written: dict[str, WrittenQuestion] = {}
    for name, question in question_set.questions.items():
        if isinstance(question, YesNo):
            written[name] = YesNoQuestion(question.instructions, question.criteria)
        elif isinstance(question, Choice):
            written[name] = ChoiceQuestion(question.instructions, question.criteria)
        elif isinstance(question, Score):
            levels = dict(zip(question_set.scales[name], question.criteria, strict=True))
            written[name] = ScoreQuestion(question.instructions, levels)
    return written


def described(name: str, options: Options) -> dict[str, Content | None]:
    if isinstance(options, dict):
        return options
    if len(set(options)) < len(options):
        raise malformed(f"Question {quoted(name)} lists an option twice: list each once.")
    return dict.fromkeys(options)


def _scale(name: str, levels: dict[str, Content]) -> Scale:
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise malformed(f"Question {quoted(name)} has {len(levels)} levels: give from 2 to {MAX_LEVELS}.")
    for label in levels:
        if not _NUMBER.fullmatch(label):
            raise malformed(f"Question {quoted(name)} has the level {quoted(label)}: key each level by a number.")
    numbers = {label: float(label) for label in sorted(levels, key=float)}
    if len(set(numbers.values())) < len(numbers):
        raise malformed(f"Question {quoted(name)} has two levels with the same number: give each its own.")
    return {label: int(number) if number.is_integer() else number for label, number in numbers.items()}
