"""Request bodies, refused as soon as they pass their limit, whether sent plain or compressed."""

import sys
import zlib

from litestar.types import Receive

from gateway.domain.errors import GatewayError, Reason, malformed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_WINDOW_LOG = 23  # 8 MiB, as TypeSafe allows


async def read_body(headers: dict[bytes, bytes], receive: Receive, limit: int) -> bytes:
    if int(headers.get(b"content-length", 0)) > limit:
        raise too_large(limit)
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise malformed("The caller left before its body had arrived.")
        chunks.append(message["body"])
        size += len(message["body"])
        if size > limit:
            raise too_large(limit)
        if not message.get("more_body"):
            break
    body, encoding = b"".join(chunks), headers.get(b"content-encoding")
    if encoding is not None:
        body = _decompressed(body, encoding.strip().lower(), limit)
    return body.removeprefix(b"\xef\xbb\xbf")


def too_large(limit: int) -> GatewayError:
    return GatewayError(Reason.TOO_LARGE, f"The body is over the limit of {limit} bytes: send less.")


def _decompressed(body: bytes, encoding: bytes, limit: int) -> bytes:
    if encoding in (b"", b"identity"):
        return body
    if encoding not in (b"gzip", b"x-gzip", b"zstd"):
        raise GatewayError(Reason.UNSUPPORTED, "`Content-Encoding` must be gzip or zstd, and only one of them.")
    reader = (
        zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})
        if encoding == b"zstd"
        else zlib.decompressobj(wbits=31)
    )
    problem = malformed(f"The body is not one whole {encoding.decode()} stream, as its `Content-Encoding` says.")
    try:
        plain = reader.decompress(body, limit + 1)
    except (zlib.error, zstd.ZstdError):
        raise problem from None
    if len(plain) > limit:
        raise too_large(limit)
    if not reader.eof or reader.unused_data:
        raise problem
    return plain
