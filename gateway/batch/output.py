"""A batch's output: each row with its answers, and a summary of them all."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from gateway.batch.files import xlsx_files
from gateway.batch.files.formats import write_table
from gateway.batch.files.sheets import Cell
from gateway.batch.outcome import RowOutcome
from gateway.batch.pending_rows import PendingRows
from gateway.domain.errors import malformed, quoted
from gateway.domain.labels import label_text
from gateway.domain.money import to_usd
from gateway.domain.schemas import Schema

_NULL = Raw(b"null")


class Summary(Struct, kw_only=True, rename="camel"):
    """Of every row, whichever run decided it. `costUsd` leaves out the `unpriced` rows, whose cost is unknown."""

    schema: str
    rows: int = 0
    failed: int = 0
    unsure: int = 0  # rows with any unsure answer
    answers: dict[str, Counter[str]]  # by question, and then by option
    warnings: Counter[str]  # rows, by the warning's code
    cost_usd: float = 0.0
    unpriced: int = 0
    first_error: str | None = None


def check_output(path: Path, backlog: PendingRows) -> None:
    """Refuses, before anything is paid for, what could not be written at the end."""
    if path.suffix.lower() == ".xlsx":
        xlsx_files.require_openpyxl()
        if backlog.size > xlsx_files.MAX_ROWS or backlog.longest_cell > xlsx_files.MAX_CELL:
            limits = f"{xlsx_files.MAX_ROWS:,} rows, and {xlsx_files.MAX_CELL:,} characters in a cell"
            raise malformed(f"A workbook holds at most {limits}: write a .csv or .jsonl file instead.")
    elif path.suffix.lower() in (".json", ".jsonl") and len(set(backlog.columns)) < len(backlog.columns):
        repeated = Counter(backlog.columns).most_common(1)[0][0]
        raise malformed(f"Two columns are named {quoted(repeated)}, which JSON cannot hold: name each column once.")


def write_output(path: Path, backlog: PendingRows, schema: Schema, note: Callable[[str], None]) -> Summary:
    questions = [*schema.questions.questions]
    summary = Summary(schema=schema.label, answers={name: Counter() for name in questions}, warnings=Counter())
    is_json = path.suffix.lower() in (".json", ".jsonl")
    decimal_commas = backlog.has_decimal_commas and path.suffix.lower() in (".csv", ".tsv")
    cost = 0

    def rows() -> Iterator[list[Cell]]:
        nonlocal cost
        for cells, outcome in backlog.results():
            cost += outcome.cost or 0
            answers = _answers(schema, outcome)
            _count(summary, outcome, answers)
            added = [cell for name in questions for cell in (answers.get(name), outcome.certainties.get(name))]
            if decimal_commas:
                added = [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in added]
            added += [Raw(msgspec.json.encode(outcome.unsure)) if is_json else ", ".join(outcome.unsure)]
            yield [*cells, *(_NULL if cell is None else cell for cell in (*added, outcome.error, outcome.id))]

    write_table(path, _columns(backlog.columns, questions, note), rows(), backlog.separator)
    summary.cost_usd = to_usd(cost)
    return summary


def _answers(schema: Schema, outcome: RowOutcome) -> dict[str, Cell]:
    """A router's answer is its branch, of which there is none where a person must choose."""
    return {name: outcome.branch if schema.routing else value for name, value in outcome.values.items()}


def _count(summary: Summary, outcome: RowOutcome, answers: dict[str, Cell]) -> None:
    summary.rows += 1
    summary.failed += outcome.error is not None
    summary.unsure += bool(outcome.unsure)
    summary.warnings.update(set(outcome.warnings))
    summary.unpriced += outcome.cost is None
    summary.first_error = summary.first_error or outcome.error
    for name, answer in answers.items():
        if answer is not None:
            summary.answers[name][label_text(answer)] += 1


def _columns(own: list[str], questions: list[str], note: Callable[[str], None]) -> list[str]:
    """The input's columns are never overwritten."""
    columns = [*own]
    added = [column for name in questions for column in (name, f"{name}_confidence")]
    for wanted in (*added, "unsure", "error", "decision_id"):
        name = wanted
        while name.casefold() in map(str.casefold, columns):
            name = f"decided_{name}"
        if name != wanted:
            note(f"There is already a column {quoted(wanted)}, so the new one is named {quoted(name)}.")
        columns.append(name)
    return columns
