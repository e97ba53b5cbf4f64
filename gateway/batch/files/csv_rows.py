"""Splitting lines into rows, so that a stray quotation mark never swallows the rows below it in silence."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from gateway.batch.files.sheets import Cell, Row, SpreadsheetError
from gateway.domain.errors import malformed

_MAX_CELL = 64 * 2**20
_STRAY_QUOTE = "has a quotation mark out of place: remove it, or double it and put the whole cell in quotes."
_READ_AS_CELL = "one quoted cell. If they are rows of their own, remove the quotation mark that opens it."
_READ_AS_ROWS = "rows of their own. If they are one quoted cell, save the file as CSV."
_ERROR_VALUE = re.compile(  # as spreadsheets write them in their commonest languages
    r"#(N/[ABD]|NV|\u041d/\u0414)|Err:5\d\d"
    r"|#[¡¿]?(REF|RIF|BEZUG|VALUE|VALEUR|VALORE?|WERT|NAME|NOME?|NOMBRE|DIV/0|NUM|ZAHL|NULL|SPILL|CALC|ERROR)[!?]"
)


def rough_rows(lines: Iterable[str], separator: str) -> list[Row]:
    """Good enough to find the header in."""
    csv.field_size_limit(_MAX_CELL)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [Row(number, [*cells]) for number, cells in enumerate(reader, 1)]


def read_rows(lines: Iterable[str], separator: str, width: int, note: Callable[[str], None]) -> Iterator[Row]:
    source, has_noted = _Lines(lines), False
    for number in count(1):
        source.taken.clear()
        try:
            cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if len(source.taken) > 1:
            lines_read, doubt = len(source.taken), None
            fewest = min(1, width - 1) if separator == "\t" else width - 1  # empty last columns may be left off
            are_rows = [line.count(separator) >= fewest for line in source.taken if line.strip()]
            # Many programs write TSV with no quoting at all, and a tab that does not indent is hardly ever text.
            if separator == "\t" and all(are_rows) and not any(line[0] == "\t" for line in source.taken[1:]):
                source.put_back(source.taken[1:])
                doubt, cells = cells and _READ_AS_ROWS, None
            elif cells is None:  # it may have swallowed other rows, so nothing after it can be trusted
                raise malformed(f"row {number} {_STRAY_QUOTE}")
            elif len(cells) < width or (are_rows[0] and any(are_rows[1:])):
                doubt = _READ_AS_CELL
            if doubt and not has_noted:
                has_noted = True
                note(f"In row {number}, {lines_read} lines are read as {doubt}")
        yield _with_stray_quotes(number, source.taken[0], separator) if cells is None else Row(number, _typed(cells))


class _Lines:
    """Remembers the lines of the row that is being read."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._unread, self._put_back = iter(lines), deque[str]()
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.taken.append(self._put_back.popleft() if self._put_back else next(self._unread))
        return self.taken[-1]

    def put_back(self, lines: list[str]) -> None:
        self._put_back.extendleft(reversed(lines))


def _with_stray_quotes(number: int, line: str, separator: str) -> Row:
    """In a cell such as `"Great" service`, the marks are text. In CSV, an odd one leaves its end in doubt."""
    mark = re.escape(separator)
    found = re.findall(rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}', line.rstrip("\r\n") + separator)
    is_in_doubt = separator != "\t" and any(bare.count('"') % 2 for _, bare in found)
    cells = [bare or quoted.replace('""', '"') for quoted, bare in found]
    return Row(number, _typed(cells), _STRAY_QUOTE if is_in_doubt else None)


def _typed(cells: list[str]) -> list[Cell]:
    return [SpreadsheetError(text) if _ERROR_VALUE.fullmatch(text) else text for text in cells]
