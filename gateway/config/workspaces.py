"""From a workspace's entry to the workspace."""

import math
from collections.abc import Mapping
from typing import TypeVar

from gateway.config.file_format import Limits, WorkspaceEntry, checked_amount
from gateway.config.problems import Place, suggestion
from gateway.domain.schemas import Schema
from gateway.upstream.connection import Connection
from gateway.upstream.wait_limits import WaitLimit
from gateway.workspaces.workspace import Budget, RateLimit, Workspace

T = TypeVar("T")


def load_workspace(
    name: str,
    entry: WorkspaceEntry,
    place: Place,
    connections: Mapping[str, Connection | None],
    schemas: Mapping[str, Schema | None],
    limits: Limits,
) -> Workspace:
    if not entry.connections:
        (place / "connections").problem(f"list at least one: {suggestion('', connections)}")
    rate, budget = entry.rate_limit, entry.budget
    workspace = Workspace(
        name=name,
        connections=_listed(entry.connections, connections, place / "connections"),
        schemas=_listed(entry.schemas, schemas, place / "schemas"),
        allow_questions=entry.allow_questions,
        decide_tool=entry.allow_questions if entry.decide_tool is None else entry.decide_tool,
        timeout=entry.timeout,
        cache_ttl=entry.cache.ttl,
        record_state=entry.record_state,
        rate_limit=RateLimit(1 / rate.requests_per_second, rate.burst or math.ceil(rate.requests_per_second))
        if rate
        else None,
        budget=Budget(checked_amount(budget.usd, place / "budget" / "usd"), budget.per) if budget else None,
        audit_rate=entry.audit.rate if entry.audit else 0.0,
        state_retention_days=entry.state_retention_days,
        wait_limit=WaitLimit(limits.waiting, limits.waiting_bytes),
    )
    if budget:
        for connection in workspace.connections:
            if not connection.prices.prices_default_model():
                fix = f"needs priced connections: give connections.{connection.name} a `price`"
                (place / "budget").problem(fix)
    for schema in workspace.schemas:
        if schema.model and workspace.connections and not workspace.targets(schema.model):
            fix = f"{schema.label} names the model {schema.model}, which no connection here serves: add one"
            (place / "schemas").problem(fix)
    return workspace


def _listed(names: list[str], known: Mapping[str, T | None], place: Place) -> list[T]:
    for name in names:
        if name not in known:
            place.problem(f"{name} is not defined: {suggestion(name, known)}")
    return [item for name in dict.fromkeys(names) if (item := known.get(name)) is not None]
