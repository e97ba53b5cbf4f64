"""The three kinds of class that can hold answers: dataclasses, msgspec Structs and Pydantic's.

Pydantic is recognised by its attributes, and imported only for a caller who already uses it.
"""

import dataclasses
import inspect
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import msgspec

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Member:
    """One field of a record."""

    attribute: str
    wire_name: str
    kind: Any
    notes: list[Any]  # whatever may describe or bound it


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or issubclass(kind, msgspec.Struct) or _is_pydantic(kind)
    )


def members_of(record: Any) -> list[Member]:
    if _is_pydantic(record):
        if hasattr(record, "model_rebuild"):
            record.model_rebuild()  # a field may name a model that was defined later
        fields = getattr(record, "model_fields", None) or record.__pydantic_fields__
        return [_member(name, _alias(field) or name, field.annotation, field) for name, field in fields.items()]
    hints = get_type_hints(record, include_extras=True)
    if issubclass(record, msgspec.Struct):
        return [_member(field.name, field.encode_name, hints[field.name]) for field in msgspec.structs.fields(record)]
    return [
        _member(field.name, field.name, hints[field.name], *_dataclass_notes(field))
        for field in dataclasses.fields(record)
    ]


def description_of(record: Any) -> list[str]:
    """A Pydantic model's docstring is its description. Other classes' are not, and dataclasses make theirs up."""
    return [inspect.cleandoc(record.__doc__)] if hasattr(record, "model_fields") and record.__doc__ else []


def build(record: type[T], value: Any) -> T:
    """Raises ValueError or msgspec's ValidationError if the value does not fit."""
    if not _is_pydantic(record):
        built: T = msgspec.convert(value, record, dec_hook=build)
        return built
    from pydantic import TypeAdapter

    # From JSON, since a strict model would not take an Enum's value or a nested dict from Python.
    return TypeAdapter(record).validate_json(msgspec.json.encode(value))


def to_json_value(value: object) -> Any:
    """Dicts, lists and scalars, from records of any kind inside one another."""
    return msgspec.to_builtins(_dump(value) if _is_pydantic(type(value)) else value, str_keys=True, enc_hook=_dump)


def _dump(value: object) -> Any:
    if isinstance(value, str):  # msgspec refuses subclasses of str, such as the `text` of a LangChain message
        return str.__str__(value)
    if not _is_pydantic(type(value)):
        raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")
    from pydantic import TypeAdapter

    return TypeAdapter(type(value)).dump_python(value, mode="json")


def _is_pydantic(kind: type) -> bool:
    return hasattr(kind, "__pydantic_validator__")


def _alias(field: Any) -> str | None:
    aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
    return next((alias for alias in aliases if isinstance(alias, str)), None)


def _dataclass_notes(field: dataclasses.Field[Any]) -> list[Any]:
    pydantic_field = field.default if type(field.default).__name__ == "FieldInfo" else None
    return [field.metadata.get("description"), getattr(field, "doc", None), pydantic_field]


def _member(attribute: str, wire_name: str, hint: Any, *extra_notes: Any) -> Member:
    kind, notes = _unwrapped(hint)
    notes += extra_notes
    # Pydantic's Field keeps the bounds, and the rest of Annotated, in `metadata`.
    notes += [inner for note in notes for inner in getattr(note, "metadata", ())]
    return Member(attribute, wire_name, kind, notes)


def _unwrapped(hint: Any) -> tuple[Any, list[Any]]:
    """The type inside `Annotated` and `type` aliases, and the annotations around it."""
    if type(hint).__name__ == "TypeAliasType":
        return _unwrapped(hint.__value__)
    if get_origin(hint) is not Annotated:
        return hint, []
    inner, *notes = get_args(hint)
    kind, inner_notes = _unwrapped(inner)
    return kind, inner_notes + notes
