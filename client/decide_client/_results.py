"""What the client returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")

HandoffStatus = Literal["open", "answered", "declined", "expired", "cancelled"]


class AnswerMeta(Struct, frozen=True):
    """A bool has `probability`. A choice has `confidence` and `probabilities`, and an int `score` too."""

    probability: float | None = None
    confidence: float | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None


class MetaTree:
    """Mirrors a decision's value: `meta.tone.anger`, or `meta["tone.anger"]`, is an `AnswerMeta`."""

    def __init__(self, by_id: dict[str, AnswerMeta], attribute_ids: dict[str, str] | None = None) -> None:
        self._by_id = by_id
        self._attribute_ids = attribute_ids or {}

    def __getitem__(self, name: str) -> Any:
        if name in self._by_id:
            return self._by_id[name]
        prefix = f"{name}."
        below = {key.removeprefix(prefix): meta for key, meta in self._by_id.items() if key.startswith(prefix)}
        if not below:
            raise KeyError(name)
        return MetaTree(below, self._attribute_ids)

    def __getattr__(self, name: str) -> Any:
        try:
            if not name.startswith("_"):
                return self[name if name in self._by_id else self._attribute_ids.get(name, name)]
        except KeyError:
            pass
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"MetaTree({self._by_id!r})"


class HandoffRef(Struct, frozen=True, rename="camel"):
    """A person was asked. If they were asked the same before, it may have been answered already."""

    id: str
    status: HandoffStatus
    due_at: datetime


@dataclass(frozen=True, kw_only=True)
class Decision(Generic[T]):
    value: T
    meta: MetaTree
    unsure: list[str]  # the ids of the answers below their threshold
    cost_usd: float | None  # None if the price is unknown
    id: str | None
    cache: str | None
    model: str | None
    warnings: list[dict[str, str]]  # each has a `code` and a `message`
    sure: dict[str, Any] = field(default_factory=dict)  # the answers that are not unsure, by id
    escalated: list[str] = field(default_factory=list)  # the ids of the answers that a second model gave
    handoff: HandoffRef | None = None


class BranchOption(Struct, frozen=True):
    number: int
    name: str
    description: Any = None


class Route(Struct, frozen=True, kw_only=True, rename="camel"):
    branch: str | None  # None when `status` is "ask_human"
    status: Literal["picked", "low_confidence", "ask_human", "unavailable"]
    reason: str | None = None
    choice: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    options: list[BranchOption] = []
    id: str | None = None
    cost_usd: float | None = None
    escalated: list[str] = []
    warnings: list[dict[str, str]] = []
    handoff: HandoffRef | None = None

    def resolve(self, reply: object) -> str | None:
        """The branch that a person's reply names, by name or by number; None if it names none."""
        text = " ".join(str(reply).split())
        for matches in (
            [option for option in self.options if option.name == text],
            [option for option in self.options if " ".join(option.name.split()).casefold() == text.casefold()],
            [option for option in self.options if str(option.number) == text.removesuffix(".")],
        ):
            if len(matches) == 1:
                return matches[0].name
        return None


class Step(Struct, frozen=True, kw_only=True, rename="camel"):
    """One decision as the ledger has it."""

    id: str
    time: datetime
    schema: str | None
    value: dict[str, Any] | None
    meta: dict[str, AnswerMeta] | None
    unsure: list[str]
    cost_usd: float | None
    cache: str | None
    model: str | None
    branch: str | None
    status: str | None
    error: dict[str, Any] | None
    feedback: dict[str, Any] | None
    escalated: list[str] = []
    subject: str | None = None
    tags: dict[str, str] = {}


class Trace(Struct, frozen=True, kw_only=True, rename="camel"):
    id: str
    cost_usd: float | None
    steps: list[Step]
