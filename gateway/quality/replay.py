"""Giving a stream's labels to a tuner from the first, so that it does not matter when or in what order they came."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import NamedTuple

from gateway.quality.tuner import Tuner
from gateway.store.rows.audited_answers import AuditedAnswer

LABELS_ARE_DUE = timedelta(days=1)


class Replay(NamedTuple):
    tuner: Tuner
    passed_over: int  # answers that still wait although later ones are labelled, which holds the threshold back
    after_last_label: int


def replay(drawn: Iterable[AuditedAnswer], target: float, always_unsure: Collection[str]) -> Replay:
    answers = [it for it in drawn if not (it.is_skipped or it.is_outdated or it.value in always_unsure)]
    end = max((place + 1 for place, answer in enumerate(answers) if answer.is_wrong is not None), default=0)
    tuner, passed_over = Tuner(target), 0
    for answer in answers[:end]:
        wrong = answer.is_wrong
        # An accepted answer that has long been left is taken to be like those that were labelled.
        if wrong is not None or not answer.was_accepted or answers[end - 1].time - answer.time < LABELS_ARE_DUE:
            tuner.add(answer.certainty, wrong)
            passed_over += answer.is_waiting
    return Replay(tuner, passed_over, len(answers) - end)
