"""CSV and TSV, with any common separator."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from gateway.batch.files.csv_rows import read_rows, rough_rows
from gateway.batch.files.sheets import (
    MAX_TITLE_ROWS,
    Cell,
    Header,
    Sheet,
    cell_text,
    header_rank,
    heads_a_table,
    sheet_under,
    width_of,
)
from gateway.domain.spreadsheets import as_inert_text

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # in a file of one column, a comma is part of the text
# Such as -5%, -$1,200.50 or -1 200,50 €. After a plain +, a spreadsheet would spoil a phone number.
_NUMBER = re.compile(r"-[$€£¥]?[.,]?\d+([.,' \u00a0\u202f]\d+)*([eE][+-]?\d+)?\s?[%$€£¥]?|\+\d+([.,]\d+)?\s?%")


def read_csv(lines: Iterator[str], header: Header, note: Callable[[str], None]) -> Sheet:
    head = list(islice(lines, 2 * MAX_TITLE_ROWS))
    readings = {separator: rough_rows(head, separator) for separator in _SEPARATORS}
    found = [(row, separator) for separator, rows in readings.items() if (row := header.find(rows))]
    if not found:
        raise header.missing_from(max(readings.values(), key=lambda rows: sum(len(row.cells) for row in rows[:3])))
    header_row, separator = min(found, key=lambda pair: (header_rank(pair[0]), -len(pair[0].cells)))
    alone = header.find(rough_rows(head, _NO_SEPARATOR))
    if alone and alone.number < header_row.number and not heads_a_table(header_row, readings[separator]):
        header_row = alone  # the wider row is only a text that has the column's name between its commas
    if len(header_row.cells) == 1:
        return sheet_under(header_row, read_rows(chain(head, lines), _NO_SEPARATOR, 1, note))
    width = width_of(header_row)
    return sheet_under(header_row, read_rows(chain(head, lines), separator, width, note), separator)


def write_csv(path: Path, columns: list[str], rows: Iterable[list[Cell]], separator: str) -> None:
    # Without the byte-order mark, Excel would not read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(as_inert_text, columns))
        for cells in rows:
            writer.writerow(text if _NUMBER.fullmatch(text) else as_inert_text(text) for text in map(cell_text, cells))
