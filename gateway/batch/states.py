"""From a row's cells to what is asked about it."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.batch.files.names import meant_names
from gateway.batch.files.sheets import Cell, Row, state_text
from gateway.batch.outcome import RowRequest
from gateway.domain.conversation import Message, router_state
from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.domain.json_text import compact_state, decode
from gateway.pipeline.context import checked_id

STATE = "state"


class _Conversation(Struct):
    messages: list[Message]


_ROUTER_INPUT: Decoder[Any] = Decoder(str | list[Message] | _Conversation)


def find_column(name: str, columns: list[str]) -> int | None:
    matches = meant_names(name, columns)
    places = [index for index, column in enumerate(columns) if column in matches]
    if len(places) > 1:
        raise malformed(f"more than one column could be {quoted(name)}: name each column once.")
    return places[0] if places else None


class RequestColumns(NamedTuple):
    states: list[str]
    subject: str | None = None

    @property
    def names(self) -> list[str]:
        return [*self.states, self.subject] if self.subject else self.states

    def request(self, row: Row, places: dict[str, int | None], *, router: bool) -> RowRequest:
        """Raises with words that follow "Row 7"."""
        if row.problem:
            raise malformed(row.problem)
        cells = {name: None if place is None else row.cells[place] for name, place in places.items()}
        try:
            state = _state_of({name: cells[name] for name in self.states})
            state = as_conversation(state) if state and router else state
            subject = checked_id(state_text(cells[self.subject]), "subject") if self.subject else None
        except GatewayError as error:
            raise malformed(f"cannot be asked about. {error}") from None
        if state is None:
            raise malformed(f"has no state: fill in {' or '.join(f'`{name}`' for name in self.states)}.")
        return RowRequest(state, subject)


def _state_of(cells: dict[str, Cell]) -> bytes | None:
    """One cell is the state, and several make an object. None if all of them are empty."""
    values = {name: cell if isinstance(cell, Raw) else state_text(cell) for name, cell in cells.items()}
    if not any(map(state_text, cells.values())):
        return None
    return compact_state(msgspec.json.encode(values if len(values) > 1 else values.popitem()[1]))


def as_conversation(state: bytes) -> bytes:
    """What a router reads."""
    given = decode(_ROUTER_INPUT, state, "A router's `state` is a user's message or a list of messages")
    return router_state([Message("user", given)] if isinstance(given, str) else getattr(given, "messages", given))
