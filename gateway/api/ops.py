"""What orchestrators and Prometheus ask."""

import asyncio
from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.api.http.exchange import Endpoint, Exchange, Response
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import to_usd
from gateway.service import Service
from gateway.workspaces.keys import key_digest


class Gauges(Collector):
    """Read at each scrape, so that they follow reloads and cost a decision nothing."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        service, config, writer = self._service, self._service.config, self._service.ledger.writer
        workspaces = config.workspaces.values()
        benched = {connection.name: connection.health.benched for connection in config.connections}
        budgets = {it.name: to_usd(service.budgets.remaining(it, it.budget)) for it in workspaces if it.budget}
        waiting = {it.name: float(service.waiting.requests[it.name]) for it in workspaces}
        yield _by("connection", "connection_up", "0 while benched", {name: not it for name, it in benched.items()})
        yield _by("workspace", "budget_remaining_usd", "US dollars left in this period", budgets)
        yield _by("workspace", "waiting", "Requests waiting for a turn, a retry or a joined call", waiting)
        yield GaugeMetricFamily("decide_config_ok", "0 while the files on disk are refused", service.config_ok)
        yield GaugeMetricFamily("decide_ledger_up", "0 while records are queued", writer.up)
        yield CounterMetricFamily("decide_ledger_dropped", "Records lost to a full queue", writer.dropped)
        redis_up = service.redis.up if service.redis else None
        yield GaugeMetricFamily("decide_redis_up", "0 while a configured Redis is lost", redis_up)


async def healthz(_: Exchange) -> Response:
    return Response(b'{"status":"ok"}')


async def readyz(exchange: Exchange) -> Response:
    return Response(b'{"status":"draining"}', 503) if exchange.service.draining else await healthz(exchange)


async def metrics(exchange: Exchange) -> Response:
    expected = exchange.config.metrics_key_digest
    if expected is not None and key_digest(exchange.key or b"") != expected:
        raise GatewayError(Reason.BAD_KEY, "Metrics need `Authorization: Bearer <metrics key>`.")
    text = await asyncio.to_thread(generate_latest, exchange.service.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST.encode())


def _by(label: str, name: str, about: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"decide_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


ENDPOINTS = (
    Endpoint(method="GET", path="/healthz", handle=healthz, summary="The process is alive.", needs_key=False),
    Endpoint(method="GET", path="/readyz", handle=readyz, summary="503 while draining.", needs_key=False),
    Endpoint(
        method="GET",
        path="/metrics",
        handle=metrics,
        summary="Prometheus metrics. Needs the metrics key, if one is configured.",
        media_type="text/plain",
        needs_key=False,
    ),
)
