"""The webhooks at the top of the file, and in each workspace."""

import base64
import time
from contextlib import suppress
from typing import get_args

import httpx

from gateway.config.file_format import ConfigFile, WebhookEntry
from gateway.config.problems import Place, suggestion
from gateway.config.secrets import Secrets
from gateway.domain.events import GATEWAY_EVENTS, EventType, event_types
from gateway.domain.webhooks import Webhook

_SECRET_BYTES = 24  # the least that Standard Webhooks allows
_MAKE_A_SECRET = "make one with `echo whsec_$(openssl rand -base64 32)`"


def load_webhooks(file: ConfigFile, place: Place, secrets: Secrets) -> dict[str, Webhook]:
    """By their ids."""
    lists: list[tuple[str | None, list[WebhookEntry], Place]] = [(None, file.webhooks, place)]
    lists += [(name, entry.webhooks, place / "workspaces" / name) for name, entry in file.workspaces.items()]
    webhooks: dict[str, Webhook] = {}
    for workspace, entries, owner in lists:
        for index, entry in enumerate(entries):
            at = owner / "webhooks" / index
            webhook = _load(entry, workspace, at, secrets)
            if webhook.name and webhook.id in webhooks:
                at.problem("has the same URL as one above it: list all their events in one")
            if entry.format == "slack" and not file.public_url:
                at.warning("its messages have no link to the console: set `public_url`")
            webhooks[webhook.id] = webhook
    return webhooks


def _load(entry: WebhookEntry, workspace: str | None, place: Place, secrets: Secrets) -> Webhook:
    name = entry.url_env or entry.url_file or ""
    if not name:
        place.problem("needs `url_env` or `url_file`")
    if entry.format == "standard" and not (entry.secret_env or entry.secret_file):
        place.problem(f"needs `secret_env` or `secret_file`, unless it has `format: slack`: {_MAKE_A_SECRET}")
    url = secrets.read("url", entry.url_env, entry.url_file, place)
    if url and not _is_http(url):
        place.problem("its URL must be one such as https://example.com/hook")
    secret = secrets.read("secret", entry.secret_env, entry.secret_file, place)
    return Webhook(
        name=name,
        workspace=workspace,
        url=url or "",
        secret=_decoded(secret, place) if secret and url else None,  # without a URL, the secret is a placeholder
        format=entry.format,
        types=_types(entry.events, workspace, place / "events"),
        loaded_us=time.time_ns() // 1000,
    )


def _is_http(url: str) -> bool:
    with suppress(httpx.InvalidURL, UnicodeError):
        parts = httpx.URL(url)
        return parts.scheme in ("http", "https") and bool(parts.host) and 0 < (parts.port or 80) < 2**16
    return False


def _decoded(secret: str, place: Place) -> bytes:
    key, text = b"", secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        key = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    if not (key and secret.startswith("whsec_")):
        place.problem(f"its secret must be whsec_ and then base64: {_MAKE_A_SECRET}")
    elif len(key) < _SECRET_BYTES:
        place.warning(f"its secret is short enough to guess: {_MAKE_A_SECRET}")
    return key


def _types(patterns: list[str], workspace: str | None, place: Place) -> tuple[str, ...]:
    if not patterns:
        place.problem("list at least one, or leave `events` out for all")
    for pattern in patterns:
        if not (types := event_types(pattern)):
            place.problem(f"no event is called {pattern}: {suggestion(pattern, get_args(EventType))}")
        elif workspace and GATEWAY_EVENTS.issuperset(types):
            place.problem(f"{pattern} belongs to no workspace: list it under the top level's `webhooks`")
    return tuple(sorted({name for pattern in patterns for name in event_types(pattern)}))
