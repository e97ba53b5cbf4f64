"""Labelled cases, from any file that `batch` can read."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from gateway.batch.files.formats import open_table
from gateway.batch.files.json_files import JsonItems
from gateway.batch.files.names import meant_names
from gateway.batch.files.sheets import Header, Row, Sheet, state_text
from gateway.batch.states import STATE, as_conversation
from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.domain.json_text import compact_state, decode
from gateway.domain.labels import Label, allowed_labels, flattened, spelt_out
from gateway.domain.schemas import Schema
from gateway.evals.cases.exported import is_random
from gateway.evals.cases.labels import given_labels, meant_label

T = TypeVar("T")

_MAX_PROBLEMS = 10
_HEADER = Header(STATE, min_columns=2)


class Case(Struct, frozen=True):
    row: int
    state: bytes
    gold: dict[str, Label]
    is_random: bool = True


class CaseLine(Struct):
    """A case as a JSON file has it."""

    state: Raw
    gold: dict[str, Any]
    questions: Raw = Raw()
    recorded: Raw = Raw()
    model: str | None = None
    id: Any = None
    random: bool | None = None


_LINE = Decoder(CaseLine)


def read_cases(path: Path, schema: Schema, note: Callable[[str], None]) -> list[Case]:
    with open_table(path, _HEADER, note) as table:
        if isinstance(table, JsonItems):
            cases = _from_json(table, lambda row, line: _from_line(row, line, schema))
        else:
            columns = _columns(table, [*schema.questions.questions], note)
            cases = _convert_all("row", ((row.number, row) for row in table.rows), _row_reader(columns, schema))
    for name in schema.questions.questions:
        if not any(name in case.gold for case in cases):
            note(f"The question {quoted(name)} has no column or no label in {path.name}, so it is not measured.")
    return cases


def read_json_cases(path: Path, convert: Callable[[int, CaseLine], T]) -> list[T]:
    with open_table(path, Header(STATE), lambda _: None) as table:
        if not isinstance(table, JsonItems):
            raise malformed("it must be JSON Lines or a JSON array.")
        return _from_json(table, convert)


def _from_json(table: JsonItems, convert: Callable[[int, CaseLine], T]) -> list[T]:
    return _convert_all(table.unit, table.items, lambda row, text: convert(row, decode(_LINE, text, "The case")))


def _from_line(row: int, line: CaseLine, schema: Schema) -> Case:
    if bytes(line.state) in (b"null", b'""'):
        raise malformed("There is no state: fill it in, or remove the case.")
    gold = dict(flattened(line.gold, schema.questions))
    for name, scale in schema.questions.scales.items():
        if line.questions and name in gold and list(scale.values()) != list(range(len(scale))):
            problem = f"{quoted(name)} may be an index into the line's own `questions` or one of the schema's levels"
            raise malformed(f"{problem}: remove `questions` and give the level.")
    return replace(_case(row, compact_state(line.state), gold, schema), is_random=is_random(line.id, line.random))


def _columns(sheet: Sheet, questions: list[str], note: Callable[[str], None]) -> dict[str, int]:
    """Where the state and each question's label are."""
    columns: dict[str, int] = {}
    place = f"row {sheet.header.number}"
    for index, heading in enumerate(sheet.columns):
        names = meant_names(heading, [STATE, *questions])
        if len(names) > 1 or (names and names[0] in columns):
            raise malformed(f"{place}: the column {quoted(heading)} is ambiguous: name each column once, exactly.")
        if names:
            columns[names[0]] = index
        elif heading:
            note(f"The column {quoted(heading)} is not a question of this schema, and is ignored.")
    if len(columns) < 2:
        raise malformed(f"{place}: no column is named after a question: use {spelt_out([*questions])}.")
    return columns


def _row_reader(columns: dict[str, int], schema: Schema) -> Callable[[int, Row], Case]:
    def read(number: int, row: Row) -> Case:
        filled = {name: text for name, index in columns.items() if (text := state_text(row.cells[index]))}
        if row.problem or STATE not in filled:
            raise malformed(row.problem or "has no state: fill it in, or remove the row.")
        return _case(number, msgspec.json.encode(filled.pop(STATE)), filled, schema)

    return read


def _case(row: int, state: bytes, written: dict[str, Any], schema: Schema) -> Case:
    default = [schema.routing.default] if schema.routing else []  # a router's default need not be a branch
    gold = {
        name: meant_label(name, label, [*dict.fromkeys([*allowed_labels(name, schema.questions), *default])])
        for name, label in given_labels(written).items()
    }
    return Case(row, as_conversation(state) if schema.routing else state, gold)


def _convert_all(unit: str, rows: Iterator[tuple[int, Any]], convert: Callable[[int, Any], T]) -> list[T]:
    """Several mistakes are reported at once."""
    cases, problems = [], []
    try:
        for number, row in rows:
            try:
                cases.append(convert(number, row))
            except GatewayError as error:
                is_sentence = not error.message[0].islower()
                problems.append(f"{unit} {number}{':' if is_sentence else ''} {error}")
                if len(problems) == _MAX_PROBLEMS:
                    break
    except GatewayError as error:  # the rest cannot be read
        problems.append(error.message)
    if problems or not cases:
        raise malformed("\n".join(problems) or "it holds no cases.")
    return cases
