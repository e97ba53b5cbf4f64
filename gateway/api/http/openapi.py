"""The OpenAPI document, from the routes' own types. Litestar's would drop constraints and discriminators."""

import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec
from litestar.handlers import HTTPRouteHandler
from msgspec import Struct

from gateway.api.http.decision_routes import DecisionRoute
from gateway.api.http.json_schemas import json_schemas, without_null
from gateway.domain.errors import ErrorBody, Reason
from gateway.pipeline.context import MAX_ID_LENGTH

_WORKSPACE_HEADER = {"Decide-Workspace": "For an admin's key: the workspace to act in."}
_DECISION_HEADERS = {
    "Decide-Run-Id": "Groups the decisions of one agent run.",
    "Decide-Subject": "Whom the decision is about, for search, erasure and rollouts.",
    "Decide-Tags": "Up to 16 pairs, such as `ticket=4410, region=eu`.",
    "Decide-Priority": "`low` waits behind every other call.",
    "Decide-Handoff": "`never` asks no person, however unsure the answer is.",
    "Cache-Control": "`no-cache` asks again and stores the answer; `no-store` neither reads nor stores.",
    "traceparent": "The trace that the decision belongs to.",
    **_WORKSPACE_HEADER,
}
_HEADER_BOUNDS: dict[str, dict[str, Any]] = {
    "Decide-Run-Id": {"maxLength": MAX_ID_LENGTH},
    "Decide-Subject": {"maxLength": MAX_ID_LENGTH},
    "Decide-Tags": {"pattern": "^[^=,]+=[^,]*(,[^=,]+=[^,]*)*$"},
    "Decide-Priority": {"enum": ["low", "normal"]},
    "Decide-Handoff": {"enum": ["never"]},
}


class _Operation(Struct, kw_only=True):
    """What the two kinds of route have in common. `body`, `answer` and `error` are types."""

    method: str
    path: str
    summary: str
    body: Any
    answer: Any
    error: Any
    media_type: str
    parameters: list[dict[str, Any]]
    needs_key: bool = True
    needs_body: bool = True
    when_empty: str | None = None  # what a 204 means
    status: int = 200


def openapi_document(routes: Sequence[DecisionRoute], handlers: Sequence[HTTPRouteHandler]) -> dict[str, Any]:
    operations = [*map(_of_route, routes), *(operation for handler in handlers for operation in _of_handler(handler))]
    requests = [operation.body for operation in operations if operation.body]
    replies = [kind for operation in operations for kind in (operation.answer, operation.error)]
    schema_of, components = json_schemas(requests, replies)
    paths: dict[str, Any] = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method] = _described(operation, schema_of)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Decide Gateway", "version": version("decide-gateway")},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _of_route(route: DecisionRoute) -> _Operation:
    return _Operation(
        method="post",
        path=route.path,
        summary=route.summary,
        body=route.body,
        answer=route.answer,
        error=route.error,
        media_type=route.media_type,
        parameters=_headers(_DECISION_HEADERS | route.headers),
    )


def _of_handler(handler: HTTPRouteHandler) -> Iterator[_Operation]:
    """The options `answer` and `error` stand in for its return type and the usual error body."""
    hints = get_type_hints(handler.fn)
    parameters = _query(hints["params"]) if "params" in hints else []
    if "viewer" in hints:
        parameters.append(_parameter("workspace", "query", "For an admin's key: only this workspace."))
    if "caller" in hints:
        parameters += _headers(_WORKSPACE_HEADER)
    (method,) = handler.http_methods
    for path in handler.paths:
        yield _Operation(
            method=method.lower(),
            path=re.sub(r":\w+}", "}", path),
            summary=handler.summary or "",
            body=hints.get("payload"),
            answer=handler.opt.get("answer", hints["return"]),
            error=handler.opt.get("error", ErrorBody),
            media_type=getattr(handler.media_type, "value", handler.media_type) or "application/json",
            parameters=parameters,
            needs_key=bool(handler.guards),
            needs_body=not handler.opt.get("optional_body"),
            when_empty=handler.opt.get("when_empty"),
            status=handler.status_code,
        )


def _described(operation: _Operation, schema_of: dict[Any, Any]) -> dict[str, Any]:
    def content(kind: Any, media_type: str = "application/json") -> dict[str, Any]:
        return {"content": {media_type: {"schema": schema_of[kind]}}}

    in_path = [_parameter(name, "path", "") for name in re.findall(r"{(\w+)}", operation.path)]
    described: dict[str, Any] = {
        "operationId": "_".join([operation.method, *re.findall(r"\w+", operation.path)]),
        "summary": operation.summary,
        "parameters": in_path + operation.parameters,
        "responses": {str(operation.status): {"description": "OK", **content(operation.answer, operation.media_type)}},
    }
    if operation.when_empty:
        described["responses"]["204"] = {"description": operation.when_empty}
    if operation.body:
        described["requestBody"] = {"required": operation.needs_body, **content(operation.body)}
    if operation.needs_key:
        described["security"] = [{"key": []}]
        for status in sorted({reason.status for reason in Reason}):
            reasons = ", ".join(f"{reason.code}: {reason.label}" for reason in Reason if reason.status == status)
            described["responses"][str(status)] = {"description": reasons, **content(operation.error)}
    return described


def _query(params: Any) -> list[dict[str, Any]]:
    struct = msgspec.json.schema(params)["$defs"][params.__name__]
    parameters = []
    for name, schema in struct["properties"].items():
        schema = without_null(schema)  # a query string has no null: such a parameter is left out
        if schema.get("default", ...) is None:
            del schema["default"]
        parameter = _parameter(name, "query", schema.pop("description", ""))
        parameters.append(parameter | {"schema": schema, "required": name in struct["required"]})
    return parameters


def _headers(descriptions: dict[str, str]) -> list[dict[str, Any]]:
    return [_parameter(name, "header", about, **_HEADER_BOUNDS.get(name, {})) for name, about in descriptions.items()]


def _parameter(name: str, where: str, about: str, **bounds: Any) -> dict[str, Any]:
    schema = {"type": "string", **bounds}
    return {"name": name, "in": where, "required": where == "path", "description": about, "schema": schema}
