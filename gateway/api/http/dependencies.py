"""What an ordinary handler can take, by the name of its argument, which is annotated `Given[its type]`.

`service`  the running gateway
`caller`   after the guard `caller_with`
`viewer`   after the guard `viewer_with`
`params`   the query string, as the struct that the argument is annotated with
`payload`  the JSON body, likewise, after the guard `viewer_with`; with the option `optional_body` it may be absent
"""

from typing import Any, TypeAlias, TypeVar, get_type_hints
from urllib.parse import parse_qs

import msgspec
from litestar import Request
from litestar.di import NamedDependency, Provide
from litestar.params import SkipValidation
from msgspec import inspect
from msgspec.json import Decoder

from gateway.api.http.body import decode_body
from gateway.api.http.exchange import Exchange
from gateway.domain.errors import malformed, quoted

T = TypeVar("T")
Given: TypeAlias = NamedDependency[SkipValidation[T]]


async def _service(request: Request[Any, Any, Any]) -> Any:
    return request.state.exchange.shared.service


async def _caller(request: Request[Any, Any, Any]) -> Any:
    return request.state.caller


async def _viewer(request: Request[Any, Any, Any]) -> Any:
    return request.state.viewer


async def _params(request: Request[Any, Any, Any]) -> Any:
    kind = _annotation(request, "params")
    given = parse_qs(request.scope["query_string"].decode(errors="replace"))
    given.pop("workspace", None)  # the guard has read it
    return read_params(kind, given)


async def _payload(request: Request[Any, Any, Any]) -> Any:
    exchange: Exchange = request.state.exchange
    decoder = Decoder(_annotation(request, "payload"))
    if_empty = b"{}" if request.route_handler.opt.get("optional_body") else b""
    return await exchange.read_body(lambda body: decode_body(decoder, body or if_empty, enclosing=1))


def read_params(kind: Any, given: dict[str, list[str]]) -> Any:
    """A field that is a list can be repeated. With `forbid_unknown_fields`, other names are refused."""
    struct = inspect.type_info(kind)
    assert isinstance(struct, inspect.StructType)
    is_list = {field.encode_name: isinstance(field.type, inspect.CollectionType) for field in struct.fields}
    if struct.forbid_unknown_fields and (unknown := given.keys() - is_list.keys()):
        known = ", ".join(is_list) or "none"
        raise malformed(f"The parameter {quoted(min(unknown))} is not known here: use {known}.")
    for name, values in given.items():
        if is_list.get(name) is False and len(set(values)) > 1:
            raise malformed(f"The parameter `{name}` has several values: give it one.")
    values_by_name = {name: values if is_list.get(name) else values[0] for name, values in given.items()}
    try:
        return msgspec.convert(values_by_name, kind, strict=False)
    except msgspec.ValidationError as error:
        raise malformed(f"A parameter is not valid: {str(error).replace('`$.', '`')[:300]}.") from None


def _annotation(request: Request[Any, Any, Any], argument: str) -> Any:
    return get_type_hints(request.route_handler.fn)[argument]


def dependencies() -> dict[str, Provide]:
    providers = {"service": _service, "caller": _caller, "viewer": _viewer, "params": _params, "payload": _payload}
    return {name: Provide(provider) for name, provider in providers.items()}
