"""The answers' types and a client that knows them, as one TypeScript file."""

import json
import re
from importlib.resources import files

from gateway.cli.answer_types.languages import typescript
from gateway.cli.answer_types.shapes import Leaf, Shape, shapes_of
from gateway.domain.schemas import Schema

_COMMENT_OR_TEXT = re.compile(r'/\*\*.*?\*/|// .*|"[^"]*"')


def typescript_client(schemas: list[Schema]) -> str:
    client = files(__package__).joinpath("client.ts").read_text(encoding="utf-8")
    # The type of a schema called `route` or `response` must not replace one that the client uses.
    shapes = shapes_of(schemas, reserved=re.findall(r"\b[A-Z]\w+", _COMMENT_OR_TEXT.sub("", client)))
    routers = [shape for shape in shapes if isinstance(shape.body, Leaf)]
    others = [shape for shape in shapes if shape not in routers]
    return "\n\n".join([typescript(shapes), _by_name("Schemas", others), _by_name("Routers", routers), client.rstrip()])


def _by_name(interface: str, shapes: list[Shape]) -> str:
    names = {shape.label.partition("@")[0]: shape.alias for shape in shapes if shape.alias}
    names |= {shape.label: shape.name for shape in shapes}
    lines = [f"  {json.dumps(name)}: {kind};\n" for name, kind in sorted(names.items())]
    return f"export interface {interface} {{\n{''.join(lines)}}}"
