"""What each attempt's outcome teaches about its connection."""

from gateway.domain.calls import Attempt, Result
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.admission.lane import Lane, Turn
from gateway.upstream.call import Call
from gateway.upstream.calling.model_names import is_trusted
from gateway.upstream.connection import Connection, Target
from gateway.upstream.faults import Blame, BlocksEverything, meaning
from gateway.upstream.resilience.retries import Destination
from providers import Fault, ProviderError

_LATENCY_WEIGHT = 0.2  # of the newest answer in the moving average


class Observer:
    """Keeps breakers, cooldowns and `Connection.answering` up to date, and tells ops of each change."""

    def __init__(self, metrics: Metrics, log: Log) -> None:
        self._metrics = metrics
        self._log = log

    def note_answer(self, destination: Destination, started: float, now: float) -> None:
        connection, lane = destination.target.connection, destination.lane
        lane.usual_latency += (now - started - lane.usual_latency) * (_LATENCY_WEIGHT if lane.usual_latency else 1)
        if lane.breaker.is_open:
            self._log.info("connection recovered", connection=connection.name, workspace=lane.workspace)
        lane.breaker.succeeded()
        connection.health.succeeded(lane.workspace, now)

    def note_model(self, call: Call, target: Target, result: Result) -> None:
        connection = target.connection
        previous = connection.answering.get(target.model)
        if previous != result.model and is_trusted(call, target):
            connection.answering[target.model] = result.model
            if previous is not None:
                self._metrics.count_model_change(connection.name)
                self._log.warning("model changed", connection=connection.name, was=previous, now=result.model)

    def note_failure(self, destination: Destination, error: ProviderError, started: float, now: float) -> None:
        connection, lane, blame = destination.target.connection, destination.lane, meaning(error).blame
        asks_for_pause = blame is Blame.RATE_LIMIT or (error.fault is Fault.OVERLOADED and error.retry_after)
        if asks_for_pause and lane.cooldown.begin(error.retry_after, started, now):
            connection.gate.end_waits(lane, Turn.DISMISSED)
        lacks_own_model = error.fault is Fault.UNKNOWN_MODEL and destination.target.model == connection.provider.model
        if blame is Blame.CONNECTION or lacks_own_model:
            self._count_against(connection, lane, started, now, open_at_once=isinstance(error, BlocksEverything))

    def note_hedge(self, call: Call, *, won: bool) -> None:
        self._metrics.count_hedge(call.workspace, "won" if won else "lost")

    def note_unrecorded(self, call: Call, made: Attempt) -> None:
        self._metrics.count_attempt(call.workspace, made)

    def note_failover(self, left: Destination) -> None:
        self._metrics.count_failover(left.target.connection.name)

    def _count_against(
        self, connection: Connection, lane: Lane, started: float, now: float, *, open_at_once: bool
    ) -> None:
        was_open = lane.breaker.is_open
        lane.breaker.failed(started, now, open_at_once=open_at_once)
        connection.health.failed(lane.workspace, now, circuit_open=lane.breaker.is_open)
        if lane.breaker.is_open:
            connection.gate.end_waits(lane, Turn.DENIED)  # those who queued behind a probe share its verdict
            if not was_open:
                self._log.warning("connection benched", connection=connection.name, workspace=lane.workspace)
