"""Sending webhooks their deliveries, at least once each. One replica does it for all."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import httpx
import prometheus_client

from gateway.config.in_force import ConfigInForce
from gateway.domain.webhooks import Webhook
from gateway.events.posting import new_client, post
from gateway.store.deliveries import Delivery, due_deliveries, is_last, newest_event, queue_events, settle
from gateway.store.ledger import Ledger
from gateway.telemetry.log import Log

_AT_ONCE = 32  # for each webhook
_AT_ONCE_WHILE_FAILING = 4
_WAIT_SECONDS = 0.25
_OUTCOMES = ("delivered", "failed", "abandoned")


class WebhookSender:
    """Each attempt is a task of its own that no step waits for, so a slow receiver holds up only itself."""

    def __init__(
        self, ledger: Ledger, in_force: ConfigInForce, run: Callable[[Coroutine[Any, Any, None]], None], log: Log
    ) -> None:
        self.outcomes = prometheus_client.Counter(
            "decide_webhook_deliveries", "Attempts to deliver an event", ["workspace", "outcome"], registry=None
        )
        self._ledger = ledger
        self._in_force = in_force
        self._run = run
        self._log = log
        self._client: httpx.AsyncClient | None = None
        self._queued: tuple[list[Webhook], int] = ([], 0)  # these webhooks have passed this event
        self._unsettled: set[tuple[str, str]] = set()  # by the ids of the webhook and the event
        self._tried: list[Delivery] = []
        self._failing: set[str] = set()
        self._delivered = asyncio.Event()

    async def step(self) -> bool:
        """True if a receiver is taking deliveries, and so may be sent more at once."""
        self._delivered.clear()
        await self._settle()
        if not (webhooks := [*self._in_force.current.webhooks.values()]):
            return False
        self._client = self._client or await asyncio.to_thread(new_client)
        await self._queue(webhooks)
        limits = {webhook: _AT_ONCE_WHILE_FAILING if webhook.id in self._failing else _AT_ONCE for webhook in webhooks}
        busy = Counter(webhook_id for webhook_id, _ in self._unsettled)
        with_room = {webhook: limit for webhook, limit in limits.items() if busy[webhook.id] < limit}
        for delivery in await self._ledger.poll(due_deliveries, with_room):
            webhook = delivery.webhook
            if _key(delivery) not in self._unsettled and busy[webhook.id] < limits[webhook]:
                self._unsettled.add(_key(delivery))
                busy[webhook.id] += 1
                self._run(self._send(self._client, delivery))
        if self._unsettled:
            with suppress(TimeoutError):
                async with asyncio.timeout(_WAIT_SECONDS):
                    await self._delivered.wait()
        return self._delivered.is_set()

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _queue(self, webhooks: list[Webhook]) -> None:
        known, passed = self._queued
        if webhooks != known or await self._ledger.poll(newest_event) > passed:
            self._queued = webhooks, await self._ledger.write(queue_events, webhooks)
            for webhook in webhooks:
                for outcome in _OUTCOMES:
                    self.outcomes.labels(webhook.workspace or "", outcome)

    async def _settle(self) -> None:
        if tried := self._tried[:]:
            await self._ledger.write(settle, tried)
            del self._tried[: len(tried)]
            self._unsettled.difference_update(map(_key, tried))

    async def _send(self, client: httpx.AsyncClient, delivery: Delivery) -> None:
        webhook = delivery.webhook
        problem: str | None = "The gateway failed to send it."
        try:
            problem = await post(client, webhook, delivery.event, self._in_force.current.public_url)
        finally:
            self._tried.append(tried := delivery._replace(attempts=delivery.attempts + 1, problem=problem))
        outcome = "delivered" if problem is None else "abandoned" if is_last(tried) else "failed"
        self.outcomes.labels(webhook.workspace or "", outcome).inc()
        if problem is None:
            self._failing.discard(webhook.id)
            self._delivered.set()
        elif webhook.id not in self._failing:
            self._failing.add(webhook.id)
            self._log.warning("a webhook is failing", workspace=webhook.workspace, webhook=webhook.name, cause=problem)


def _key(delivery: Delivery) -> tuple[str, str]:
    return delivery.webhook.id, delivery.event.id
