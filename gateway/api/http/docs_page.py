"""The API docs: the OpenAPI document, and the same as a page that loads nothing from elsewhere."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from litestar import MediaType, get
from litestar.handlers import HTTPRouteHandler

from gateway.api.http.decision_routes import DecisionRoute
from gateway.api.http.openapi import openapi_document

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #1c2430 }
section { border-top: 1px solid #d9dee5; padding: .2rem 0 .6rem } h3 { font-family: monospace; margin: .6rem 0 .2rem }
p { margin: .3rem 0 } td { padding: .1rem 1.2rem .1rem 0; vertical-align: top } a { color: #1d5fc2 }
small { color: #5c6878 } :target { background: #f3f7fd }
"""
_BOUNDS = {"minimum": "≥", "maximum": "≤"}


def docs_handlers(routes: Sequence[DecisionRoute], handlers: Sequence[HTTPRouteHandler]) -> list[HTTPRouteHandler]:
    document = cache(lambda: openapi_document(routes, handlers))

    @get("/openapi.json")
    async def as_json() -> dict[str, Any]:
        return document()

    @get(["/docs", "/"], media_type=MediaType.HTML)
    async def as_page() -> str:
        return _page(document())

    return [as_json, as_page]


def _page(document: dict[str, Any]) -> str:
    routes = [
        _route(method, path, operation)
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]
    types = [_type(name, schema) for name, schema in document["components"]["schemas"].items()]
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Decide Gateway API</title><style>{_STYLE}</style>'
        "<h1>Decide Gateway API</h1><p>Send <code>Authorization: Bearer &lt;workspace key&gt;</code>. "
        f'This page is made from <a href="openapi.json">openapi.json</a>.</p>'
        f"<h2>Routes</h2>{''.join(routes)}<h2>Types</h2>{''.join(types)}</html>"
    )


def _route(method: str, path: str, operation: dict[str, Any]) -> str:
    responses = operation["responses"]
    bodies = {
        "Body": operation.get("requestBody"),
        "Answer": next(iter(responses.values())),
        "Errors": responses.get("400"),
    }
    rows = [
        (label, _link(content["schema"]) if content["schema"] else escape(media_type))
        for label, body in bodies.items()
        if body
        for media_type, content in body["content"].items()
    ]
    rows += [
        (f"<code>{parameter['name']}</code> <small>{parameter['in']}</small>", _prose(parameter["description"]))
        for parameter in operation["parameters"]
        if parameter["in"] != "path"
    ]
    summary = _prose(operation["summary"])
    return f"<section><h3>{method.upper()} {escape(path)}</h3><p>{summary}</p>{_table(rows)}</section>"


def _type(name: str, schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    rows = [
        (f"<code>{escape(field)}</code>{'' if field in required else ' <small>optional</small>'}", _link(kind))
        for field, kind in schema.get("properties", {}).items()
    ]
    about = _prose(schema.get("description", ""))
    return f'<section id="{escape(name)}"><h3>{escape(name)}</h3><p>{about}</p>{_table(rows)}</section>'


def _link(schema: Any) -> str:
    """A schema in a few words, with links to the named types in it."""
    if not isinstance(schema, dict) or not schema.keys() & {"$ref", "anyOf", "enum", "type"}:
        return "any JSON"
    if "$ref" in schema:
        name = escape(schema["$ref"].rpartition("/")[2])
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " | ".join(map(_link, schema["anyOf"]))
    if "enum" in schema:
        return " | ".join(f"<code>{escape(str(value))}</code>" for value in schema["enum"])
    if schema["type"] == "array":
        return f"[{_link(schema.get('items'))}]"
    if schema["type"] == "object":
        return f"{{name: {_link(schema.get('additionalProperties'))}}}"
    return " ".join(
        [schema["type"], *(f"{sign} {schema[bound]}" for bound, sign in _BOUNDS.items() if bound in schema)]
    )


def _table(rows: list[tuple[str, str]]) -> str:
    return f"<table>{''.join(f'<tr><td>{left}</td><td>{right}</td></tr>' for left, right in rows)}</table>"


def _prose(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
