"""A candidate version, model or connection that is tried beside the one in use."""

from typing import Literal, NamedTuple

from msgspec import Struct

from gateway.domain.schemas import Schema
from gateway.upstream.connection import Connection

Mode = Literal["shadow", "canary"]

_NONE = "-"


class RolloutName(NamedTuple):
    """What the ledger knows of a rollout. It leaves `share` out, so that raising it keeps the evidence."""

    mode: Mode
    baseline: str
    candidate: str
    model: str | None
    connection: str | None

    @classmethod
    def of(cls, identity: str) -> "RolloutName":
        mode, baseline, candidate, *words, last = identity.split(" ")
        model, connection = (None if part == _NONE else part for part in (" ".join(words), last))
        return cls("shadow" if mode == "shadow" else "canary", baseline, candidate, model, connection)

    @property
    def identity(self) -> str:
        return " ".join(part or _NONE for part in self)

    @property
    def schema(self) -> str:
        return self.baseline.partition("@")[0]


class Rollout(Struct, frozen=True, kw_only=True):
    """A candidate that is tried on a share of one schema's traffic."""

    mode: Mode
    share: float
    baseline: Schema
    candidate: Schema  # the baseline itself, if only the model or the connection changes
    model: str | None
    connection: Connection | None
    guard: bool = False

    @property
    def name(self) -> RolloutName:
        connection = self.connection.name if self.connection else None
        return RolloutName(self.mode, self.baseline.label, self.candidate.label, self.model, connection)

    @property
    def identity(self) -> str:
        return self.name.identity

    @property
    def candidate_name(self) -> str:
        """What a stop applies to, so that it outlasts a change of `mode` or `share`."""
        return self.identity.split(" ", 2)[2]

    @property
    def keeps_model(self) -> bool:
        return self.model is None and self.connection is None and self.candidate.model == self.baseline.model
