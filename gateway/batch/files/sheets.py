"""Rows under a header, as people really save them: with a title above, and with empty rows among them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import NamedTuple

from msgspec import Raw

from gateway.batch.files.names import meant_names
from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.domain.labels import label_text, spelt_out


class SpreadsheetError(NamedTuple):
    """What a formula that failed leaves in its cell, such as #N/A."""

    text: str


# Raw is a value from a JSON file, other than a string, with its digits as they were written.
Cell = str | bool | int | float | date | time | timedelta | Raw | SpreadsheetError | None

MAX_TITLE_ROWS = 30
_SAMPLE_ROWS = 30


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor shows it
    cells: list[Cell]
    problem: str | None = None  # why it cannot be trusted, in words that follow "row 7"


class Sheet(NamedTuple):
    header: Row
    rows: Iterator[Row]
    separator: str | None = None

    @property
    def columns(self) -> list[str]:
        return [cell_text(cell).strip() for cell in self.header.cells]


class Header(NamedTuple):
    """What tells the header from a title: it has this column, and at least this many."""

    column: str
    min_columns: int = 1

    def find(self, rows: Iterable[Row]) -> Row | None:
        wide_enough = [row for row in islice(rows, MAX_TITLE_ROWS) if len(_filled(row)) >= self.min_columns]
        return min(
            (row for row in wide_enough if meant_names(self.column, _filled(row))), key=header_rank, default=None
        )

    def missing_from(self, rows: Iterable[Row]) -> GatewayError:
        widest = max(map(_filled, islice(rows, MAX_TITLE_ROWS)), key=len, default=[])
        if not widest:
            return malformed("it is empty.")
        if meant_names(self.column, widest):
            return malformed(f"it needs a column for a question beside `{self.column}`.")
        return missing_column(self.column, widest)


def header_rank(row: Row) -> tuple[bool, int]:
    """A title of one word could pass for a header of one column, so a wider row wins, and then the first."""
    return len(_filled(row)) == 1, row.number


def heads_a_table(header: Row, rows: Iterable[Row]) -> bool:
    """Whether most of the rows below it have its columns."""
    below = [row for row in rows if row.number > header.number and _filled(row)]
    fitting = [row for row in below if len(_filled(row)) <= len(_filled(header)) <= len(row.cells)]
    return 2 * len(fitting) > len(below)


def missing_column(name: str, columns: list[str]) -> GatewayError:
    found = spelt_out([quoted(column) for column in columns if column])
    return malformed(f"it needs a `{name}` column, and has only {found or 'empty ones'}.")


def width_of(header: Row) -> int:
    return max(index for index, cell in enumerate(header.cells, 1) if cell_text(cell).strip())


def sheet_under(header: Row, rows: Iterable[Row], separator: str | None = None) -> Sheet:
    """Every row of the sheet is as wide as the header."""
    width = width_of(header)
    headings = header.cells[:width]

    def is_data(row: Row) -> bool:
        return row.number > header.number and bool(_filled(row)) and (width == 1 or row.cells[:width] != headings)

    def body() -> Iterator[Row]:
        data = filter(is_data, rows)
        first = list(islice(data, _SAMPLE_ROWS))
        max_cells = _max_cells(header, first)
        for row in chain(first, data):
            is_split = separator is not None and len(row.cells) > max_cells
            if is_split or any(cell_text(cell).strip() for cell in row.cells[width:]):
                fix = f"put quotes round text that holds {separator!r}" if separator else "give every column a heading"
                rest = (separator or " ").join(map(cell_text, row.cells[width - 1 :]))
                problem = row.problem or f"has more cells than the header: {fix}."
                yield Row(row.number, [*row.cells[: width - 1], rest], problem)
            else:
                yield Row(row.number, padded(row.cells[:width], width), row.problem)

    return Sheet(Row(header.number, headings), body(), separator)


def _max_cells(header: Row, rows: list[Row]) -> int:
    """An extra empty cell shows that a text was split, unless the header or all the rows end in a separator too."""
    in_every_row = min(len(row.cells) for row in rows) if len(rows) > 1 else 0
    return max(len(header.cells), in_every_row)


def padded(cells: Sequence[Cell], width: int) -> list[Cell]:
    return [*cells, *[None] * (width - len(cells))]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, SpreadsheetError):
        return cell.text
    if isinstance(cell, Raw):
        return "" if bytes(cell) == b"null" else bytes(cell).decode()
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()  # a spreadsheet keeps a date as its midnight
    return "" if cell is None else label_text(cell)


def state_text(cell: Cell) -> str:
    """The same text however the file was padded, and whatever its line ends."""
    if isinstance(cell, SpreadsheetError):
        raise malformed(f"A cell holds the spreadsheet's error {cell.text}: mend its formula.")
    return cell_text(cell).strip().replace("\r\n", "\n").replace("\r", "\n")


def _filled(row: Row) -> list[str]:
    return [text for cell in row.cells if (text := cell_text(cell).strip())]
