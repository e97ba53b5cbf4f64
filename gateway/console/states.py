"""A state laid out for reading: as text, as a conversation, as an object's fields, or else as indented JSON."""

from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct, UnsetType

MAX_SHOWN_CHARACTERS = 100_000

_MAX_PARTS = 200
_OPENING = 120  # characters


class Part(NamedTuple):
    name: str | None
    text: str
    is_json: bool


class StateView(NamedTuple):
    parts: list[Part]
    is_cut: bool


class _Message(Struct, forbid_unknown_fields=True):
    role: str
    content: Raw


def state_view(state: Raw) -> StateView:
    named = _named_parts(state)
    if not 0 < len(named) <= _MAX_PARTS or len(bytes(state)) > MAX_SHOWN_CHARACTERS:
        named = [(None, state)]
    parts = [_part(name, bytes(value)) for name, value in named]
    shown = [part._replace(text=part.text[:MAX_SHOWN_CHARACTERS]) for part in parts]
    return StateView(shown, shown != parts)


def state_opening(state: Raw | UnsetType) -> str:
    """For a row of a table."""
    return " · ".join(part.text[:_OPENING] for part in state_view(state).parts)[:_OPENING] if state else ""


def _named_parts(state: Raw) -> list[tuple[str | None, Raw]]:
    with suppress(msgspec.ValidationError):
        return [(message.role, message.content) for message in msgspec.json.decode(state, type=list[_Message])]
    with suppress(msgspec.ValidationError):
        return [*msgspec.json.decode(state, type=dict[str, Raw]).items()]
    return []


def _part(name: str | None, value: bytes) -> Part:
    if value.startswith(b'"'):
        return Part(name, msgspec.json.decode(value, type=str), is_json=False)
    # Indenting deeply nested JSON multiplies its size, so a large value is left as it is.
    text = msgspec.json.format(value) if len(value) <= MAX_SHOWN_CHARACTERS else value
    return Part(name, text.decode(), is_json=True)
