"""Reading a request's `questions`, one by one so that an error can name the question."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw
from msgspec.json import Decoder

from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import check_nesting, decode
from gateway.domain.question_format import WrittenQuestion, read_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.quotations import mistake, plain_name
from providers import Choice, Question

T = TypeVar("T")
NotEmpty = Annotated[T, Meta(min_length=1)]

_BY_NAME = Decoder(dict[str, Raw])
_FIELDS = Decoder(dict[str, Any])
_DECIDE_FORMS = 'yesNo, choice with `options`, or score with `levels` like {"1": "Calm", "2": "Angry"}'
_SYSTEMONE_FORMS = "noul, box, choice with an object of `criteria`, or score with a list of them"
_MAX_IGNORED_NAMED = 16
_MAX_OPTIONS_IN_ALL = 65_536  # each has a probability to decode, check and record on the event loop


def read_decide_questions(text: bytes, max_questions: int) -> QuestionSet:
    by_name = split_questions(text, max_questions).items()
    written = {name: _as_question(name, fields, WrittenQuestion, _DECIDE_FORMS) for name, fields in by_name}
    return with_few_enough_options(read_questions(written))


def read_systemone_questions(text: bytes, max_questions: int) -> tuple[QuestionSet, list[str]]:
    return typesafe_questions(split_questions(text, max_questions), _SYSTEMONE_FORMS)


def typesafe_questions(written: dict[str, dict[str, Any]], forms: str) -> tuple[QuestionSet, list[str]]:
    """The questions, and the fields in them that were ignored, as TypeSafe ignores those that it does not know."""
    questions: dict[str, Question] = {}
    ignored: list[str] = []
    for name, fields in written.items():
        stray = _remove_stray_fields(fields)[: _MAX_IGNORED_NAMED - len(ignored)]
        ignored += [f"questions.{plain_name(name)}.{plain_name(field)}" for field in stray]
        questions[name] = _as_question(name, fields, Question, forms)
    return with_few_enough_options(QuestionSet(questions)), ignored


def split_questions(text: bytes, max_questions: int) -> dict[str, dict[str, Any]]:
    if not text:
        raise malformed("`questions` is missing: send some, or post to a pinned schema's route.")
    check_nesting(text, "A question", enclosing=2)
    by_name = decode(_BY_NAME, text, "`questions`")
    check_count(len(by_name), max_questions)
    return {name: decode(_FIELDS, raw, f"Question {quoted(name)}") for name, raw in by_name.items()}


def check_count(count: int, max_questions: int) -> None:
    if count > max_questions:
        raise malformed(f"`questions` has {count} entries: send at most {max_questions}.")


def with_few_enough_options(asked: QuestionSet) -> QuestionSet:
    count = sum(len(question.criteria) for question in asked.questions.values() if isinstance(question, Choice))
    if count > _MAX_OPTIONS_IN_ALL:
        raise malformed(f"`questions` has {count} options in all: send at most {_MAX_OPTIONS_IN_ALL}.")
    return asked


def _as_question(name: str, fields: dict[str, Any], kind: Any, forms: str) -> Any:
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise malformed(f"Question {quoted(name)}: {mistake(error)}. A question's `type` is {forms}.") from None


def _remove_stray_fields(question: dict[str, Any]) -> list[str]:
    kind, criteria = question.get("type"), question.get("criteria")
    stray = _keep_only(question, ("type", "instructions") if kind == "box" else ("type", "instructions", "criteria"))
    if kind == "noul" and isinstance(criteria, dict) and (sides := _keep_only(criteria, ("true", "false"))):
        stray += [f"criteria.{side}" for side in sides]
        question["criteria"] = criteria or None
    return stray


def _keep_only(fields: dict[str, Any], known: tuple[str, ...]) -> list[str]:
    removed = [name for name in fields if name not in known]
    for name in removed:
        del fields[name]
    return removed
