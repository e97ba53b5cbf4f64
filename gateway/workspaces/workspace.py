"""What a workspace may ask, and through which connections."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, Protocol

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.schemas import Schema
from gateway.domain.standings import Standing, Stop, Stream, Switch
from gateway.upstream.admission.wait_limits import WaitLimit
from gateway.upstream.connection import Connection, Target
from gateway.workspaces.rollouts import Rollout

ADD_A_SCHEMA = "list one under its `schemas` in the config or, with no config, give the gateway --schemas"


class RateLimit(Struct, frozen=True):
    interval: float  # seconds between requests
    burst: float


class Budget(Struct, frozen=True):
    pico_usd: int
    per: Literal["day", "month"]


class Escalation(Struct, frozen=True, kw_only=True):
    """Where unsure questions are asked again."""

    connection: Connection
    timeout: float
    min_confidence: float | None  # None: each question's own threshold
    schemas: frozenset[str] | None  # names or labels; None: every request

    def covers(self, schema: Schema | None) -> bool:
        if self.schemas is None:
            return True
        return schema is not None and (schema.name in self.schemas or schema.label in self.schemas)

    @property
    def target(self) -> tuple[str, str]:
        return self.connection.name, self.connection.provider.model


class HandoffRules(Struct, frozen=True, kw_only=True):
    """Which decisions go to a person."""

    schemas: frozenset[str] | None  # names or labels; None: every pinned schema
    within: float
    on_failure: bool
    max_open: int

    def covers(self, schema: Schema) -> bool:
        return self.schemas is None or schema.name in self.schemas or schema.label in self.schemas


class Redactor(Protocol):
    async def redact(self, state_json: bytes) -> bytes: ...


@dataclass(kw_only=True, eq=False)
class Workspace:
    name: str
    connections: list[Connection]
    schemas: list[Schema]
    allow_questions: bool
    decide_tool: bool
    timeout: float
    cache_ttl: float
    record_state: bool
    rate_limit: RateLimit | None
    budget: Budget | None
    wait_limit: WaitLimit
    escalation: Escalation | None = None
    hedge_share: float = 0.0
    handoff: HandoffRules | None = None
    audit_rate: float = 0.0
    audit_max_rate: float = 0.0
    rollouts: dict[str, Rollout] = field(default_factory=dict)  # by the schema's name
    redactor: Redactor | None = None
    state_retention_days: int | None = None
    standings: dict[Stream, Standing] = field(default_factory=dict)
    switches: dict[str, Switch] = field(default_factory=dict)  # by `Rollout.candidate_name`

    has_broken_target: bool = field(init=False)
    default_targets: list[Target] = field(init=False)
    latest_schemas: dict[str, Schema] = field(init=False)
    schemas_by_shape: dict[bytes, list[Schema]] = field(init=False)
    model_name: Callable[[str], str] = field(init=False)  # one spelling of a model, whichever host has answered

    def __post_init__(self) -> None:
        self.model_name = lru_cache(maxsize=64)(self._model_name)
        self.has_broken_target = any(standing.status == "broken" for standing in self.standings.values())
        self.default_targets = [Target(connection, connection.provider.model) for connection in self.connections]
        oldest_first = sorted(self.schemas, key=lambda schema: schema.version)
        self.latest_schemas = {schema.name: schema for schema in oldest_first}
        self._schemas_by_reference = self.latest_schemas | {schema.label: schema for schema in self.schemas}
        self.schemas_by_shape = {}
        for schema in self.schemas:
            if schema.routing is None:
                self.schemas_by_shape.setdefault(schema.questions.shape, []).append(schema)

    @property
    def all_connections(self) -> list[Connection]:
        """Those that it lists, and those of its escalation and its rollouts."""
        others = [user.connection for user in (self.escalation, *self.rollouts.values()) if user and user.connection]
        return list(dict.fromkeys([*self.connections, *others]))

    @property
    def served_schemas(self) -> list[Schema]:
        """Those that it lists, and its canaries' candidates."""
        tried = [rollout.candidate for rollout in self.rollouts.values() if rollout.mode == "canary"]
        return [*{schema.label: schema for schema in (*self.schemas, *tried)}.values()]

    @property
    def longest_decision(self) -> float:
        """In seconds: the first call, an escalation and a shadow."""
        return (
            self.timeout + (self.escalation.timeout if self.escalation else 0) + (self.timeout if self.rollouts else 0)
        )

    def stop_of(self, rollout: Rollout) -> Stop | None:
        switch = self.switches.get(rollout.candidate_name)
        return switch.stop if switch else None

    def _model_name(self, model: str) -> str:
        spellings = (connection.provider.canonical(model) for connection in self.all_connections)
        return next((spelling for spelling in spellings if spelling != model), model)

    def schema(self, reference: str) -> Schema:
        """`name` or `name@N`."""
        schema = self._schemas_by_reference.get(reference)
        if schema is None:
            known = ", ".join(schema.label for schema in self.schemas[:20])
            has = f"has: {known}" if known else f"has none: {ADD_A_SCHEMA}"
            raise GatewayError(Reason.NOT_FOUND, f"No schema {quoted(reference)} here. This workspace {has}.")
        return schema

    def question_schema(self, reference: str) -> Schema:
        schema = self.schema(reference)
        if schema.routing is not None:
            raise malformed(f"{schema.label} is a router: post messages to /v1/route/{schema.name}.")
        return schema

    def router(self, reference: str) -> Schema:
        schema = self.schema(reference)
        if schema.routing is None:
            raise malformed(f"{schema.label} is not a router: post a state to /v1/decide/{schema.name}.")
        return schema

    def targets(self, model: str | None, only: Connection | None = None) -> list[Target]:
        """The connections that serve a named model, or each with its own when none is named."""
        if model is None:
            return [Target(only, only.provider.model)] if only else self.default_targets
        spellings = {
            connection: connection.provider.model_for(model) for connection in ([only] if only else self.connections)
        }
        return [Target(connection, spelling) for connection, spelling in spellings.items() if spelling is not None]
