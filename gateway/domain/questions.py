"""A checked set of questions, with all that can be worked out about it ahead of a call."""

import hashlib
from functools import cached_property
from typing import Any

import msgspec

from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import MAX_NESTING
from providers import Choice, Question, Score, YesNo

MAX_OPTIONS = 255
MAX_LEVELS = 10

Scale = dict[str, int | float]  # a score's levels, lowest first: each as it was written, and its number


class QuestionSet:
    def __init__(self, questions: dict[str, Question], scales: dict[str, Scale] | None = None) -> None:
        """`scales` gives the scores' level numbers; a score without one counts its levels from 0."""
        if not questions:
            raise malformed("`questions` is empty: ask at least one.")
        for name, question in questions.items():
            if problem := question_problem(name, question):
                raise malformed(f"Question {quoted(name)} {problem}.")
        self.questions = questions
        self.stated_scales = scales or {}
        self.scales = {
            name: self.stated_scales.get(name) or {str(index): index for index in range(len(question.criteria))}
            for name, question in questions.items()
            if isinstance(question, Score)
        }
        self.json = msgspec.json.encode(questions)
        self.fingerprint = hashlib.sha256(self.json + msgspec.json.encode(self.scales)).hexdigest()[:32]
        self.nesting_problem = _nesting_problem(questions)
        # Where each answer goes in `value`. Ids that cannot nest are left whole.
        self.paths = {name: [name] if self.nesting_problem else name.split(".") for name in questions}

    def only(self, names: list[str]) -> "QuestionSet":
        if len(names) == len(self.questions):
            return self
        scales = {name: self.scales[name] for name in names if name in self.scales}
        return QuestionSet({name: self.questions[name] for name in names}, scales)

    def place(self, value: dict[str, Any], name: str, answer: object) -> None:
        """Put a question's answer into a `value`, nested at the dots in its id."""
        *parents, last = self.paths[name]
        for part in parents:
            value = value.setdefault(part, {})
        value[last] = answer

    @cached_property
    def shape(self) -> bytes:
        """Equal for sets that differ only in the order of their questions and options."""
        return hashlib.sha256(msgspec.json.encode(self.questions, order="sorted")).digest()


def question_problem(name: str, question: Question) -> str | None:
    if not name:
        return "has an empty id: name it"
    match question:
        case YesNo(instructions=instructions, criteria=sides):
            if not (instructions or (sides and (sides.true or sides.false))):
                return "has nothing to ask: give it instructions"
        case Choice(criteria=options):
            if not 1 <= len(options) <= MAX_OPTIONS:
                return f"has {len(options)} options: give from 1 to {MAX_OPTIONS}"
            if "" in options:
                return "has an option with an empty name: name it"
        case Score(criteria=levels):
            if not 1 <= len(levels) <= MAX_LEVELS:
                return f"has {len(levels)} levels: give at least one and at most {MAX_LEVELS}"
    return None


def _nesting_problem(questions: dict[str, Question]) -> str | None:
    for name in questions:
        if name.count(".") >= MAX_NESTING:
            return f"Question {quoted(name)} nests more than {MAX_NESTING} levels deep: use fewer dots."
        parent = name
        while "." in parent:
            parent = parent.rpartition(".")[0]
            if parent in questions:
                return f"Questions {quoted(parent)} and {quoted(name)} collide in `value`: rename one."
    return None
