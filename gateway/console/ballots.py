"""Questions as a form offers them, and the labels that the form sends back.

A form names questions and options by their numbers, since a browser may change names that hold quotes or line ends.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gateway.domain.errors import malformed
from gateway.domain.labels import Label, allowed_labels
from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import LabelRecord
from gateway.domain.schema_outline import content_text, options_of

_CANNOT_TELL = "cannot-tell"


class Option(NamedTuple):
    field_value: str
    name: str
    description: str
    rank: int | None  # among the model's likeliest, where 0 is its answer
    is_chosen: bool


class Ballot(NamedTuple):
    field: str
    question: str
    instructions: str
    options: list[Option]  # the likeliest first
    cannot_tell: Option


def ballots_for(
    questions: QuestionSet,
    asked: Collection[str],
    suggested: Mapping[str, list[Label]],
    labels: Mapping[str, LabelRecord],
) -> list[Ballot]:
    ballots = []
    for number, (name, question) in enumerate(write_questions(questions).items()):
        if name not in asked:
            continue
        likeliest, label = suggested.get(name, []), labels.get(name)
        described = zip(allowed_labels(name, questions), options_of(question).items(), strict=True)
        options = [
            Option(
                str(place),
                *words,
                rank=likeliest.index(value) if value in likeliest else None,
                is_chosen=label is not None and label.value == value,
            )
            for place, (value, words) in enumerate(described)
        ]
        options.sort(key=lambda option: (option.rank is None, option.rank))
        cannot_tell = Option(_CANNOT_TELL, "Cannot tell", "", None, label is not None and label.value is None)
        ballots.append(Ballot(str(number), name, content_text(question.instructions), options, cannot_tell))
    return ballots


def labels_in(form: Mapping[str, str], questions: QuestionSet) -> dict[str, Label | None]:
    numbered = {str(number): name for number, name in enumerate(write_questions(questions))}
    return {name: _label(name, form[field], questions) for field, name in numbered.items() if field in form}


def _label(name: str, choice: str, questions: QuestionSet) -> Label | None:
    labels = {str(number): label for number, label in enumerate(allowed_labels(name, questions))}
    if choice != _CANNOT_TELL and choice not in labels:
        raise malformed("That is not one of the question's options: load the page again.")
    return labels.get(choice)
