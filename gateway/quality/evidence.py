"""Answers beside their right answers, and what they show about one model on one question."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from gateway.domain.labels import Label
from gateway.quality.thresholds import Cut, cuts

_BINS = 10


class LabelledAnswer(Struct, frozen=True, kw_only=True, gc=False):
    question: str
    model: str
    state: bytes  # empty where only its digest was kept
    state_id: bytes  # equal for repeats of one state
    source: str  # the case's row, or the decision's id
    gold: Label
    given: Label
    certainty: float

    @property
    def right(self) -> bool:
        return self.given == self.gold


class Bin(NamedTuple):
    """Answers of about the same certainty: how many, how sure on average, and how often right."""

    answers: int
    certainty: float
    accuracy: float


class Evidence(NamedTuple):
    """One model's labelled answers to one question. A state that is repeated counts each time, as in traffic."""

    question: str
    model: str
    answers: list[LabelledAnswer]

    def cuts(self) -> list[Cut]:
        """What each threshold would accept. A yes or no is never less than half sure."""
        lowest = 0.5 if isinstance(self.answers[0].gold, bool) else 0.0
        return cuts([(answer.certainty, answer.right) for answer in self.answers], lowest)


def by_question_and_model(answers: Iterable[LabelledAnswer]) -> list[Evidence]:
    groups: dict[tuple[str, str], list[LabelledAnswer]] = defaultdict(list)
    for answer in answers:
        groups[answer.question, answer.model].append(answer)
    return [Evidence(question, model, group) for (question, model), group in groups.items()]


def accuracy(answers: list[LabelledAnswer]) -> float:
    return fmean(answer.right for answer in answers)


def reliability(answers: list[LabelledAnswer]) -> list[Bin]:
    """Ten bins of certainty, each open below and closed above; empty ones are left out."""
    bins: dict[int, list[LabelledAnswer]] = defaultdict(list)
    for answer in answers:
        bins[max(1, math.ceil(round(answer.certainty * _BINS, 9)))].append(answer)
    return [
        Bin(len(group), fmean(answer.certainty for answer in group), accuracy(group))
        for _, group in sorted(bins.items())
    ]


def calibration_error(answers: list[LabelledAnswer]) -> float:
    """ECE: how far certainty is from accuracy, on average."""
    gaps = (count * abs(certainty - share_right) for count, certainty, share_right in reliability(answers))
    return sum(gaps) / len(answers)
