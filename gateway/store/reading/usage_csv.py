"""Usage as CSV, for the command and the console."""

import csv
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

from gateway.domain.spreadsheets import as_inert_text
from gateway.store.reading.usage import read_grouping


def write_usage_csv(file: TextIO, by: Sequence[str], workspace: str | None, items: Iterable[dict[str, Any]]) -> None:
    """`by` is as the reader gave it. A column that is only implied comes last, so that the others keep their places."""
    asked, grouping = read_grouping(by, workspace=""), read_grouping(by, workspace)
    columns = [*asked, "decisions", "costUsd", "savedUsd", "unpriced", *grouping[len(asked) :]]
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_cell(item[column]) for column in columns] for item in items)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    return as_inert_text(value) if isinstance(value, str) else value
