"""A response as plain ASGI, and the headers that tell of a decision or an error."""

import msgspec
from litestar.types import Send
from msgspec import Struct

from gateway.domain.errors import GatewayError
from gateway.domain.money import usd_text
from gateway.pipeline.decision import Decision

HeaderLines = list[tuple[bytes, bytes]]

LARGE_REPLY_BYTES = 64 * 1024


class Response(Struct):
    body: bytes
    status: int = 200
    headers: HeaderLines = []
    media_type: bytes = b"application/json"

    async def send(self, send: Send) -> None:
        headers = [(b"content-type", self.media_type), (b"content-length", b"%d" % len(self.body)), *self.headers]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send_body(send, self.body)


async def send_body(send: Send, body: bytes) -> None:
    """Returns only when the caller has read most of a large body, so that its bytes are counted until then."""
    is_large = len(body) > LARGE_REPLY_BYTES
    await send({"type": "http.response.body", "body": body, "more_body": is_large})
    if is_large:
        await send({"type": "http.response.body", "body": b"", "more_body": False})


def json_response(content: object) -> Response:
    return Response(msgspec.json.encode(content))


def error_response(error: GatewayError, content: object) -> Response:
    response = Response(msgspec.json.encode(content), error.reason.status)
    if error.retry_after is not None:
        response.headers.append((b"retry-after", b"%d" % error.retry_after))
    if response.status == 401:
        response.headers.append((b"www-authenticate", b"Bearer"))
    if response.status == 408:
        response.headers.append((b"connection", b"close"))
    return response


def decision_headers(decision: Decision) -> HeaderLines:
    bill, verdict = decision.bill, decision.verdict
    headers = [(b"decide-id", decision.id.encode())]
    if bill.cache is not None:
        headers.append((b"decide-cache", bill.cache.encode()))
    if (source := decision.source) is not None:
        headers.append((b"decide-connection", source.connection.encode()))
    if not bill.unpriced and (decision.result is not None or bill.known_cost):
        headers.append((b"decide-cost-usd", usd_text(bill.known_cost).encode()))
    if verdict is not None:
        headers.append((b"decide-unsure", b"%d" % len(verdict.unsure)))
        headers.append((b"decide-escalated", b"%d" % len(verdict.escalated)))
    if decision.handoff is not None:
        headers.append((b"decide-handoff", decision.handoff.id.encode()))
    return headers
