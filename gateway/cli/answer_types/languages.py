"""Answer shapes written as TypeScript, Python and JSON Schema."""

import json
import keyword
import re
from collections.abc import Iterator
from typing import Any

from gateway.cli.answer_types.shapes import Leaf, Shape, Tree, claim, type_name, type_names

_NOTICE = "Written by `decide-gateway types`. Run it again when a schema changes."
_PYTHON_IMPORTS = "from typing import Literal\n\nimport msgspec"
_PYTHON_RESERVED = frozenset({*keyword.kwlist, "bool", "float", "msgspec"})


def typescript(shapes: list[Shape]) -> str:
    blocks = [f"// {_NOTICE}"]
    for shape in shapes:
        lines = [_ts_comment(_title(shape)), f"export type {shape.name} = {_ts_type(shape.body, '')};"]
        if shape.alias:
            lines.append(f"export type {shape.alias} = {shape.name};")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def python(shapes: list[Shape]) -> str:
    taken = type_names(shapes)
    blocks = [f"# {_NOTICE}\n{_PYTHON_IMPORTS}"]
    for shape in shapes:
        if isinstance(shape.body, Leaf):
            blocks.append(f"# {_title(shape)}\n{shape.name} = {_python_type(shape.body)}")
        else:
            blocks += _python_classes(shape.name, shape.body, taken, f"# {_title(shape)}\n")
        if shape.alias:
            blocks.append(f"{shape.alias} = {shape.name}")
    return "\n\n\n".join(blocks)


def json_schema(shapes: list[Shape]) -> str:
    definitions: dict[str, Any] = {}
    for shape in shapes:
        definitions[shape.name] = _json_type(shape.body) | {"title": shape.label, "description": shape.description}
        if shape.alias:
            definitions[shape.alias] = {"$ref": f"#/$defs/{shape.name}"}
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": _NOTICE, "$defs": definitions}
    return json.dumps(document, indent=2, ensure_ascii=False)


def _title(shape: Shape) -> str:
    return _one_line(f"{shape.label}: {shape.description}" if shape.description else shape.label)


def _one_line(text: str) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def _literal(value: str | float) -> str:
    """JSON's spelling is valid in both languages."""
    return json.dumps(value, ensure_ascii=False)


def _ts_comment(text: str) -> str:
    return f"/** {_one_line(text).replace('*/', '* /')} */"


def _ts_type(node: Leaf | Tree, indent: str) -> str:
    if isinstance(node, Leaf):
        return "boolean" if node.values is None else " | ".join(map(_literal, node.values))
    lines, inner = ["{"], f"{indent}  "
    for name, child in node.items():
        if isinstance(child, Leaf) and child.description:
            lines.append(inner + _ts_comment(child.description))
        key = name if name.isascii() and name.isidentifier() else _literal(name)
        lines.append(f"{inner}{key}: {_ts_type(child, inner)};")
    return "\n".join([*lines, indent + "}"])


def _python_type(leaf: Leaf) -> str:
    if leaf.values is None:
        return "bool"
    if any(isinstance(value, float) for value in leaf.values):  # a Literal cannot hold one
        return "float"
    return f"Literal[{', '.join(map(_literal, leaf.values))}]"


def _python_classes(name: str, tree: Tree, taken: set[str], comment: str = "") -> Iterator[str]:
    """The class, after those of its nested answers."""
    lines, attributes = [f"{comment}class {name}(msgspec.Struct, kw_only=True):"], set(_PYTHON_RESERVED | taken)
    for wire_name, child in tree.items():
        if isinstance(child, Leaf):
            kind, remark = _python_type(child), f"  # {_one_line(child.description)}" if child.description else ""
        else:
            kind, remark = claim(name + type_name(wire_name), taken), ""
            yield from _python_classes(kind, child, taken)
        word = re.sub(r"\W", "_", wire_name, flags=re.ASCII)
        attribute = claim(word if word[:1].isalpha() else f"answer_{word}", attributes)
        renaming = "" if attribute == wire_name else f" = msgspec.field(name={_literal(wire_name)})"
        lines.append(f"    {attribute}: {kind}{renaming}{remark}")
    yield "\n".join(lines)


def _json_type(node: Leaf | Tree) -> dict[str, Any]:
    if not isinstance(node, Leaf):
        properties = {name: _json_type(child) for name, child in node.items()}
        return {"type": "object", "properties": properties, "required": list(node), "additionalProperties": False}
    if node.values is None:
        return {"type": "boolean", "description": node.description}
    kind = "string" if isinstance(node.values[0], str) else "number"
    return {"type": kind, "enum": node.values, "description": node.description}
