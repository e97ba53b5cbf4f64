"""Where the targets stand, for the metrics and the overview. It reads the config in force, and never the ledger."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gateway.domain.standings import Standing, Stream
from gateway.workspaces.workspace import Workspace

_QUESTION = ("workspace", "schema", "question")
_FLAGS: dict[str, tuple[str, Callable[[list[Standing]], bool]]] = {
    "decide_error_target_broken": (
        "Whether audits show the error to be above `max_error`",
        lambda standings: any(it.status == "broken" for it in standings),
    ),
    "decide_error_target_unproven": (
        "Whether audits do not yet show either way if `max_error` is kept",
        lambda standings: not standings or any(it.status == "unknown" for it in standings),
    ),
    "decide_audit_stalled": (
        "Whether drawn answers have waited for a day in which none was labelled",
        lambda standings: any(it.is_stalled for it in standings),
    ),
}


class BrokenTarget(NamedTuple):
    workspace: str
    schema: str
    question: str
    model: str
    connection: str | None
    max_error: float


class TargetWatch(Collector):
    def __init__(self, workspaces: Callable[[], Mapping[str, Workspace]]) -> None:
        self._workspaces = workspaces  # a function, as the config can be reloaded

    def broken(self, workspace: str | None) -> list[BrokenTarget]:
        return [
            BrokenTarget(name, *stream, target)
            for name, target, _, standings in self._targets()
            for stream, standing in standings.items()
            if workspace in (None, name) and standing.status == "broken"
        ]

    def collect(self) -> Iterator[Metric]:
        targets = [*self._targets()]
        for metric, (about, is_set) in _FLAGS.items():
            family = GaugeMetricFamily(metric, about, labels=_QUESTION)
            for name, _, question, standings in targets:
                family.add_metric((name, *question), is_set([*standings.values()]))
            yield family
        about = "An automatic threshold, which is infinite while nothing is accepted"
        family = GaugeMetricFamily("decide_threshold", about, labels=(*_QUESTION, "model"))
        for name, _, question, standings in targets:
            for stream, standing in standings.items():
                if standing.tuning:
                    threshold = float("inf") if standing.threshold is None else standing.threshold
                    family.add_metric((name, *question, stream.model), threshold)
        yield family
        family = GaugeMetricFamily("decide_rollout_stopped", "Whether a rollout is stopped", labels=_QUESTION[:2])
        for name, workspace in self._workspaces().items():
            for schema, rollout in workspace.rollouts.items():
                family.add_metric((name, schema), workspace.stop_of(rollout) is not None)
        yield family

    def _targets(self) -> Iterator[tuple[str, float, tuple[str, str], dict[Stream, Standing]]]:
        """Each target that is served, with the standings of the models that still answer its question."""
        for name, workspace in self._workspaces().items():
            in_use = [pair for pair in workspace.standings.items() if not pair[1].is_retired]
            for schema in workspace.served_schemas:
                for question, target in schema.max_errors.items():
                    own = {stream: standing for stream, standing in in_use if stream[:2] == (schema.label, question)}
                    yield name, target, (schema.label, question), own
