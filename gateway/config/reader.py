"""Turning YAML into structs. Unlike `msgspec.convert`, this goes on after a mistake and names its key."""

import math
from datetime import date
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import FieldInfo

from gateway.config.problems import Place, suggestion

S = TypeVar("S", bound=Struct)

_BROKEN = object()
_BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PLAIN_WORDS = {"`str`": "text", "`int`": "a whole number", "`float`": "a number", "`bool`": "true or false",
                "`array`": "a list", "`object`": "a mapping", "`decimal`": "a number", "`null`": "nothing"}  # fmt: skip


def read(raw: Any, kind: type[S], place: Place) -> S | None:
    """As much of the struct as is sound: a bad optional value takes its default, a bad item is left out."""
    value = _read(raw, kind, place)
    return value if isinstance(value, kind) else None


def _read(raw: Any, kind: Any, place: Place) -> Any:
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if raw is None and NoneType in members:
        return None
    members = tuple(member for member in members if member is not NoneType)
    if all(isinstance(member, type) and issubclass(member, Struct) for member in members):
        return _read_struct({} if raw is None else raw, members, place)
    origin, arguments = get_origin(members[0]), get_args(members[0])
    if len(members) > 1:
        return _read_value(raw, kind, place)
    if origin is dict and isinstance(raw, dict):
        entries = {key: _read(item, arguments[1], place / str(key)) for key, item in raw.items()}
        return {str(key): item for key, item in entries.items() if item is not _BROKEN}
    if origin is list and isinstance(raw, list):
        items = [_read(item, arguments[0], place / index) for index, item in enumerate(raw)]
        return [item for item in items if item is not _BROKEN]
    if origin is Literal:
        return _read_word(raw, arguments, place)
    return _read_value(raw, members[0], place)


def _read_struct(raw: Any, kinds: tuple[type[Struct], ...], place: Place) -> Any:
    if not isinstance(raw, dict):
        place.problem(f"must be a mapping, with keys such as {', '.join([*_fields(kinds[0])][:3])}")
        return _BROKEN
    given = {_normal(key): (key, item) for key, item in raw.items()}
    if len(given) < len(raw):
        place.problem("has two keys that differ only in how they are written: keep one")
    kind = kinds[0]
    if len(kinds) > 1:
        by_tag = {str(member.__struct_config__.tag): member for member in kinds}
        tag = _read_word(given.pop("type", ("", None))[1], tuple(by_tag), place / "type")
        if tag is _BROKEN:
            return _BROKEN
        kind = by_tag[tag]
    values, sound = {}, True
    for name, field in _fields(kind).items():
        key, item = given.pop(_normal(name), (name, _BROKEN))
        if item is _BROKEN and field.required:
            (place / name).problem("is missing: add it")
        elif item is not _BROKEN and (item is not None or field.required):  # an empty value is the default
            item = values[name] = _read(item, field.type, place / key)
        sound &= not (item is _BROKEN and field.required)
    for key, _ in given.values():
        (place / str(key)).problem(f"is not a known key: {suggestion(str(key), _fields(kind))}")
    return kind(**{name: value for name, value in values.items() if value is not _BROKEN}) if sound else _BROKEN


def _read_word(raw: Any, words: tuple[str, ...], place: Place) -> Any:
    for word in words:
        if _normal(word) == _normal(raw):
            return word
    place.problem(f"must be one of {', '.join(words)}")
    return _BROKEN


def _read_value(raw: Any, kind: Any, place: Place) -> Any:
    if kind is bool and isinstance(raw, str):
        raw = _BOOLEAN_WORDS.get(raw.casefold(), raw)
    try:
        value = msgspec.convert(raw, kind, strict=False)
        msgspec.json.encode(value)
    except (msgspec.ValidationError, TypeError, ValueError, RecursionError) as error:
        words = str(error).replace("Expected", "expected").replace("`$", "`").replace("[...]", "one of its values")
        for jargon, plain in _PLAIN_WORDS.items():
            words = words.replace(jargon, plain)
        if kind is date:
            place.problem("must be a day, written year first, such as 2027-03-01")
            return _BROKEN
        needs_quotes = words.startswith("expected text") and not isinstance(raw, dict | NoneType)
        place.problem(words + (": put text in quotes" if needs_quotes else ""))
        return _BROKEN
    if isinstance(value, float | Decimal) and not (Decimal(value).is_finite() and math.isfinite(value)):
        place.problem("must be a finite number")
        return _BROKEN
    return value


@cache
def _fields(kind: type[Struct]) -> dict[str, FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(kind)}


def _normal(word: Any) -> str:
    """`min_confidence`, `minConfidence` and `Min-Confidence` are all the same key."""
    return str(word).strip().casefold().replace("_", "").replace("-", "")
