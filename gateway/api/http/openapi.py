"""The OpenAPI document, from the endpoints' own types. Litestar's would drop constraints and discriminators."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from gateway.api.http.exchange import Endpoint
from gateway.domain.errors import ErrorBody, Reason

_DECISION_HEADERS = {
    "Decide-Run-Id": "Groups the decisions of one agent run.",
    "Cache-Control": "no-cache asks again and stores the answer; no-store neither reads nor stores.",
}


def openapi_document(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    types = list({it: None for endpoint in endpoints for it in (endpoint.body, endpoint.answer, endpoint.error) if it})
    types.append(ErrorBody)
    references, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(types, references, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Decide Gateway", "version": version("decide-gateway")},
        "paths": {it.path: {it.method.lower(): _operation(it, schema_of)} for it in endpoints},
        "components": {"schemas": components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(endpoint: Endpoint, schema_of: dict[Any, Any]) -> dict[str, Any]:
    parameters = [_parameter(name, "path", "") for name in re.findall(r"{(\w+)}", endpoint.path)]
    parameters += [_parameter(name, "query", about) for name, about in endpoint.query.items()]
    answer = {endpoint.media_type: {"schema": schema_of.get(endpoint.answer, {})}}
    operation: dict[str, Any] = {
        "operationId": "_".join([endpoint.method.lower(), *re.findall(r"\w+", endpoint.path)]),
        "summary": endpoint.summary,
        "parameters": parameters,
        "responses": {"200": {"description": "OK", "content": answer}},
    }
    if endpoint.body:
        operation["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schema_of[endpoint.body]}},
        }
        if not endpoint.path.endswith("/feedback"):
            parameters += [_parameter(name, "header", about) for name, about in _DECISION_HEADERS.items()]
    if endpoint.needs_key:
        operation["security"] = [{"key": []}]
        error = {"application/json": {"schema": schema_of[endpoint.error or ErrorBody]}}
        for status in sorted({reason.status for reason in Reason}):
            reasons = ", ".join(f"{it.code}: {it.label}" for it in Reason if it.status == status)
            operation["responses"][str(status)] = {"description": reasons, "content": error}
    return operation


def _parameter(name: str, where: str, about: str) -> dict[str, Any]:
    return {"name": name, "in": where, "required": where == "path", "description": about, "schema": {"type": "string"}}
