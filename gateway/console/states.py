"""A state laid out for reading: as text, as a conversation, as an object's fields, or else as indented JSON."""

from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct, UnsetType

MAX_SHOWN_CHARACTERS = 100_000

_MAX_PARTS = 200
_OPENING = 120  # characters


class Part(NamedTuple):
    name: str | None
    text: str
    is_json: bool
    is_turn: bool = False  # of a conversation, and `name` is its speaker


class StateView(NamedTuple):
    parts: list[Part]
    is_cut: bool


class _Text(Struct, forbid_unknown_fields=True):
    type: Literal["text", "input_text", "output_text"]
    text: str


def state_view(state: Raw) -> StateView:
    parts = _parts(state) if len(bytes(state)) <= MAX_SHOWN_CHARACTERS else []
    if not 0 < len(parts) <= _MAX_PARTS:
        parts = [_part(None, state)]
    shown = [part._replace(text=part.text[:MAX_SHOWN_CHARACTERS]) for part in parts]
    return StateView(shown, shown != parts)


def state_opening(state: Raw | UnsetType) -> str:
    """For a row of a table."""
    return " · ".join(part.text[:_OPENING] for part in state_view(state).parts)[:_OPENING] if state else ""


def _parts(state: Raw) -> list[Part]:
    with suppress(msgspec.ValidationError):
        fields = msgspec.json.decode(state, type=dict[str, Raw])
        return [part for name, value in fields.items() for part in _turns(value) or [_part(name, value)]]
    return _turns(state)


def _turns(value: Raw) -> list[Part]:
    """Empty unless it is a list of messages. What a message holds beside its content follows that."""
    turns = []
    with suppress(msgspec.ValidationError, KeyError):
        for message in msgspec.json.decode(value, type=list[dict[str, Raw]]):
            speaker = msgspec.json.decode(message.pop("role"), type=str)
            turns.append(_part(speaker, _joined(message.pop("content")))._replace(is_turn=True))
            turns += [_part(name, other) for name, other in message.items()]
        return turns
    return []


def _joined(content: Raw) -> Raw:
    with suppress(msgspec.ValidationError):
        return Raw(msgspec.json.encode("\n".join(part.text for part in msgspec.json.decode(content, type=list[_Text]))))
    return content


def _part(name: str | None, raw: Raw) -> Part:
    value = bytes(raw)
    if value.startswith(b'"'):
        return Part(name, msgspec.json.decode(value, type=str), is_json=False)
    # Indenting deeply nested JSON multiplies its size, so a large value is left as it is.
    text = msgspec.json.format(value) if len(value) <= MAX_SHOWN_CHARACTERS else value
    return Part(name, text.decode(), is_json=True)
