"""What the pipeline hands to the ledger."""

import asyncio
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
    counted_model: str = ""  # what totals are kept under, in place of the record's `model`
    is_late_bill: bool = False  # only the cost of a call that ended after its `parent` did, and so not a decision
    rollout: str | None = None  # the identity of the rollout that it took part in
    parent_values: dict[str, Value] | None = None  # for a shadow, what the baseline's first model answered


class Recorder(Protocol):
    def add(self, entry: Entry) -> None:
        """Take a decision. Call `save` before anything is awaited."""

    def save(self) -> asyncio.Event | None:
        """Put the paid decisions that were added where they would survive a kill.

        If that cannot be done at once, the event is set when it has been, which takes a moment at most.
        """
