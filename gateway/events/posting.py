"""Posting one event to one webhook, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import html
import secrets
import time
from contextlib import aclosing
from datetime import UTC, datetime

import httpx
import msgspec

from gateway.domain.events import Event
from gateway.domain.webhooks import Webhook
from gateway.events.sentences import console_path, sentence

TIMEOUT_SECONDS = 10

_MAX_REPLY_BYTES = 64 * 1024


def new_client() -> httpx.AsyncClient:
    """It reads the trusted certificates, which blocks. With no limit on sockets, no receiver can use up another's."""
    return httpx.AsyncClient(timeout=None, limits=httpx.Limits(max_connections=None, max_keepalive_connections=20))


def probe_event(webhook: Webhook) -> Event:
    return Event(f"evt_test_{secrets.token_hex(8)}", "webhook.test", datetime.now(UTC), webhook.workspace, None, {})


async def post(client: httpx.AsyncClient, webhook: Webhook, event: Event, public_url: str | None) -> str | None:
    """The problem, if there is one. It quotes neither the URL nor the reply, as either may hold a secret."""
    body = msgspec.json.encode(_slack_message(event, public_url) if webhook.format == "slack" else event)
    request = httpx.Request("POST", webhook.url, content=body, headers=_headers(webhook, event.id, body))
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), aclosing(await client.send(request, stream=True)) as response:
            async for _ in response.aiter_raw():  # a socket is used again only once its reply has been read
                if response.num_bytes_downloaded > _MAX_REPLY_BYTES:
                    break
    except TimeoutError:
        return f"It did not answer within {TIMEOUT_SECONDS} s."
    except httpx.ConnectError as error:
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return "Its certificate is not trusted." if is_untrusted else "It could not be reached."
    except (httpx.HTTPError, httpx.InvalidURL, OSError):
        return "The connection broke."
    if response.is_redirect:
        return f"It answered {response.status_code}, and redirects are not followed."
    return None if response.is_success else f"It answered {response.status_code}."


def _headers(webhook: Webhook, event_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    headers = {"content-type": "application/json", "user-agent": "decide-gateway"}
    headers |= {"webhook-id": event_id, "webhook-timestamp": now}
    if webhook.secret:
        signature = hmac.digest(webhook.secret, f"{event_id}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    return headers


def _slack_message(event: Event, public_url: str | None) -> dict[str, str]:
    # Slack reads what is between < and > as a mention or a link.
    text = html.escape(f"{event.workspace}: {sentence(event)}" if event.workspace else sentence(event), quote=False)
    if public_url:
        query = f"?workspace={event.workspace}" if event.workspace else ""
        text += f" <{public_url}/console{console_path(event)}{query}|Open the console>"
    return {"text": text}
