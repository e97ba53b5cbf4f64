"""Putting cases through the real pipeline, on one schema version and connection at a time."""

import dataclasses
import hashlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from gateway.batch.journal import Journal
from gateway.batch.outcome import RowOutcome, outcome_of
from gateway.batch.progress import showing
from gateway.batch.runner import Runner
from gateway.config import Config
from gateway.config.storage import data_folder
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context
from gateway.pipeline.decide import Pipeline
from gateway.quality.evidence import LabelledAnswer
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.upstream.connection import Connection
from gateway.workspaces.keys import Caller

_CALLS_AT_ONCE = 8
_JOURNAL_LIFETIME = 7 * 86400  # older answers may be another model's, under the same alias


@dataclass
class Trial:
    """One schema version on one connection. The schema's `model`, if it has one, is the model that is asked."""

    schema: Schema
    connection: Connection
    timeout: float | None = None  # None: the workspace's
    outcomes: dict[bytes, RowOutcome] = dataclasses.field(default_factory=dict)  # by state: a repeat is asked once

    @property
    def name(self) -> str:
        model = f" ({self.schema.model})" if self.schema.model else ""
        return f"{self.schema.label} on {self.connection.name}{model}"

    def labelled_answers(self, cases: list[Case]) -> Iterator[LabelledAnswer]:
        for case in cases:
            outcome = self.outcomes[case.state]
            for name, gold in case.gold.items():
                if name in outcome.values:
                    yield LabelledAnswer(
                        question=name,
                        model=outcome.model or "",
                        state=case.state,
                        state_id=case.state,
                        source=f"row {case.row}",
                        gold=gold,
                        given=outcome.values[name],
                        certainty=outcome.certainties[name],
                    )


async def run_trials(config: Config, caller: Caller, trials: list[Trial], cases: list[Case]) -> None:
    """Fills in each trial's outcomes. Raises `GatewayError` when the budget runs out."""
    in_use = {trial.connection.name: config.configured_connections[trial.connection.name] for trial in trials}
    config = dataclasses.replace(config, configured_connections=in_use)
    context = Context(run=f"eval-{datetime.now(UTC):%Y%m%dT%H%M%S}", purpose="eval")
    states = {hashlib.sha256(case.state).hexdigest(): case.state for case in cases}
    async with Service.running(config, make_log(logging.ERROR)) as service:
        for trial in trials:
            await _run_trial(service.pipeline, caller, context, trial, states)
    for trial in trials:
        _journal(caller, trial).discard()


async def _run_trial(
    pipeline: Pipeline, caller: Caller, context: Context, trial: Trial, states: dict[str, bytes]
) -> None:
    timeout = trial.timeout or caller.workspace.timeout
    workspace = dataclasses.replace(caller.workspace, connections=[trial.connection], timeout=timeout)
    caller, journal = replace(caller, workspace=workspace), _journal(caller, trial)
    trial.outcomes = {states[digest]: outcome for digest, outcome in journal.entries() if digest in states}
    pending = [(digest, state) for digest, state in states.items() if state not in trial.outcomes]

    async def decide(state: bytes) -> RowOutcome:
        ask = Ask(state=state, schema=trial.schema, cache="skip")
        outcome = outcome_of(await pipeline.decide(Arrival.of("eval", caller, ask, context)))
        outcome.model = outcome.model and trial.connection.provider.canonical(outcome.model)
        return outcome

    def keep(digest: str, outcome: RowOutcome) -> None:
        if outcome.reason == Reason.BUDGET.label:
            raise GatewayError(Reason.BUDGET, f"{outcome.error} Then run this again: it resumes where it stopped.")
        trial.outcomes[states[digest]] = outcome
        if outcome.error is None or outcome.cost != 0:  # a failure that cost nothing is worth another try
            journal.add(digest, outcome)
        advance(outcome)

    with showing(trial.name + " (resumed)" * bool(trial.outcomes), len(states), len(trial.outcomes)) as advance:
        await Runner(decide, keep).run(iter(pending), min(_CALLS_AT_ONCE, trial.connection.gate.max_concurrency))


def _journal(caller: Caller, trial: Trial) -> Journal:
    """Its name is a digest of everything but the state that can change an answer."""
    schema, connection = trial.schema, trial.connection
    model = schema.model or connection.provider.model
    asked = (schema.questions.fingerprint, schema.thresholds, schema.routing)
    subject = (caller.workspace.name, connection.identity, model, asked)
    folder = data_folder() / "evals"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    journal = Journal(folder / f"{hashlib.sha256(msgspec.json.encode(subject)).hexdigest()[:32]}.jsonl")
    if journal.path.exists() and time.time() - journal.path.stat().st_mtime > _JOURNAL_LIFETIME:
        journal.discard()
    return journal
