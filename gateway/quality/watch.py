"""`decide_error_target_broken`, kept fresh in the background so that a scrape never waits for the ledger."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from time import monotonic

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.domain.errors import GatewayError
from gateway.domain.schemas import Schema
from gateway.quality.targets import Quality, list_quality
from gateway.store.ledger import Ledger
from gateway.workspaces.workspace import Workspace

_SHORTEST_PAUSE = 2
_PAUSE_PER_SECOND_OF_WORK = 100  # a large ledger is read less often, so that this takes at most 1% of the time
_LONGEST_PAUSE = 300


class TargetWatch(Collector):
    def __init__(self, ledger: Ledger, workspaces: Callable[[], Mapping[str, Workspace]]) -> None:
        self._ledger = ledger
        self._workspaces = workspaces  # a function, as the config can be reloaded
        self._broken: dict[str, list[Quality]] = {}

    def broken(self, workspace: str | None) -> list[Quality]:
        """The broken targets of schemas and models that are still in use, as of the last refresh."""
        return [item for name, items in self._broken.copy().items() if workspace in (None, name) for item in items]

    async def run(self) -> None:
        while True:
            started = monotonic()
            await self._refresh()
            pause = (monotonic() - started) * _PAUSE_PER_SECOND_OF_WORK
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def collect(self) -> Iterator[Metric]:
        about = "Whether audits show the error to be above `max_error`"
        family = GaugeMetricFamily("decide_error_target_broken", about, labels=("workspace", "schema", "question"))
        broken = {(item.workspace, item.schema, item.question) for item in self.broken(None)}
        for name, workspace in self._workspaces().items():
            for label, schema in _schemas_with_targets(workspace).items():
                for question in schema.max_errors:
                    family.add_metric((name, label, question), (name, label, question) in broken)
        yield family

    async def _refresh(self) -> None:
        watched = {name: found for name, own in self._workspaces().items() if (found := _schemas_with_targets(own))}
        self._broken = {name: items for name, items in self._broken.items() if name in watched}
        for name, schemas in watched.items():
            with suppress(GatewayError):  # while the ledger is away, the last status stands
                quality = await self._ledger.read_for(name, list_quality, name, schemas)
                self._broken[name] = [item for item in quality.items if item.status == "broken" and not item.retired]


def _schemas_with_targets(workspace: Workspace) -> dict[str, Schema]:
    served = [*workspace.schemas, *(rollout.candidate for rollout in workspace.rollouts.values())]
    return {schema.label: schema for schema in served if schema.max_errors}
