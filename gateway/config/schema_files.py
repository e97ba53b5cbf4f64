"""Schema files: `<name>.v<N>.yaml`, each a pinned set of questions or a router."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gateway.config.cut_texts import warn_of_cut_texts
from gateway.config.file_format import NAME
from gateway.config.files import UNREADABLE, Files
from gateway.config.problems import Findings, Place, suggestion
from gateway.config.reader import read
from gateway.domain import question_format
from gateway.domain.errors import GatewayError
from gateway.domain.labels import allowed_labels
from gateway.domain.question_format import Options, Threshold, read_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.schemas import (
    BRANCH,
    DEFAULT_THRESHOLD,
    ROUTER_THRESHOLD,
    OnLowConfidence,
    Routing,
    Schema,
    router_questions,
)
from providers import Choice

ErrorRate = Annotated[float, Meta(gt=0, lt=1)]
MinConfidence = Threshold | Literal["auto"]

_FILE_NAME = re.compile(rf"({NAME})\.v([1-9]\d{{0,8}})\.(?i:ya?ml)")


class _YesNo(question_format.YesNoQuestion, tag="yesNo"):
    min_confidence: MinConfidence | None = None
    max_error: ErrorRate | None = None


class _Choice(question_format.ChoiceQuestion, tag="choice"):
    min_confidence: MinConfidence | None = None
    max_error: ErrorRate | None = None
    always_unsure: tuple[str, ...] = ()


class _Score(question_format.ScoreQuestion, tag="score"):
    min_confidence: MinConfidence | None = None
    max_error: ErrorRate | None = None


class _SchemaFile(Struct):
    description: str | None = None
    model: str | None = None
    min_confidence: MinConfidence | None = None
    max_error: ErrorRate | None = None
    questions: dict[str, _YesNo | _Choice | _Score] | None = None
    branches: Options | None = None
    always_unsure: tuple[str, ...] = ()
    default: str | None = None
    on_low_confidence: OnLowConfidence | None = None


def load_schemas(folder: Path, files: Files, findings: Findings, max_questions: int) -> dict[str, Schema | None]:
    """By label. A file with mistakes is None, so that a workspace listing it is not blamed as well."""
    schemas: dict[str, Schema | None] = {}
    for path in files.list_folder(folder):
        place = Place(findings, str(path))
        match = _FILE_NAME.fullmatch(path.name)
        if match is None:
            if path.suffix.lower() in (".yaml", ".yml"):
                place.problem("name the file like next-step.v1.yaml, in lower case")
            elif re.search(r"\.v\d+\.json$", path.name, re.IGNORECASE):
                place.warning("is not read: rename it to end in .yaml, which can hold JSON")
            continue
        label = f"{match[1]}@{match[2]}"
        if label in schemas:
            place.problem(f"another file is also {label}: remove one")
        schemas[label] = schema = _load(path, match[1], int(match[2]), files, place)
        if schema is not None and len(schema.questions.questions) > max_questions:
            (place / "questions").problem(f"are more than {max_questions}: split them or raise limits.questions")
    return schemas


def _load(path: Path, name: str, version: int, files: Files, place: Place) -> Schema | None:
    earlier_problems = len(place.findings.problems)
    raw = files.read_yaml(path, place)
    file = None if raw is UNREADABLE else read(raw, _SchemaFile, place)
    if file is None:
        return None
    sound = len(place.findings.problems) == earlier_problems
    if file.branches is not None and file.questions is None:
        questions, routing = _router(file, file.branches, place)
        thresholds = {BRANCH: _first_set(file.min_confidence, ROUTER_THRESHOLD)}
    elif file.questions and file.branches is None:
        questions, routing = _questions(file, file.questions, place), None
        default = _first_set(file.min_confidence, DEFAULT_THRESHOLD)
        thresholds = {key: _first_set(question.min_confidence, default) for key, question in file.questions.items()}
    else:
        if sound:
            place.problem("needs either `questions` or, for a router, `branches`")
        return None
    if questions is None:
        return None
    max_errors, always_unsure = _max_errors(file, questions), _always_unsure(file, questions, place)
    automatic = [name for name, threshold in thresholds.items() if threshold == "auto"]
    if untargeted := [name for name in automatic if name not in max_errors]:
        place.problem(f"`min_confidence: auto` needs a target: give {', '.join(untargeted)} a `max_error`")
    if len(place.findings.problems) > earlier_problems:
        return None
    _warn_of_split_descriptions(questions, files.yaml_text[path], place)
    warn_of_cut_texts(files.yaml_text[path], place)
    return Schema(
        name=name,
        version=version,
        label=f"{name}@{version}",
        description=file.description,
        questions=questions,
        thresholds={name: 1.0 if threshold == "auto" else threshold for name, threshold in thresholds.items()},
        max_errors=max_errors,
        automatic=frozenset(automatic),
        always_unsure=always_unsure,
        model=file.model,
        routing=routing,
        file_name=path.name,
        file_text=files.yaml_text[path],
    )


def _questions(file: _SchemaFile, written: dict[str, _YesNo | _Choice | _Score], place: Place) -> QuestionSet | None:
    if file.default is not None or file.on_low_confidence is not None:
        place.problem("`default` and `on_low_confidence` are for routers: remove them")
    # One by one first, so that each question's mistake is reported.
    alone = [_checked({key: question}, place / "questions" / key) for key, question in written.items()]
    return _checked(written, place / "questions") if all(alone) else None


def _checked(written: dict[str, _YesNo | _Choice | _Score], place: Place) -> QuestionSet | None:
    try:
        return read_questions(written)
    except GatewayError as error:
        place.problem(error.message)
        return None


def _router(file: _SchemaFile, branches: Options, place: Place) -> tuple[QuestionSet | None, Routing]:
    if not file.default:
        (place / "default").problem("is missing: name the branch to take when the model is unsure or away")
    elif file.default not in branches and (close := get_close_matches(file.default.casefold(), branches, 1, 0.8)):
        (place / "default").warning(f"{file.default} is not one of the branches: did you mean {close[0]}?")
    if "other" not in (branch.casefold() for branch in branches):
        (place / "branches").warning("there is no `other` branch, so an off-topic message will pick one of these")
    routing = Routing(file.default or "", file.on_low_confidence or "default")
    try:
        return router_questions(branches), routing
    except GatewayError as error:
        (place / "branches").problem(error.message)
        return None, routing


def _warn_of_split_descriptions(questions: QuestionSet, text: str, place: Place) -> None:
    """In `{billing: Charges, refunds}`, YAML reads `refunds` as another option, with no description."""
    for question in questions.questions.values():
        if isinstance(question, Choice) and any(question.criteria.values()):
            for option in (option for option, description in question.criteria.items() if description is None):
                if re.search(rf"\{{[^{{}}]*,\s*{re.escape(option)}\s*[,}}]", text):
                    fix = "if it belongs to the description before it, put that in quotes"
                    place.warning(f"{option!r} is read as an option of its own: {fix}")


def _max_errors(file: _SchemaFile, questions: QuestionSet) -> dict[str, float]:
    own = {name: question.max_error for name, question in (file.questions or {}).items()}
    return {name: target for name in questions.questions if (target := own.get(name) or file.max_error)}


def _always_unsure(file: _SchemaFile, questions: QuestionSet, place: Place) -> dict[str, frozenset[str]]:
    listed = {BRANCH: (file.always_unsure, place)}
    if file.questions:
        if file.always_unsure:
            (place / "always_unsure").problem("is for a router here: move it into a choice question")
        choices = {name: question for name, question in file.questions.items() if isinstance(question, _Choice)}
        listed = {name: (choice.always_unsure, place / "questions" / name) for name, choice in choices.items()}
    for name, (options, at) in listed.items():
        known = [str(option) for option in allowed_labels(name, questions)]
        for option in (option for option in options if option not in known):
            (at / "always_unsure").problem(f"{option} is not one of the options: {suggestion(option, known)}")
    return {name: frozenset(options) for name, (options, _) in listed.items() if options}


def _first_set(threshold: MinConfidence | None, default: MinConfidence) -> MinConfidence:
    return default if threshold is None else threshold
