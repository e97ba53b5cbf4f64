"""JSON Schemas of the wire types, written so that generated clients are right about what is optional."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import NODEFAULT, inspect


def json_schemas(requests: Sequence[Any], replies: Sequence[Any]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """Each type's schema, and the named schemas that those refer to."""
    kinds = list(dict.fromkeys([*requests, *replies]))
    schemas, named = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    in_requests = _structs(requests)
    for name, struct in _structs(replies).items():
        if name in named and name not in in_requests:
            _describe_as_sent(struct, named[name])
    for schema in (*schemas, *named.values()):
        _clarify(schema)
    return dict(zip(kinds, schemas, strict=True)), named


def _describe_as_sent(struct: inspect.StructType, schema: dict[str, Any]) -> None:
    """msgspec describes what it would accept, which is looser than what it writes."""
    schema["required"] += [
        field.encode_name for field in struct.fields if not field.required and _is_always_sent(struct, field)
    ]
    for field in struct.fields:
        if field.default is None and field.encode_name not in schema["required"]:  # left out instead of null
            schema["properties"][field.encode_name] = without_null(schema["properties"][field.encode_name])


def without_null(schema: dict[str, Any]) -> dict[str, Any]:
    forms = [form for form in schema.pop("anyOf", [{}]) if form.get("type") != "null"]
    return (forms[0] if len(forms) == 1 else {"anyOf": forms}) | schema


def _is_always_sent(struct: inspect.StructType, field: inspect.Field) -> bool:
    if field.default is NODEFAULT and field.default_factory is NODEFAULT:
        return False  # it may be UNSET
    if not struct.cls.__struct_config__.omit_defaults:
        return True
    return field.default is NODEFAULT and field.default_factory not in (list, dict, set)


def _clarify(schema: Any) -> None:
    """Generators read a default as "always present", and an object with no stated values as empty."""
    if not isinstance(schema, dict):
        return
    schema.pop("default", None)
    if schema.get("type") == "object" and "properties" not in schema:
        schema.setdefault("additionalProperties", True)
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for part in (*inner, schema.get("items"), schema.get("additionalProperties")):
        _clarify(part)


def _structs(kinds: Sequence[Any]) -> dict[str, inspect.StructType]:
    found: dict[str, inspect.StructType] = {}
    pending = list(inspect.multi_type_info(kinds))
    while pending:
        kind = pending.pop()
        if isinstance(kind, inspect.StructType):
            if kind.cls.__name__ in found:
                continue
            found[kind.cls.__name__] = kind
        pending += _parts(kind)
    return found


def _parts(kind: inspect.Type) -> Iterator[inspect.Type]:
    yield from (field.type for field in getattr(kind, "fields", ()))
    yield from getattr(kind, "types", ())
    yield from (getattr(kind, name) for name in ("type", "item_type", "value_type") if hasattr(kind, name))
