"""From the caller's type to the gateway's questions."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec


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
    id: str
    question: dict[str, Any]
    values: dict[Any, Any] | None  # what the gateway may answer, and what the type calls each; None is any int


def fields_of(shape: type) -> tuple[Field, ...]:
    if not _is_record(shape):
        raise TypeError(f"{shape!r} is not a dataclass or a msgspec Struct.")
    return tuple(_fields(shape, "", (shape,)))


def questions_of(shape: type) -> dict[str, Any]:
    for field in fields_of(shape):
        if field.values is None:
            raise TypeError(f"{field.id} needs bounds: Meta(ge=…, le=…) or Question(levels=…).")
    return {field.id: field.question for field in fields_of(shape)}


def _fields(record: Any, prefix: str, enclosing: tuple[type, ...]) -> Iterator[Field]:
    hints = get_type_hints(record, include_extras=True)
    if issubclass(record, msgspec.Struct):
        names = {field.name: field.encode_name for field in msgspec.structs.fields(record)}
    else:
        names = {field.name: field.name for field in dataclasses.fields(record)}
    for name, wire_name in names.items():
        kind, *notes = get_args(hints[name]) if get_origin(hints[name]) is Annotated else (hints[name],)
        if _is_record(kind) and kind not in enclosing:
            yield from _fields(kind, f"{prefix}{wire_name}.", (*enclosing, kind))
        else:
            yield _field(prefix + wire_name, kind, notes)


def _field(name: str, kind: Any, notes: list[Any]) -> Field:
    about = _description(name, notes)
    question: dict[str, Any] = {"instructions": about.instructions}
    if kind is bool:
        return Field(name, {"type": "yesNo", **question}, {True: True, False: False})
    if kind is int:
        levels = _levels(name, about, notes)
        described = {str(level): text for level, text in levels.items()}
        return Field(name, {"type": "score", **question, "levels": described}, {it: it for it in levels} or None)
    if get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        members = list(get_args(kind) or kind)
        given = {_option_name(option): text for option, text in (about.options or {}).items()}
        values = {_option_name(member): member for member in members}
        if unknown := given.keys() - values.keys():
            raise TypeError(f"{name} describes {sorted(unknown)}, which its type does not have.")
        return Field(name, {"type": "choice", **question, "options": {it: given.get(it) for it in values}}, values)
    raise TypeError(f"{name} cannot be decided: use bool, a Literal, an Enum, a bounded int or a nested type.")


def _description(name: str, notes: list[Any]) -> Question:
    for note in notes:
        if isinstance(note, Question):
            return note
        if text := note if isinstance(note, str) else getattr(note, "description", None):
            return Question(text)
    return Question(name.replace("_", " ").replace(".", ": "))


def _levels(name: str, about: Question, notes: list[Any]) -> dict[int, str]:
    levels = dict(about.levels or {})
    for note in notes:
        if isinstance(note, msgspec.Meta) and not levels:
            low = note.ge if note.gt is None else note.gt + 1
            high = note.le if note.lt is None else note.lt - 1
            if low is not None and high is not None:
                step = int(note.multiple_of or 1)
                steps = range(math.ceil(low / step) * step, int(high) + 1, step)
                levels = {level: f"{level} of {low} to {high}" for level in steps[:11]}
    if levels and not 2 <= len(levels) <= 10:
        raise TypeError(f"{name} must have from 2 to 10 values.")
    return levels


def _option_name(member: Any) -> str:
    if isinstance(member, Enum):
        return member.value if isinstance(member.value, str) else member.name
    return str(member)


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or issubclass(kind, msgspec.Struct))
