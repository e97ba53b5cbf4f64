"""The words of a schema that may change: each question's instructions, and the descriptions of its answers."""

import io
from typing import Any

from msgspec import Struct
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gateway.domain.errors import malformed
from gateway.domain.schemas import Schema
from providers import Choice, Score, YesNo, as_text
from providers.questions import Content, YesNoCriteria


class QuestionWording(Struct, forbid_unknown_fields=True):
    """`descriptions` is by option, by level, or by `true` and `false`. A text that is missing is empty."""

    instructions: str = ""
    descriptions: dict[str, str] = {}


Wording = dict[str, QuestionWording]  # by question id


def wording_of(schema: Schema) -> Wording:
    wording = {}
    for name, question in schema.questions.questions.items():
        described: dict[str, Content | None] = {}
        if isinstance(question, Choice):
            described = question.criteria
        elif isinstance(question, Score):
            described = dict(zip(schema.questions.scales[name], question.criteria, strict=True))
        elif isinstance(question, YesNo):
            sides = question.criteria or YesNoCriteria()
            described = {"true": sides.true, "false": sides.false}
        descriptions = {answer: as_text(text or "") for answer, text in described.items()}
        wording[name] = QuestionWording(as_text(question.instructions or ""), descriptions)
    return wording


def all_text(wording: Wording) -> str:
    return "\n".join(
        f"{question.instructions}\n" + "\n".join(f"{name} {text}" for name, text in question.descriptions.items())
        for question in wording.values()
    )


def reworded_file(text: str, schema: Schema, draft: Wording) -> str:
    """The schema's file with the draft's texts. Its comments and settings stay, as does what the draft leaves empty."""
    yaml, output = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes = 10_000, True
    try:
        file, current = yaml.load(text), wording_of(schema)
    except YAMLError:
        problem = "YAML reads two of its names as one, as it does 1.1 and 1.10"
        raise malformed(f"{schema.file_name} cannot be reworded, because {problem}: put them in quotes.") from None
    # By position, as YAML may have read a name such as `1` as a number.
    entries = dict(zip(current, [file] if schema.routing else file["questions"].values(), strict=True))
    for name, new in draft.items():
        entry, old = entries[name], current[name]
        if new.instructions not in ("", old.instructions) and not schema.routing:
            entry["instructions"] = new.instructions
        changed = {
            answer: said for answer, said in new.descriptions.items() if said not in ("", old.descriptions[answer])
        }
        if changed:
            key = next((key for key in ("branches", "options", "levels") if key in entry), "criteria")
            entry[key] = _described(entry.get(key), changed, key, [*old.descriptions])
    yaml.dump(file, output)
    return output.getvalue()


def _described(written: Any, changed: dict[str, str], key: str, answers: list[str]) -> Any:
    if not isinstance(written, dict):
        return changed if key == "criteria" else dict.fromkeys(answers) | changed
    if key == "criteria":
        spellings = {str(spelling).lower(): spelling for spelling in written}
    else:
        spellings = dict(zip(answers, sorted(written, key=float) if key == "levels" else written, strict=True))
    texts = {spellings.get(answer, answer): text for answer, text in changed.items()}
    if written.anchor.value:  # type: ignore[attr-defined]  # other questions may share it
        return {**written, **texts}
    written.update(texts)
    return written
