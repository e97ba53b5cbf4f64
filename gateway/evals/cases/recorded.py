"""Cases that carry a model's recorded answers, and so need no call."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import compact_state, decode
from gateway.domain.labels import Label, allowed_labels, flattened
from gateway.domain.questions import QuestionSet
from gateway.domain.verdicts import certainty
from gateway.evals.cases.cases import CaseLine, read_json_cases
from gateway.evals.cases.labels import given_labels, meant_label
from gateway.pipeline.judge import interpret
from gateway.quality.calibration import UNNAMED_MODEL
from gateway.quality.evidence import LabelledAnswer
from providers import Answer, Choice, ChoiceAnswer, Question, Score, ScoreAnswer, YesNo, YesNoAnswer


class _RecordedAnswer(Struct):
    """TypeSafe's format, in which published recordings often lack the distribution."""

    noul: float | None = None
    choice: str | None = None
    score: float | None = None
    confidence: float | None = None


_QUESTIONS: Decoder[Any] = Decoder(dict[str, Question])
_ANSWERS = Decoder(dict[str, _RecordedAnswer])


def read_recorded(path: Path) -> list[LabelledAnswer]:
    @lru_cache(256)  # most files repeat one set of questions on every line
    def questions_of(text: bytes) -> QuestionSet:
        return QuestionSet(decode(_QUESTIONS, text, "`questions`"))

    def labelled_answers(row: int, line: CaseLine) -> list[LabelledAnswer]:
        if not (line.questions and line.recorded and line.gold):
            raise malformed("With --recorded, each case needs `questions`, `recorded` and `gold`.")
        questions, state = questions_of(bytes(line.questions)), compact_state(line.state)
        answers = decode(_ANSWERS, line.recorded, "`recorded`")
        labelled = []
        for name, written in given_labels(dict(flattened(line.gold, questions))).items():
            gold = meant_label(name, written, allowed_labels(name, questions))
            given, sureness = _judged(name, questions, answers.get(name) or _RecordedAnswer())
            labelled.append(
                LabelledAnswer(
                    question=name,
                    model=line.model or UNNAMED_MODEL,
                    state=state,
                    state_id=state,
                    source=f"line {row}",
                    gold=gold,
                    given=given,
                    certainty=sureness,
                )
            )
        return labelled

    return [answer for line in read_json_cases(path, labelled_answers) for answer in line]


def _judged(name: str, questions: QuestionSet, recorded: _RecordedAnswer) -> tuple[Label, float]:
    answer: Answer | None = None
    match questions.questions[name]:
        case YesNo() if recorded.noul is not None and 0 <= recorded.noul <= 1:
            answer = YesNoAnswer(recorded.noul)
        case Choice(criteria=options) if recorded.choice is not None and recorded.choice in options:
            answer = ChoiceAnswer(recorded.choice, {}, recorded.confidence)
        case Score(criteria=levels) if recorded.score is not None and 0 <= recorded.score <= len(levels) - 1:
            answer = ScoreAnswer(recorded.score, {}, recorded.confidence)
    if answer is not None:
        value, meta = interpret(answer, questions.scales.get(name))
        sureness = certainty(meta)
        if isinstance(value, Label) and sureness is not None and 0 <= sureness <= 1:
            return value, sureness
    raise malformed(f"`recorded` has no answer that fits {quoted(name)}, with a probability or confidence from 0 to 1.")
