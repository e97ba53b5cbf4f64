"""Evidence that needs no model call: answers recorded beside their cases, and the ledger's feedback."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import compact_state, decode
from gateway.domain.labels import Label, allowed_labels, flattened, read_labels
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import certainty
from gateway.evals.cases.cases import CaseLine, read_lines
from gateway.evals.cases.matching import meant_label
from gateway.pipeline.judge import interpret
from gateway.quality.evidence import Marked
from providers import Answer, Choice, ChoiceAnswer, Question, Score, ScoreAnswer, YesNo, YesNoAnswer

UNNAMED_MODEL = "recorded"


class _RecordedAnswer(Struct):
    """TypeSafe's format, in which published recordings often lack the distribution."""

    noul: float | None = None
    choice: str | None = None
    score: float | None = None
    confidence: float | None = None


_QUESTIONS: Decoder[Any] = Decoder(dict[str, Question])
_ANSWERS = Decoder(dict[str, _RecordedAnswer])


def read_recorded(path: Path) -> list[Marked]:
    @lru_cache(256)  # most files repeat one set of questions on every line
    def questions_of(text: bytes) -> QuestionSet:
        return QuestionSet(decode(_QUESTIONS, text, "`questions`"))

    def mark(row: int, line: CaseLine) -> list[Marked]:
        if not (line.questions and line.recorded and line.gold):
            raise malformed("With --recorded, each case needs `questions`, `recorded` and `gold`.")
        questions, state = questions_of(bytes(line.questions)), compact_state(line.state)
        answers = decode(_ANSWERS, line.recorded, "`recorded`")
        marked = []
        for name, written in flattened(line.gold, questions):
            gold = meant_label(name, written, allowed_labels(name, questions))
            given, sureness = _judged(name, questions, answers.get(name) or _RecordedAnswer())
            marked.append(Marked(name, line.model or UNNAMED_MODEL, state, state, f"line {row}", gold, given, sureness))
        return marked

    return [answer for line in read_lines(path, mark) for answer in line]


def from_feedback(records: list[DecisionRecord], schema: Schema) -> list[Marked]:
    marked = []
    for record in reversed(records):  # newest first, so that a repeated state keeps its latest label
        if record.fingerprint != schema.questions.fingerprint or not (record.meta and record.value and record.feedback):
            continue
        given = dict(flattened(record.value, schema.questions))
        identity, state = (record.state_digest or "").encode(), bytes(record.state or b"")
        for name, gold in read_labels(record.feedback["value"], schema.questions).items():
            sureness = certainty(record.meta[name]) or 0.0
            marked.append(Marked(name, record.model or "", identity, state, record.id, gold, given[name], sureness))
    return marked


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
