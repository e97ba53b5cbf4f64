"""Choosing how to read or write a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TextIO

from gateway.batch.files.csv_files import read_csv, write_csv
from gateway.batch.files.json_files import JsonItems, read_json_array, read_json_lines, write_json
from gateway.batch.files.sheets import Cell, Header, Sheet
from gateway.batch.files.xlsx_files import open_xlsx, write_xlsx
from gateway.domain.errors import GatewayError, malformed

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")

_CHUNK = 2**18
_ARRAY = re.compile(r'\s*\[\s*[{\["\]]')  # unlike a title such as "[Export]"
_OBJECT_OVER_LINES = re.compile(r"\s*\{ *[\r\n]")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


@contextmanager
def open_table(path: Path, header: Header, note: Callable[[str], None]) -> Iterator[Sheet | JsonItems]:
    """Every line of a `GatewayError` that is raised while it is open is given the file's name."""
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    try:
        with open_xlsx(path, header, note) if is_workbook else _open_text(path, header, note) as table:
            if isinstance(table, Sheet) and table.header.number > 1:
                note(
                    f"Row {table.header.number} of {path.name} is read as the header, and what is above it is left out."
                )
            yield table
    except OSError as error:
        raise malformed(f"{path} cannot be read: {error.strerror or error}.") from None
    except GatewayError as error:
        raise malformed("\n".join(f"{path}: {line}" for line in error.message.split("\n"))) from None


def write_table(path: Path, columns: list[str], rows: Iterable[list[Cell]], separator: str | None) -> None:
    """In the format of the name's ending. The file appears whole or not at all. `separator` is the input's."""
    unfinished, suffix = path.with_name(f".{path.name}.unfinished"), path.suffix.lower()
    try:
        if suffix == ".xlsx":
            write_xlsx(unfinished, columns, rows)
        elif suffix in (".jsonl", ".json"):
            write_json(unfinished, columns, rows, as_array=suffix == ".json")
        else:
            write_csv(unfinished, columns, rows, "\t" if suffix == ".tsv" else ";" if separator == ";" else ",")
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def _open_text(path: Path, header: Header, note: Callable[[str], None]) -> Iterator[Sheet | JsonItems]:
    # Bytes that are not UTF-8 are let through here, so that `_checked` can name their line.
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        yield _read_text(file, header, path.suffix.lower(), note)


def _read_text(file: TextIO, header: Header, suffix: str, note: Callable[[str], None]) -> Sheet | JsonItems:
    head = file.read(_CHUNK)
    if _ARRAY.match(head):
        return read_json_array(_checked(chain([head], iter(lambda: file.read(_CHUNK), ""))))
    if _OBJECT_OVER_LINES.match(head):
        raise malformed("it has a JSON object that spans lines: give an array of rows, or one row on each line.")
    # Not splitlines(), which also splits at characters that may stand inside a value.
    lines = _checked(chain(re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", head + file.readline()), file))
    if head.lstrip().startswith("{") or suffix in (".jsonl", ".json"):
        return read_json_lines(lines)
    return read_csv(lines, header, note)


def _checked(pieces: Iterable[str]) -> Iterator[str]:
    line = 1
    for piece in pieces:
        if found := _NOT_TEXT.search(piece):
            line += piece.count("\n", 0, found.start())
            cause = "holds a NUL character, so it " if found[0] == "\0" else ""
            raise malformed(f"line {line} {cause}is not UTF-8 text: save the file as UTF-8 CSV, xlsx or JSON Lines.")
        line += piece.count("\n") or piece.endswith("\r")
        yield piece
