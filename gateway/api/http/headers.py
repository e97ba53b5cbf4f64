"""What a request's headers say."""

from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from gateway.domain.errors import malformed, quoted
from gateway.domain.records import Purpose
from gateway.pipeline.ask import CacheUse
from gateway.pipeline.context import Context, checked_context

Headers = dict[bytes, bytes]

_CONTEXT_HEADERS = frozenset(
    {b"decide-run-id", b"decide-subject", b"decide-tags", b"decide-priority", b"decide-handoff", b"traceparent"}
)
_NOT_LISTS = frozenset({b"decide-run-id", b"decide-subject", b"decide-workspace"})
_CONFLICT = b"\n"  # joins their values, as no value can hold it
_NO_CONTEXT = Context()
_PURPOSE_BY_PRIORITY: dict[bytes, Purpose] = {b"": "live", b"normal": "live", b"low": "batch"}


def combined(lines: Iterable[tuple[bytes, bytes]]) -> Headers:
    """A header that is sent twice means the same as one with both values, as HTTP says."""
    headers: Headers = {}
    for name, value in dict.fromkeys(lines):
        if name in headers:
            value = headers[name] + (_CONFLICT if name in _NOT_LISTS else b", ") + value
        headers[name] = value
    return headers


def bearer_key(headers: Headers) -> bytes | None:
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else None


def declared_length(headers: Headers) -> int | None:
    length = headers.get(b"content-length")
    return None if length is None else int(length.partition(b",")[0])  # the server has checked that repeats agree


def cache_use(headers: Headers) -> CacheUse:
    directives = headers.get(b"cache-control")
    if directives is None:
        return "use"
    directives = directives.lower()
    return "skip" if b"no-store" in directives else "refresh" if b"no-cache" in directives else "use"


def context(headers: Headers) -> Context:
    if _CONTEXT_HEADERS.isdisjoint(headers):
        return _NO_CONTEXT
    purpose = _PURPOSE_BY_PRIORITY.get(headers.get(b"decide-priority", b"").lower())
    if purpose is None:
        raise malformed("The header `Decide-Priority` must be low or normal.")
    return checked_context(
        run=text(headers, b"decide-run-id"),
        subject=text(headers, b"decide-subject"),
        tags=_tags(headers.get(b"decide-tags", b"")),
        purpose=purpose,
        traceparent=text(headers, b"traceparent"),
        tracestate=text(headers, b"tracestate"),
        handoff=text(headers, b"decide-handoff"),
    )


def text(headers: Headers, name: bytes) -> str | None:
    value = headers.get(name)
    if value and _CONFLICT in value:
        raise malformed(f"The header `{name.decode().title()}` has two values: give it one.")
    return _decoded(value) if value else None


def _tags(header: bytes) -> dict[str, str]:
    tags: dict[str, str] = {}
    for pair in filter(bytes.strip, header.split(b",")):
        if b"=" not in pair:
            raise malformed("The header `Decide-Tags` must be like `ticket=4410, region=eu`, with %2C for a comma.")
        name, value = (_decoded(unquote_to_bytes(part.strip())) for part in pair.split(b"=", 1))
        if tags.setdefault(name, value) != value:
            raise malformed(f"The header `Decide-Tags` gives {quoted(name)} two values: give it one.")
    return tags


def _decoded(value: bytes) -> str:
    return value.decode(errors="surrogateescape")  # bytes that are not UTF-8 become unprintable, and so are refused
