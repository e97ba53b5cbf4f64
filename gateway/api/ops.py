"""What orchestrators and Prometheus ask."""

import asyncio
from collections.abc import Iterator

from litestar import Response, get
from litestar.types import Scope
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.api.http.dependencies import Given
from gateway.api.http.headers import bearer_key, combined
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
        up = {connection.name: float(not connection.health.benched) for connection in config.connections}
        budgets = {
            workspace.name: to_usd(service.budgets.remaining(workspace, workspace.budget))
            for workspace in workspaces
            if workspace.budget
        }
        waiting = {workspace.name: float(service.waiting.requests[workspace.name]) for workspace in workspaces}
        yield _by("connection", "connection_up", "0 while benched", up)
        yield _by("workspace", "budget_remaining_usd", "US dollars left in this period", budgets)
        yield _by("workspace", "waiting", "Requests waiting for a turn, a retry or a joined call", waiting)
        yield GaugeMetricFamily(
            "decide_config_ok", "0 while the files on disk are refused", config.refused_reload is None
        )
        yield GaugeMetricFamily("decide_ledger_up", "0 while records are queued", writer.up)
        yield CounterMetricFamily("decide_ledger_dropped", "Records lost to a full queue", writer.dropped)
        yield CounterMetricFamily("decide_log_dropped", "Log lines that nothing read", service.log.dropped)
        redis_up = service.redis.up if service.redis else None
        yield GaugeMetricFamily("decide_redis_up", "0 while a configured Redis is lost", redis_up)


class Health(Struct):
    status: str


@get("/healthz", summary="The process is alive.")
async def healthz() -> Health:
    return Health("ok")


@get("/readyz", summary="503 while draining.", opt={"answer": Health})
async def readyz(service: Given[Service]) -> Response[Health]:
    return Response(Health("draining"), status_code=503) if service.draining else Response(Health("ok"))


@get(
    "/metrics",
    summary="Prometheus metrics. Needs the metrics key, if one is configured.",
    media_type="text/plain",
    opt={"answer": str},
)
async def metrics(service: Given[Service], scope: Scope) -> Response[bytes]:
    expected = service.config.metrics_key_digest
    if expected is not None and key_digest(bearer_key(combined(scope["headers"])) or b"") != expected:
        raise GatewayError(Reason.BAD_KEY, "Metrics need `Authorization: Bearer <metrics key>`.")
    text = await asyncio.to_thread(generate_latest, service.metrics.registry)
    return Response(text, headers={"content-type": CONTENT_TYPE_LATEST})


def _by(label: str, name: str, about: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"decide_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


HANDLERS = (healthz, readyz, metrics)
