"""Labelled cases, from JSON Lines or CSV."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.domain.conversation import Message, router_state
from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.domain.json_text import compact_state, decode
from gateway.domain.labels import Label, allowed_labels, flattened
from gateway.domain.schemas import Schema
from gateway.evals.cases.csv import table_rows
from gateway.evals.cases.matching import meant_label

T = TypeVar("T")

_MOST_PROBLEMS = 10


class Case(Struct, frozen=True):
    row: int
    state: bytes
    gold: dict[str, Label]


class CaseLine(Struct):
    state: Raw
    gold: dict[str, Any]
    questions: Raw = Raw()
    recorded: Raw = Raw()
    model: str | None = None


class _Conversation(Struct):
    messages: list[Message]


_LINE = Decoder(CaseLine)
_ROUTER_INPUT: Decoder[Any] = Decoder(str | list[Message] | _Conversation)


def read_cases(path: Path, schema: Schema, note: Callable[[str], None]) -> list[Case]:
    text = _text(path)
    if text.lstrip().startswith(("{", "[")) or path.suffix.lower() == ".jsonl":
        return read_lines(path, lambda row, line: _from_line(row, line, schema), text)
    rows = table_rows(text, [*schema.questions.questions], note)
    return _each(path, "row", rows, lambda row, state, gold: _case(row, msgspec.json.encode(state), gold, schema))


def read_lines(path: Path, convert: Callable[[int, CaseLine], T], text: str | None = None) -> list[T]:
    def one(row: int, line: str) -> T:
        if line.startswith("["):
            raise malformed("This is a JSON array: put each case on a line of its own, with no commas between.")
        return convert(row, decode(_LINE, line.encode(), "The case"))

    return _each(path, "line", _lines(text or _text(path)), one)


def _from_line(row: int, line: CaseLine, schema: Schema) -> Case:
    if bytes(line.state) in (b"null", b'""'):
        raise malformed("There is no state: fill it in, or remove the case.")
    gold = dict(flattened(line.gold, schema.questions))
    for name, scale in schema.questions.scales.items():
        if line.questions and name in gold and list(scale.values()) != list(range(len(scale))):
            problem = f"{quoted(name)} may be an index into the line's own `questions` or one of the schema's levels"
            raise malformed(f"{problem}: remove `questions` and give the level.")
    return _case(row, compact_state(line.state), gold, schema)


def _case(row: int, state: bytes, written: dict[str, Any], schema: Schema) -> Case:
    extra = [schema.routing.default] if schema.routing else []  # a router's default need not be a branch
    gold = {
        name: meant_label(name, label, [*allowed_labels(name, schema.questions), *extra])
        for name, label in written.items()
        if label is not None
    }
    if not gold:
        raise malformed("There is no right answer: give one, or remove the case.")
    if schema.routing:
        given = decode(_ROUTER_INPUT, state, "A router's `state` is a user's message or a list of messages")
        state = router_state([Message("user", given)] if isinstance(given, str) else getattr(given, "messages", given))
    return Case(row, state, gold)


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise malformed(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise malformed(f"{path}: line {line} is not UTF-8 text: save the file as UTF-8 CSV or JSON Lines.") from None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for row, line in enumerate(text.split("\n"), 1):  # not splitlines(), which also splits inside strings
        if stripped := line.strip():
            yield row, stripped


def _each(path: Path, unit: str, rows: Iterator[tuple[Any, ...]], convert: Callable[..., T]) -> list[T]:
    """Each row starts with its number. Several mistakes are reported at once."""
    cases, problems = [], []
    try:
        for row in rows:
            try:
                cases.append(convert(*row))
            except GatewayError as error:
                problems.append(f"{path}: {unit} {row[0]}: {error}")
                if len(problems) == _MOST_PROBLEMS:
                    break
    except GatewayError as error:  # the rest cannot be read
        problems.append(f"{path}: {error}")
    if problems or not cases:
        raise malformed("\n".join(problems) or f"{path} holds no cases.")
    return cases
