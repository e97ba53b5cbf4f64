"""Right answers, as feedback and labelled cases give them, checked against their questions."""

from collections.abc import Iterator
from typing import Any

from gateway.domain.errors import malformed, quoted
from gateway.domain.questions import QuestionSet
from providers import Choice, Score, YesNo

Label = bool | str | int | float


def read_labels(value: dict[str, Any], questions: QuestionSet) -> dict[str, Label]:
    """Labels by question id, from a `value` that is nested or flat and may leave questions out."""
    labels: dict[str, Label] = {}
    for name, label in flattened(value, questions):
        if name in labels:
            raise malformed(f"{quoted(name)} is given twice.")
        allowed = allowed_labels(name, questions)
        # In Python True equals 1, which must not pass for a level, nor 1 for true.
        matches = [known for known in allowed if known == label and isinstance(known, bool) == isinstance(label, bool)]
        if not matches:
            bare = " (without quotes)" if isinstance(label, str) and not isinstance(allowed[0], str) else ""
            raise malformed(f"{quoted(name)} must be one of: {spelt_out(allowed)}{bare}.")
        labels[name] = matches[0]
    if not labels:
        raise malformed(f"No answer is given: give one for any of {spelt_out([*questions.questions])}.")
    return labels


def allowed_labels(name: str, questions: QuestionSet) -> list[Label]:
    match questions.questions.get(name):
        case YesNo():
            return [True, False]
        case Choice(criteria=options):
            return [*options]
        case Score():
            return [*questions.scales[name].values()]
    known = spelt_out([*questions.questions])
    raise malformed(f"{quoted(name)} is not a yesNo, choice or score question here. The questions are: {known}.")


def flattened(value: dict[str, Any], questions: QuestionSet, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, item in value.items():
        name = prefix + key
        if isinstance(item, dict) and any(known.startswith(f"{name}.") for known in questions.questions):
            yield from flattened(item, questions, f"{name}.")
        else:
            yield name, item


def label_text(label: object) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def spelt_out(labels: list[Label]) -> str:
    return ", ".join(label_text(label)[:60] for label in labels[:20]) + (", …" if len(labels) > 20 else "")
