"""Receiving one request's body, and the limits on its size, its time and the JSON in it."""

import asyncio
import sys
import zlib
from collections.abc import Callable
from typing import TypeVar

from litestar.types import Receive
from msgspec.json import Decoder

from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.json_text import check_nesting, decode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

STALL_SECONDS = 10
UPLOAD_SECONDS = 60
# Parsing costs time and memory by the value, not by the byte. No model reads more tokens than this.
MAX_VALUES = 262_144

_SLICE_BYTES = 128 * 1024
_ZSTD_WINDOW_LOG = 23  # 8 MiB, as TypeSafe allows
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'",:[{'))


async def receive_body(receive: Receive, limit: int, on_size: Callable[[int], None], start: bytes = b"") -> bytes:
    """`on_size` is told how many bytes have arrived so far, and may refuse them. `start` has arrived already."""
    chunks, size, loop = [start], len(start), asyncio.get_running_loop()
    started = loop.time()
    try:
        async with asyncio.timeout_at(started + STALL_SECONDS) as timeout:
            while (message := await receive())["type"] == "http.request":
                chunks.append(message["body"])
                size += len(message["body"])
                if size > limit:
                    raise too_large(limit)
                on_size(size)
                if not message.get("more_body"):
                    return b"".join(chunks)
                timeout.reschedule(min(loop.time() + STALL_SECONDS, started + UPLOAD_SECONDS))
    except TimeoutError:
        advice = f"send it within {UPLOAD_SECONDS} s, with no pause of {STALL_SECONDS} s"
        raise GatewayError(Reason.SLOW_BODY, f"The body did not arrive in time: {advice}.") from None
    raise malformed("The caller left before its body had arrived.")


def decompressed(body: bytes, encoding: bytes, limit: int) -> bytes | None:
    """None if it would be longer than `limit`."""
    if encoding not in (b"gzip", b"x-gzip", b"zstd"):
        raise GatewayError(Reason.UNSUPPORTED, "`Content-Encoding` must be gzip or zstd, and only one of them.")
    reader = (
        zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})
        if encoding == b"zstd"
        else zlib.decompressobj(wbits=31)
    )
    problem = f"The body is not one whole {encoding.decode()} stream, as its `Content-Encoding` says."
    try:
        plain = reader.decompress(body, limit + 1)
    except (zlib.error, zstd.ZstdError):
        raise malformed(problem) from None
    if len(plain) > limit:
        return None
    if not reader.eof or reader.unused_data:
        raise malformed(problem)
    return plain


def decode_body(decoder: Decoder[T], text: bytes, what: str = "The body", *, enclosing: int | None = None) -> T:
    """With `enclosing`, nesting is checked too: that many levels of the body lie around the caller's own JSON."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    if len(text) > MAX_VALUES and _has_too_many_values(text):
        raise GatewayError(Reason.TOO_LARGE, f"The body has over {MAX_VALUES} JSON keys and values: send less.")
    if enclosing is not None:
        check_nesting(text, what, enclosing)
    return decode(decoder, text, what)


def estimate_values(text: bytes) -> int:
    """About as many as the text has, or more, found without parsing it."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def too_large(limit: int) -> GatewayError:
    return GatewayError(Reason.TOO_LARGE, f"The body is over the limit of {limit} bytes: send less.")


def _has_too_many_values(text: bytes) -> bool:
    """Counts the punctuation outside strings, a slice at a time so that the event loop can run in between."""
    values, in_string, open_escape = 0, False, b""
    for start in range(0, len(text), _SLICE_BYTES):
        piece = (open_escape + text[start : start + _SLICE_BYTES]).replace(b"\\\\", b"")
        open_escape = b"\\" if piece.endswith(b"\\") else b""
        between_quotes = piece.replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).split(b'"')
        values += sum(map(len, between_quotes[in_string::2]))
        in_string ^= len(between_quotes) % 2 == 0
        if values > MAX_VALUES:
            return True
    return False
