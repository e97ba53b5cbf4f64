"""Cases in CSV, as people really save it: any common separator, a title above the header, empty rows."""

import csv
from collections.abc import Callable, Iterator
from io import StringIO
from itertools import islice

from gateway.domain.errors import malformed, quoted
from gateway.evals.cases.matching import meant_names

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 30
_STATE = "state"


def table_rows(
    text: str, questions: list[str], note: Callable[[str], None]
) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each case's row number (as a spreadsheet shows it), its state, and its labels as written."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator, header_row = _find_header(text)
    rows = _rows(text, separator, strict=True)
    header = next(cells for row, cells in rows if row == header_row)
    columns = _columns(header, header_row, questions, note)
    last_named = max(index for index, heading in enumerate(header) if heading)
    for row, cells in rows:
        if not any(cells) or cells == header:
            continue
        if any(cells[last_named + 1 :]):
            raise malformed(
                f"row {row} has more cells than the header: put quotes round text that holds {separator!r}."
            )
        filled = {name: cells[index] for name, index in columns.items() if index < len(cells) and cells[index]}
        if _STATE not in filled:
            raise malformed(f"row {row} has no state: fill it in, or remove the row.")
        yield row, filled.pop(_STATE), filled


def _find_header(text: str) -> tuple[str, int]:
    found = [
        (row, separator)
        for separator in _SEPARATORS
        for row, cells in islice(_rows(text, separator, strict=False), _MOST_TITLE_ROWS)
        if sum(map(bool, cells)) > 1 and _STATE in map(str.casefold, cells)
    ]
    if not found:
        raise malformed("no header row was found: it needs a `state` column and a column for each question.")
    row, separator = min(found)
    return separator, row


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    row = 0
    try:
        for row, cells in enumerate(
            csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict), 1
        ):
            yield row, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise malformed(
            f"row {row + 1} has a quotation mark out of place ({error}): double it, or remove it."
        ) from None


def _columns(header: list[str], row: int, questions: list[str], note: Callable[[str], None]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(header):
        names = meant_names(heading, [_STATE, *questions])
        if len(names) > 1 or (names and names[0] in columns):
            raise malformed(f"row {row}: the column {quoted(heading)} is ambiguous: name each column once, exactly.")
        if names:
            columns[names[0]] = index
        elif heading:
            note(f"The column {quoted(heading)} is not a question of this schema, and is ignored.")
    if len(columns) < 2:
        raise malformed(f"row {row}: no column is named after a question: use {', '.join(questions[:20])}.")
    return columns
