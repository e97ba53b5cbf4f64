"""Putting cases through the real pipeline, one connection at a time."""

import asyncio
import dataclasses
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from gateway.config import Config
from gateway.config.storage import data_folder
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.labels import Label
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import certainty
from gateway.evals.cases.cases import Case
from gateway.evals.journal import Journal, Outcome
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context
from gateway.pipeline.decide import Pipeline
from gateway.pipeline.decision import Decision
from gateway.quality.evidence import Marked
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.upstream.connection import Connection
from gateway.workspaces.keys import Caller

_CALLS_AT_ONCE = 8
_MOST_PROVIDER_LIMITS = 5  # for one case, each after the wait that was asked for


@dataclass
class Trial:
    """One schema version on one connection."""

    schema: Schema
    connection: Connection
    outcomes: dict[bytes, Outcome] = dataclasses.field(default_factory=dict)  # by state: a repeat is asked once

    def marked(self, cases: list[Case]) -> Iterator[Marked]:
        for case in cases:
            outcome = self.outcomes[case.state]
            for name, gold in case.gold.items():
                if name in outcome.values:
                    given, sureness, where = (outcome.values[name], outcome.certainties[name], f"row {case.row}")
                    yield Marked(name, outcome.model or "", case.state, case.state, where, gold, given, sureness)


async def run_trials(config: Config, caller: Caller, trials: list[Trial], cases: list[Case]) -> None:
    """Fills in each trial's outcomes. Raises `GatewayError` when the budget runs out."""
    in_use = {it.connection.name: config.configured_connections[it.connection.name] for it in trials}
    run = f"eval-{datetime.now(UTC):%Y%m%dT%H%M%S}"
    states = list(dict.fromkeys(case.state for case in cases))
    journals = [Journal(data_folder() / "evals", _subject(trial)) for trial in trials]
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    async with Service.running(
        dataclasses.replace(config, configured_connections=in_use), make_log(logging.ERROR)
    ) as it:
        with Progress(*columns, console=Console(stderr=True)) as progress:
            for trial, journal in zip(trials, journals, strict=True):
                await _Runner(it.pipeline, caller, trial, journal, run).run(states, progress)
    for journal in journals:
        journal.discard()


class _Runner:
    def __init__(self, pipeline: Pipeline, caller: Caller, trial: Trial, journal: Journal, run: str) -> None:
        workspace = dataclasses.replace(caller.workspace, connections=[trial.connection])
        self._caller = Caller(workspace, caller.key_name, caller.scopes)
        self._pipeline = pipeline
        self._trial = trial
        self._journal = journal
        self._run = run
        self._stopped = False

    async def run(self, states: list[bytes], progress: Progress) -> None:
        trial = self._trial
        trial.outcomes = {state: outcome for state in states if (outcome := self._journal.get(state))}
        label = f"{trial.schema.label} on {trial.connection.name}{' (resumed)' * bool(trial.outcomes)}"
        bar = progress.add_task(label, total=len(states), completed=len(trial.outcomes))
        pending = iter([state for state in states if state not in trial.outcomes])

        async def work() -> None:
            while not self._stopped and (state := next(pending, None)) is not None:
                await self._ask(state)
                progress.advance(bar)

        at_once = min(_CALLS_AT_ONCE, trial.connection.gate.max_concurrency)
        workers = [asyncio.create_task(work()) for _ in range(at_once)]
        try:
            await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            self._stopped = True  # on an interruption too, the calls in flight are paid for, so they are kept
            endings = await asyncio.gather(*workers, return_exceptions=True)
        for ending in endings:
            if ending is not None:
                raise ending

    async def _ask(self, state: bytes) -> None:
        ask = Ask(state=state, schema=self._trial.schema, cache="skip")
        context = Context(run=self._run, purpose="eval")
        decisions: list[Decision] = []
        while not self._stopped:
            decisions.append(await self._pipeline.decide(Arrival.of("eval", self._caller, ask, context)))
            error = decisions[-1].error
            if error and error.reason is Reason.BUDGET:
                raise GatewayError(error.reason, f"{error} Then run this again: it resumes where it stopped.")
            limits = sum(it.error is not None and it.error.reason is Reason.PROVIDER_LIMIT for it in decisions)
            if error is None or error.retry_after is None or limits > _MOST_PROVIDER_LIMITS:
                outcome = self._trial.outcomes[state] = _outcome(decisions, self._trial.connection)
                if error is None or outcome.cost != 0:  # a failure that cost nothing is worth another try
                    self._journal.add(state, outcome)
                return
            await asyncio.sleep(error.retry_after)


def _outcome(decisions: list[Decision], connection: Connection) -> Outcome:
    last = decisions[-1]
    cost = None if any(it.bill.unpriced for it in decisions) else sum(it.bill.known_cost for it in decisions)
    if last.error or last.result is None or last.verdict is None:
        return Outcome(cost=cost, error=str(last.error))
    return Outcome(
        values={name: value for name, value in last.verdict.values.items() if isinstance(value, Label)},
        certainties={name: certainty(meta) or 0.0 for name, meta in last.verdict.meta.items()},
        branch=last.route.branch if last.route else None,
        model=connection.provider.canonical(last.result.model),
        seconds=sum(attempt.seconds for attempt in last.bill.attempts),  # the model's time, not the queue's
        cost=cost,
    )


def _subject(trial: Trial) -> object:
    schema, connection = trial.schema, trial.connection
    model = schema.model or connection.provider.model
    return connection.identity, model, schema.questions.fingerprint, schema.thresholds, schema.routing
