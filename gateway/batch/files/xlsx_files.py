"""Excel workbooks. openpyxl is in the extra `xlsx`."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from msgspec import Raw

from gateway.batch.files.sheets import Cell, Header, Row, Sheet, SpreadsheetError, cell_text, sheet_under
from gateway.domain.errors import malformed, quoted

MAX_ROWS = 1_048_575  # under the header
MAX_CELL = 32_767

_DAMAGED = "it is not an xlsx workbook, or is damaged or has a password: save it again as xlsx or CSV."
# A workbook spells what XML cannot hold as _x001B_, so text that looks like that is escaped too.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_PLAIN_NUMBER = re.compile(r"-?[\d.]{1,15}")  # Excel keeps 15 digits


def require_openpyxl() -> None:
    if find_spec("openpyxl") is None:
        raise malformed('xlsx files need the `xlsx` extra: run pip install "openpyxl>=3.1"')


@contextmanager
def open_xlsx(path: Path, header: Header, note: Callable[[str], None]) -> Iterator[Sheet]:
    """The first visible sheet that has the header."""
    require_openpyxl()
    from openpyxl import load_workbook

    with path.open("rb") as file:
        if _is_strict(file):
            raise malformed('it is saved as Strict Open XML: save it as an ordinary "Excel Workbook", or as CSV.')
        with _refusing_damage():
            workbook = load_workbook(file, read_only=True, data_only=True)
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        found = [(sheet, row) for sheet in visible if (row := header.find(_rows(sheet)))]
        if not found:
            raise header.missing_from(chain.from_iterable(map(_rows, visible)))
        sheet, header_row = found[0]
        for other, _ in found[1:]:
            note(f"Only the sheet {quoted(sheet.title)} is read, and not {quoted(other.title)}.")
        yield sheet_under(header_row, _rows(sheet))


def write_xlsx(path: Path, columns: list[str], rows: Iterable[list[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Decisions")
    sheet.freeze_panes = "A2"

    def written(cell: Cell) -> Any:
        if not isinstance(cell, str | Raw | SpreadsheetError):
            return cell
        text = cell_text(cell)
        if isinstance(cell, Raw) and _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        made = WriteOnlyCell(sheet, _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
        made.data_type = "s"  # or text that opens with = would become a formula
        return made if text else None

    try:
        sheet.append([written(column) for column in columns])
        for cells in rows:
            sheet.append([written(cell) for cell in cells])
    except BaseException:
        with suppress(OSError):
            sheet.close()  # or on a full disk, collecting it would print a traceback
        raise
    workbook.save(path)


def _is_strict(file: BinaryIO) -> bool:
    """In such a workbook, openpyxl would find no sheet."""
    with _refusing_damage(), ZipFile(file) as archive, archive.open("_rels/.rels") as relations:
        return b"purl.oclc.org/ooxml" in relations.read(2**16)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a size that leaves rows out
    with _refusing_damage():
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield Row(number, [_value(cell) for cell in cells])


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Exception:  # openpyxl has no error of its own for a damaged file, and raises many kinds
        raise malformed(_DAMAGED) from None


def _value(cell: Any) -> Cell:
    from openpyxl.utils.escape import unescape

    value: Cell = cell.value
    if isinstance(value, str) and cell.data_type == "e":
        return SpreadsheetError(value)
    if isinstance(value, str):
        # Some programs escape an emoji as two UTF-16 halves, which are joined here.
        return str(unescape(value)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"  # a code that is shown with leading zeros
    return value
