"""Answers beside their right answers, and what they show about one model on one question."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from gateway.domain.labels import Label

_BINS = 10


class Marked(Struct, frozen=True, gc=False):
    question: str
    model: str
    identity: bytes  # equal for repeats of one state
    state: bytes  # empty where only its digest was kept
    where: str  # the case's row, or the decision's id
    gold: Label
    given: Label
    certainty: float

    @property
    def right(self) -> bool:
        return self.given == self.gold


class Bin(NamedTuple):
    answers: int
    certainty: float
    accuracy: float


class Evidence:
    def __init__(self, question: str, model: str, answers: list[Marked]) -> None:
        self.question = question
        self.model = model
        self.answers = answers

    @cached_property
    def distinct(self) -> list[Marked]:
        """Each state once, at its first appearance: a repeat is no new evidence."""
        return list({answer.identity: answer for answer in reversed(self.answers)}.values())

    @property
    def is_yes_no(self) -> bool:
        return isinstance(self.answers[0].gold, bool)


def by_question_and_model(answers: Iterable[Marked]) -> list[Evidence]:
    groups: dict[tuple[str, str], list[Marked]] = defaultdict(list)
    for answer in answers:
        groups[answer.question, answer.model].append(answer)
    return [Evidence(question, model, group) for (question, model), group in groups.items()]


def accuracy(answers: list[Marked]) -> float:
    return fmean(answer.right for answer in answers)


def reliability(answers: list[Marked]) -> list[Bin]:
    """Ten bins of certainty, each open below and closed above; empty ones are left out."""
    bins: dict[int, list[Marked]] = defaultdict(list)
    for answer in answers:
        bins[max(1, math.ceil(round(answer.certainty * _BINS, 9)))].append(answer)
    return [Bin(len(it), fmean(answer.certainty for answer in it), accuracy(it)) for _, it in sorted(bins.items())]


def calibration_error(answers: list[Marked]) -> float:
    """ECE: how far certainty is from accuracy, on average."""
    return sum(it.answers * abs(it.certainty - it.accuracy) for it in reliability(answers)) / len(answers)
