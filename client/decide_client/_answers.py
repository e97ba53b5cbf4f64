"""From the gateway's answer to the caller's type, and back for feedback."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar, cast, get_origin

import msgspec

from decide_client._errors import SchemaMismatch
from decide_client._questions import Field, fields_of
from decide_client._records import build, is_record, members_of, to_json_value
from decide_client._results import AnswerMeta, Decision, HandoffRef, MetaTree

T = TypeVar("T")


class Envelope(msgspec.Struct, rename="camel"):
    kind: Literal["hashbrown.decision"]
    version: Literal[1]
    value: dict[str, Any]
    meta: dict[str, AnswerMeta]
    unsure: list[str] = []
    escalated: list[str] = []
    cost_usd: float | None = None
    id: str | None = None
    cache: str | None = None
    model: str | None = None
    warnings: list[dict[str, str]] = []
    handoff: HandoffRef | None = None


def is_untyped(shape: type) -> bool:
    return (get_origin(shape) or shape) is dict


def to_decision(shape: type[T], envelope: Envelope) -> Decision[T]:
    answered = dict(flatten(envelope.value))
    if is_untyped(shape):
        value, wire_names = cast(T, envelope.value), {}
    else:
        answered = _typed_answers(shape, answered, envelope.meta)
        value, wire_names = _build(shape, answered), dict(_wire_names(shape))
    return Decision(
        value=value,
        meta=MetaTree(envelope.meta, wire_names),
        unsure=envelope.unsure,
        sure={name: answer for name, answer in answered.items() if name not in envelope.unsure},
        escalated=envelope.escalated,
        cost_usd=envelope.cost_usd,
        id=envelope.id,
        cache=envelope.cache,
        model=envelope.model,
        warnings=envelope.warnings,
        handoff=envelope.handoff,
    )


def to_typed_value(shape: type[T], value: dict[str, Any]) -> T:
    """For a person's answer, which comes with no `meta`."""
    if is_untyped(shape):
        return cast(T, value)
    answered = dict(flatten(value))
    meta = {name: meta_of(answer, 1.0) for name, answer in answered.items()}
    return _build(shape, _typed_answers(shape, answered, meta))


def meta_of(answer: Any, certainty: float) -> AnswerMeta:
    if isinstance(answer, bool):
        return AnswerMeta(probability=certainty if answer else min(1 - certainty, 0.49))
    score = None if isinstance(answer, str) else answer
    return AnswerMeta(confidence=certainty, score=score, probabilities={str(answer): 1.0})


def to_value(right: object, *, as_levels: bool = False) -> dict[str, Any]:
    """An instance of a decision's type, or a mapping with some of its answers, as the gateway spells it.

    A Literal of ints is spelt as a choice's option, or with `as_levels` as a score's level.
    """
    flat = dict(flatten(to_json_value(_by_wire_name(right))))
    for field in () if isinstance(right, Mapping) else fields_of(type(right)):
        spellings = {msgspec.to_builtins(member): name for name, member in (field.values or {}).items()}
        if field.id in flat and not (as_levels and field.may_be_levels):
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


def _typed_answers(shape: type, answered: dict[str, Any], meta: dict[str, AnswerMeta]) -> dict[str, Any]:
    fields = fields_of(shape)
    if (expected := {field.id for field in fields}) != answered.keys() or expected != meta.keys():
        raise SchemaMismatch(f"{shape.__name__} has {sorted(expected)}, but the answer has {sorted(answered)}.")
    return {field.id: _typed_answer(shape, field, answered[field.id], meta[field.id]) for field in fields}


def _typed_answer(shape: type, field: Field, answer: Any, meta: AnswerMeta) -> Any:
    kind = field.question["type"]
    answered_kind = "yesNo" if meta.probability is not None else "choice" if meta.score is None else "score"
    if answered_kind != kind and not (answered_kind == "score" and field.may_be_levels):
        raise SchemaMismatch(f"{field.id} is a {kind} in {shape.__name__}, but a {answered_kind} in the answer.")
    if field.values is None:
        return answer
    # Every possible answer is checked, so that a mismatch shows now and not on a rare answer.
    members = {str(name): member for name, member in field.values.items()}
    possible = {*(meta.probabilities or ()), str(answer)}
    if answered_kind == "score":  # a schema may write the level 1 as 1.0
        possible = {str(float(level)).removesuffix(".0") for level in possible}
    if unknown := possible - members.keys():
        raise SchemaMismatch(f"{field.id} can be {sorted(unknown)}, which {shape.__name__} does not allow.")
    return members[str(answer)]


def _build(shape: type[T], answers: dict[str, Any]) -> T:
    try:
        return build(shape, nest(msgspec.to_builtins(answers)))
    except (msgspec.ValidationError, ValueError) as error:
        raise SchemaMismatch(f"The answer does not fit {shape.__name__}: {error}") from None


def _by_wire_name(value: Any) -> Any:
    """Read field by field, as a record's own encoding may leave out defaults, which are answers too."""
    if not is_record(type(value)):
        return value
    return {member.wire_name: _by_wire_name(getattr(value, member.attribute)) for member in members_of(type(value))}


def _wire_names(record: type) -> Iterator[tuple[str, str]]:
    """So that `meta` takes a record's attribute names where its names on the wire differ."""
    for member in members_of(record):
        yield member.attribute, member.wire_name
        if is_record(member.kind):
            yield from _wire_names(member.kind)
