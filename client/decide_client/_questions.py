"""From the caller's type to the gateway's questions."""

import dataclasses
import math
import warnings
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from decide_client._records import description_of, is_record, members_of

_MAX_LEVELS = 10


@dataclasses.dataclass(frozen=True, eq=False)
class Question:
    """Describes a field, inside `Annotated`. A plain string there is short for `Question(string)`.

    `options` describes a Literal's or an Enum's values. `levels` describes an int's values, and so bounds it.
    """

    instructions: str
    options: Mapping[Any, str] | None = None
    levels: Mapping[int, str] | None = None


@dataclasses.dataclass(frozen=True)
class Field:
    """One question of a type."""

    id: str
    question: dict[str, Any]
    # What the gateway may answer, and what the type calls each. None if only a pinned schema can say.
    values: dict[Any, Any] | None

    @property
    def may_be_levels(self) -> bool:
        """A Literal of ints is asked as a choice, but also fits a pinned schema's score."""
        return self.values is not None and all(type(member) is int for member in self.values.values())


def fields_of(shape: type) -> tuple[Field, ...]:
    if not is_record(shape):
        kinds = "a dataclass, a msgspec Struct or a Pydantic model"
        raise TypeError(f"{shape!r} is not {kinds}. To ask a pinned `schema` with no type, pass `dict`.")
    return tuple(_fields(shape, "", [], (shape,)))


def questions_of(shape: type) -> dict[str, Any]:
    fields = fields_of(shape)
    for field in fields:
        if field.values is None:
            raise TypeError(
                f"{field.id} has no fixed set of values: use a Literal, an Enum, or an int with bounds (ge and le) "
                "or Question(levels=…), or else name a pinned `schema`."
            )
    return {field.id: field.question for field in fields}


def _fields(record: Any, prefix: str, outer_descriptions: list[str], enclosing: tuple[type, ...]) -> Iterator[Field]:
    outer_descriptions = outer_descriptions + description_of(record)
    for member in members_of(record):
        name, descriptions = prefix + member.wire_name, _descriptions(member.notes)
        if is_record(member.kind) and member.kind not in enclosing:
            yield from _fields(member.kind, f"{name}.", outer_descriptions + descriptions, (*enclosing, member.kind))
        else:
            lines = outer_descriptions + (descriptions or [name.replace("_", " ").replace(".", ": ")])
            yield _field(name, member.kind, "\n".join(lines), member.notes)


def _descriptions(notes: list[Any]) -> list[str]:
    found = []
    for note in notes:
        texts = [note, *(getattr(note, name, None) for name in ("instructions", "description", "documentation"))]
        found += [text for text in texts if text and isinstance(text, str)]
    return list(dict.fromkeys(found))


def _field(name: str, kind: Any, instructions: str, notes: list[Any]) -> Field:
    about = next((note for note in notes if isinstance(note, Question)), Question(instructions))
    is_choice = get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum))
    if (about.options and not is_choice) or (about.levels and kind is not int):
        message = f"The descriptions of {name} are not sent: `options` is for a Literal or Enum, `levels` for an int."
        warnings.warn(message, stacklevel=2)
    if kind is bool:
        return Field(name, {"type": "yesNo", "instructions": instructions}, {True: True, False: False})
    if kind in (int, float):
        levels = _levels(name, about, notes) if kind is int else {}
        described = {str(level): text for level, text in levels.items()}
        question = {"type": "score", "instructions": instructions, "levels": described}
        return Field(name, question, {level: level for level in levels} or None)
    if kind is str:
        return Field(name, {"type": "choice"}, None)
    if not is_choice:
        raise TypeError(f"{name} cannot be decided: use bool, a Literal, an Enum, a bounded int or a nested type.")
    given = {_option_name(option): text for option, text in (about.options or {}).items()}
    values = {_option_name(member): member for member in get_args(kind) or kind}
    if unknown := given.keys() - values.keys():
        raise TypeError(f"{name} describes {sorted(unknown)}, which its type does not have.")
    options = {option: given.get(option) for option in values}
    return Field(name, {"type": "choice", "instructions": instructions, "options": options}, values)


def _levels(name: str, about: Question, notes: list[Any]) -> dict[int, str]:
    levels = dict(about.levels or _levels_from_bounds(notes))
    if levels and not 2 <= len(levels) <= _MAX_LEVELS:
        raise TypeError(f"{name} must have from 2 to {_MAX_LEVELS} values.")
    return levels


def _levels_from_bounds(notes: list[Any]) -> dict[int, str]:
    def bound(name: str) -> Any:
        """msgspec and Pydantic give their bounds the same names."""
        return next((value for note in notes if (value := getattr(note, name, None)) is not None), None)

    low = bound("ge") if bound("gt") is None else math.floor(bound("gt")) + 1
    high = bound("le") if bound("lt") is None else math.ceil(bound("lt")) - 1
    if low is None or high is None:
        return {}
    step = int(bound("multiple_of") or 1)
    levels = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    return {level: f"{level} of {low} to {high}" for level in levels[: _MAX_LEVELS + 1]}


def _option_name(member: Any) -> str:
    if isinstance(member, Enum):
        return member.value if isinstance(member.value, str) else member.name
    return str(member)
