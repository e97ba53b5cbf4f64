"""What the pipeline hands to the ledger."""

from typing import Protocol

from msgspec import Struct

from gateway.domain.calls import Bill
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord, Value


class Entry(Struct, frozen=True, kw_only=True):
    """A finished decision: its public record, and what the ledger's columns and totals are made from."""

    record: DecisionRecord
    time_us: int
    questions: QuestionSet | None
    values: dict[str, Value]  # by question id, where the record nests them
    bill: Bill


class Recorder(Protocol):
    async def record(self, entry: Entry) -> None:
        """Keep a decision. A paid one waits briefly for its commit."""
