"""What the labels have shown about each question, and which rollouts are stopped. These shapes are stored."""

from datetime import datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from gateway.domain.changes import ChangeKind

Status = Literal["holds", "broken", "unknown"]
Tuning = Literal["learning", "steady", "recovering"]
MoveCause = Literal["proven", "errors", "evidence_changed"]
StopCause = Literal["failures", "unsure", "error", "manual"]


class Stream(NamedTuple):
    """One model's answers to one question of one schema version."""

    schema: str
    question: str
    model: str  # in the one spelling that `Workspace.model_name` gives
    canary: str | None = None  # the connection that a canary is trying, whose answers are judged apart

    @property
    def name(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def named(cls, name: str) -> "Stream":
        return msgspec.json.decode(name, type=cls)


class Standing(Struct, frozen=True, kw_only=True):
    """Where one stream stands. The fields from `tuning` on are for an automatic threshold."""

    terms: str  # from `Schema.terms`: once the schema's file says something else, this standing is void
    status: Status = "unknown"
    announced: Status = "unknown"  # by the last event
    is_stalled: bool = False
    is_retired: bool = False
    tuning: Tuning | None = None
    threshold: float | None = None  # None while nothing is accepted
    last_threshold: float | None = None  # the latest that was not None
    cause: MoveCause | None = None  # of the latest move
    draws_more: bool = False


class Stop(Struct, frozen=True):
    """`by` is null where the guard stopped the rollout."""

    at: datetime
    by: str | None
    cause: StopCause


class Tally(Struct, frozen=True):
    """One side's decisions in one hour."""

    decisions: int = 0
    failed: int = 0
    unsure: int = 0


class Resumption(Struct, frozen=True):
    """The guard starts afresh from here. Totals are kept by the hour, so it must know what this hour held already."""

    at: datetime
    earlier: dict[str, Tally]  # by variant


class Switch(Struct, frozen=True):
    """The last time that a rollout was stopped or resumed."""

    stop: Stop | None = None
    resumption: Resumption | None = None


STANDING = ChangeKind("standing", Standing)  # by `Stream.name`
SWITCH = ChangeKind("rollout", Switch)  # by `Rollout.candidate_name`
