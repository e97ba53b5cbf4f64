"""What a schema's answer can hold, apart from any language."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gateway.domain.schemas import BRANCH, Schema
from providers import Choice, Score, as_text

_RESERVED_TYPE_NAMES = frozenset({"Literal", "True", "False", "None"})


@dataclass(frozen=True)
class Leaf:
    values: list[str] | list[int | float] | None  # None is a boolean
    description: str


Tree = dict[str, "Leaf | Tree"]


@dataclass(frozen=True)
class Shape:
    name: str  # such as NextStepV2
    alias: str | None  # NextStep, for the highest version, which is the one that a bare name asks
    label: str
    description: str
    body: Leaf | Tree  # a router's answer is its branch alone


def shapes_of(schemas: list[Schema], reserved: Iterable[str] = ()) -> list[Shape]:
    schemas = sorted(schemas, key=lambda schema: (schema.name, schema.version))
    highest = {schema.name: schema.version for schema in schemas}
    taken = {*_RESERVED_TYPE_NAMES, *reserved}
    shapes = []
    for schema in schemas:
        stem = type_name(schema.name)
        name = claim(f"{stem}V{schema.version}", taken)
        alias = claim(stem, taken) if schema.version == highest[schema.name] else None
        shapes.append(Shape(name, alias, schema.label, schema.description or "", _body(schema)))
    return shapes


def type_names(shapes: Iterable[Shape]) -> set[str]:
    return {name for shape in shapes for name in (shape.name, shape.alias) if name} | _RESERVED_TYPE_NAMES


def type_name(text: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() else f"Answer{name}"


def claim(name: str, taken: set[str]) -> str:
    """The name, with underscores after it if it is in use."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _body(schema: Schema) -> Leaf | Tree:
    if schema.routing:
        question = schema.questions.questions[BRANCH]
        assert isinstance(question, Choice)
        return Leaf(list(dict.fromkeys([*question.criteria, schema.routing.default])), "")
    tree: Tree = {}
    for name, (*parents, last) in schema.questions.paths.items():
        node = tree
        for parent in parents:
            child = node.setdefault(parent, {})
            assert isinstance(child, dict)  # ids that collide are refused when the schema is read
            node = child
        node[last] = _leaf(schema, name)
    return tree


def _leaf(schema: Schema, name: str) -> Leaf:
    question = schema.questions.questions[name]
    description = as_text(question.instructions or "")
    if isinstance(question, Score):
        return Leaf(list(schema.questions.scales[name].values()), description)
    return Leaf(list(question.criteria) if isinstance(question, Choice) else None, description)
