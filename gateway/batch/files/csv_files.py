"""CSV and TSV, with any common separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path

from gateway.batch.files.sheets import (
    MAX_TITLE_ROWS,
    Cell,
    Header,
    Row,
    Sheet,
    cell_text,
    header_rank,
    heads_a_table,
    sheet_under,
)
from gateway.domain.errors import malformed
from gateway.domain.spreadsheets import as_inert_text

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # in a file of one column, a comma is part of the text
_MAX_CELL = 64 * 2**20
_STRAY_QUOTE = "has a quotation mark out of place: remove it, or double it and put the whole cell in quotes."
_NUMBER = re.compile(r"-\d+([.,]\d+)*")


def read_csv(lines: Iterator[str], header: Header) -> Sheet:
    csv.field_size_limit(_MAX_CELL)
    head = list(islice(lines, 2 * MAX_TITLE_ROWS))
    readings = {separator: list(_rows(head, separator, strict=False)) for separator in _SEPARATORS}
    found = [(row, separator) for separator, rows in readings.items() if (row := header.find(rows))]
    if not found:
        raise header.missing_from(max(readings.values(), key=lambda rows: sum(len(row.cells) for row in rows[:3])))
    header_row, separator = min(found, key=lambda pair: (header_rank(pair[0]), -len(pair[0].cells)))
    alone = header.find(_rows(head, _NO_SEPARATOR, strict=False))
    if alone and alone.number < header_row.number and not heads_a_table(header_row, readings[separator]):
        header_row = alone  # the wider row is only a text that has the column's name between its commas
    if len(header_row.cells) == 1:
        return sheet_under(header_row, _rows(chain(head, lines), _NO_SEPARATOR, strict=True))
    return sheet_under(header_row, _rows(chain(head, lines), separator, strict=True), separator)


def write_csv(path: Path, columns: list[str], rows: Iterable[list[Cell]], separator: str) -> None:
    # Without the byte-order mark, Excel would not read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(as_inert_text, columns))
        for cells in rows:
            writer.writerow(text if _NUMBER.fullmatch(text) else as_inert_text(text) for text in map(cell_text, cells))


def _rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[Row]:
    lines_of_row: list[str] = []

    def remembered(line: str) -> str:
        lines_of_row.append(line)
        return line

    reader = csv.reader(map(remembered, lines), delimiter=separator, skipinitialspace=True, strict=strict)
    for number in count(1):
        lines_of_row.clear()
        try:
            yield Row(number, [*next(reader)])
        except StopIteration:
            return
        except csv.Error:
            if len(lines_of_row) > 1:  # it may have swallowed other rows, so nothing after it can be trusted
                raise malformed(f"row {number} {_STRAY_QUOTE}") from None
            yield Row(number, [*lines_of_row[0].rstrip("\r\n").split(separator)], _STRAY_QUOTE)
