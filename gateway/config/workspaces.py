"""From a workspace's entry to the workspace and its keys."""

import math
import re
from collections.abc import Mapping
from typing import TypeVar

from gateway.config.file_format import KeyEntry, Limits, WorkspaceEntry, check_name, checked_amount
from gateway.config.problems import Place, suggestion
from gateway.config.secrets import Secrets
from gateway.domain.schemas import Schema
from gateway.upstream.connection import Connection
from gateway.upstream.wait_limits import WaitLimit
from gateway.workspaces.keys import Caller, key_digest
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


def add_keys(
    callers: dict[str, Caller], workspace: Workspace, keys: list[KeyEntry], place: Place, secrets: Secrets
) -> None:
    for index, key in enumerate(keys):
        check_name(key.name, place / index / "name")
        digest = _digest(key, place / index, secrets)
        if digest in callers:
            (place / index).problem(f"is also a key of {callers[digest].workspace.name}: give each its own key")
        elif digest is not None:
            callers[digest] = Caller(workspace, key.name, frozenset(key.scopes))


def _digest(key: KeyEntry, place: Place, secrets: Secrets) -> str | None:
    if sum(map(bool, (key.key_env, key.key_file, key.sha256))) != 1:
        place.problem("needs exactly one of key_env, key_file and sha256")
        return None
    if not key.sha256:
        value = secrets.read("key", key.key_env, key.key_file, place)
        return key_digest(value.encode()) if value else None
    if not re.fullmatch(r"[0-9a-fA-F]{64}", key.sha256):
        (place / "sha256").problem("must be 64 hex digits: `decide-gateway key` prints them")
        return None
    return key.sha256.lower()


def _listed(names: list[str], known: Mapping[str, T | None], place: Place) -> list[T]:
    for name in names:
        if name not in known:
            place.problem(f"{name} is not defined: {suggestion(name, known)}")
    return [item for name in dict.fromkeys(names) if (item := known.get(name)) is not None]
