"""From the gateway's answer to the caller's type, and back for feedback."""

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any, Literal, TypeVar

import msgspec

from decide_client._errors import SchemaMismatch
from decide_client._questions import fields_of
from decide_client._results import AnswerMeta, Decision, MetaTree

T = TypeVar("T")


class Envelope(msgspec.Struct, rename="camel"):
    kind: Literal["hashbrown.decision"]
    version: Literal[1]
    value: dict[str, Any]
    meta: dict[str, AnswerMeta]
    unsure: list[str] = []
    cost_usd: float | None = None
    id: str | None = None
    cache: str | None = None
    model: str | None = None
    warnings: list[dict[str, str]] = []


def to_decision(shape: type[T], envelope: Envelope) -> Decision[T]:
    fields, answered = fields_of(shape), dict(flatten(envelope.value))
    if (ours := {field.id for field in fields}) != answered.keys() or ours != envelope.meta.keys():
        raise SchemaMismatch(f"{shape.__name__} has {sorted(ours)}, but the answer has {sorted(answered)}.")
    for field in fields:
        # Every outcome is held against the type, so that a mismatch shows now and not on a rare answer.
        meta, kind = envelope.meta[field.id], field.question["type"]
        answered_kind = "yesNo" if meta.probability is not None else "choice" if meta.score is None else "score"
        if answered_kind != kind:
            raise SchemaMismatch(f"{field.id} is a {kind} in {shape.__name__}, but a {answered_kind} in the answer.")
        if field.values is not None:
            possible = {*(meta.probabilities or ()), str(answered[field.id])}
            if unknown := possible - {str(value) for value in field.values}:
                raise SchemaMismatch(f"{field.id} can be {sorted(unknown)}, which {shape.__name__} does not allow.")
            member = field.values[answered[field.id]]
            answered[field.id] = member.value if isinstance(member, Enum) else member
    try:
        value = msgspec.convert(nest(answered), shape)
    except msgspec.ValidationError as error:
        raise SchemaMismatch(f"The answer does not fit {shape.__name__}: {error}") from None
    return Decision(
        value=value,
        meta=MetaTree(envelope.meta, dict(_renamed_fields(value))),
        unsure=envelope.unsure,
        cost_usd=envelope.cost_usd,
        id=envelope.id,
        cache=envelope.cache,
        model=envelope.model,
        warnings=envelope.warnings,
    )


def to_value(right: object) -> dict[str, Any]:
    """An instance of a decision's type, or a mapping with some of its answers, as the gateway spells it."""
    flat = dict(flatten(msgspec.to_builtins(_with_defaults(right))))
    for field in () if isinstance(right, Mapping) else fields_of(type(right)):
        spellings = {msgspec.to_builtins(member): name for name, member in (field.values or {}).items()}
        if field.id in flat:
            flat[field.id] = spellings.get(flat[field.id], flat[field.id])
    return nest(flat)


def flatten(value: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, item in value.items():
        if isinstance(item, Mapping):
            yield from flatten(item, f"{prefix}{name}.")
        else:
            yield prefix + name, item


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for name, item in flat.items():
        *parents, leaf = name.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = item
    return tree


def _with_defaults(value: Any) -> Any:
    """A Struct may omit its defaults when encoded, but they are answers too."""
    if not isinstance(value, msgspec.Struct):
        return value
    return {field.encode_name: _with_defaults(getattr(value, field.name)) for field in msgspec.structs.fields(value)}


def _renamed_fields(value: Any) -> Iterator[tuple[str, str]]:
    """So that `meta` answers to a Struct's attribute names where its wire names differ."""
    if isinstance(value, msgspec.Struct):
        for field in msgspec.structs.fields(value):
            yield field.name, field.encode_name
            yield from _renamed_fields(getattr(value, field.name))
