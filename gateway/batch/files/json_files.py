"""JSON Lines, and JSON arrays."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Raw

from gateway.batch.files.sheets import Cell, Row, cell_text
from gateway.domain.errors import GatewayError, malformed
from gateway.domain.json_text import decode

_MAX_ITEM = 16 * 2**20
_SPACE = re.compile(r"\s*")
_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_TEXT = msgspec.json.Decoder(str)


class JsonItems(NamedTuple):
    """Each line of a file, or each item of its array, with its number and as it was written."""

    unit: Literal["line", "item"]
    items: Iterator[tuple[int, bytes]]

    def rows(self, columns: list[str]) -> Iterator[Row]:
        """The items as rows. Each key is added to `columns` when it is first met."""
        for number, text in self.items:
            try:
                fields = decode(_OBJECT, text, "The row")
                cells = {name: _cell(value) for name, value in fields.items()}
            except GatewayError as error:
                yield Row(number, [], f"cannot be read. {error}")
                continue
            columns += [name for name in cells if name not in columns]
            yield Row(number, [cells.get(name) for name in columns])


def read_json_lines(lines: Iterable[str]) -> JsonItems:
    return JsonItems("line", ((number, line.strip().encode()) for number, line in enumerate(lines, 1) if line.strip()))


def read_json_array(chunks: Iterator[str]) -> JsonItems:
    return JsonItems("item", enumerate(_ArrayReader(chunks).items(), 1))


def write_json(path: Path, columns: list[str], rows: Iterable[list[Cell]], *, as_array: bool) -> None:
    with path.open("wb") as file:
        file.write(b"[\n" if as_array else b"")
        for index, cells in enumerate(rows):
            fields = {name: _json_value(cell) for name, cell in zip(columns, cells, strict=True) if cell is not None}
            file.write((b"" if index == 0 else b",\n" if as_array else b"\n") + msgspec.json.encode(fields))
        file.write(b"\n]\n" if as_array else b"\n")


class _ArrayReader:
    """Finds an array's items without ever holding the whole file."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text, self._position = "", 0
        self._decoder = json.JSONDecoder(parse_int=str, parse_float=str)  # only where an item ends is of interest

    def items(self) -> Iterator[bytes]:
        self._take_mark()
        number, mark = 0, self._take_mark() if self._next_mark() == "]" else ","
        while mark == ",":
            number += 1
            yield self._take_item(number)
            mark = self._take_mark()
        if mark != "]":
            raise malformed(f"item {number} of the JSON array must be followed by a comma or the closing bracket.")
        if self._next_mark():
            raise malformed("there is more after its JSON array: keep one array, or one object on each line.")

    def _take_item(self, number: int) -> bytes:
        if self._next_mark() == "]":
            raise malformed("its JSON array has a comma after the last item: remove it.")
        while True:
            try:
                start, self._position = self._position, self._decoder.raw_decode(self._text, self._position)[1]
                return self._text[start : self._position].encode()
            except (json.JSONDecodeError, RecursionError):
                if len(self._text) > _MAX_ITEM or not self._read_more():
                    raise malformed(f"item {number} of the JSON array is not valid JSON.") from None

    def _next_mark(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._position = space.end() if space else self._position
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _take_mark(self) -> str:
        mark = self._next_mark()
        self._position += 1
        return mark

    def _read_more(self) -> bool:
        chunk = next(self._chunks, "")
        self._text, self._position = self._text[self._position :] + chunk, 0
        return bool(chunk)


def _cell(value: Raw) -> Cell:
    text = bytes(value)
    return decode(_TEXT, text, "The row") if text.startswith(b'"') else Raw(msgspec.json.format(text, indent=-1))


def _json_value(cell: Cell) -> object:
    return cell if isinstance(cell, Raw | bool | int | float) else cell_text(cell)
