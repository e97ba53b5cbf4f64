"""Putting cases through the real pipeline, on one schema version and connection at a time."""

import dataclasses
import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Self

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
from gateway.pipeline.decision import Decision
from gateway.quality.evidence import LabelledAnswer
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.upstream.connection import Connection
from gateway.workspaces.principal import Caller

RESUMES = "Then run this again: it resumes where it stopped."

_CALLS_AT_ONCE = 8
_JOURNAL_LIFETIME = 7 * 86400  # older answers may be another model's, under the same alias


@dataclass
class Trial:
    """One schema version on one connection. The schema's `model`, if it has one, is the model that is asked."""

    schema: Schema
    connection: Connection
    timeout: float | None = None  # None: the workspace's
    output_tokens: int = 30  # expected for each question, to estimate a call's cost
    outcomes: dict[bytes, RowOutcome] = dataclasses.field(default_factory=dict)  # by state: a repeat is asked once

    @property
    def name(self) -> str:
        model = f" ({self.schema.model})" if self.schema.model else ""
        return f"{self.schema.label} on {self.connection.name}{model}"

    def is_accepted(self, answer: LabelledAnswer) -> bool:
        return answer.question not in self.outcomes[answer.state].unsure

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


class TrialRunner:
    """Runs trials as one recorded run, and keeps what was paid for in journals until that run has finished."""

    def __init__(self, pipeline: Pipeline, caller: Caller, name: str) -> None:
        self.caller = caller
        self._pipeline = pipeline
        self._context = Context(run=f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%S}", purpose="eval")
        self._journals: list[Journal] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            for journal in self._journals:
                journal.discard()

    async def run(self, trial: Trial, cases: list[Case]) -> None:
        """Adds these cases' outcomes to the trial. Raises `GatewayError` when the budget runs out."""
        states = {hashlib.sha256(case.state).hexdigest(): case.state for case in cases}
        schema, connection = trial.schema, trial.connection
        never = {name: sorted(options) for name, options in schema.always_unsure.items()}
        asked = (schema.questions.fingerprint, schema.thresholds, schema.routing, *never.items())
        journal = self.journal(connection.identity, schema.model or connection.provider.model, asked)
        known = {states[digest]: outcome for digest, outcome in journal.entries() if digest in states}
        trial.outcomes |= known
        pending = [(digest, state) for digest, state in states.items() if state not in known]

        def keep(digest: str, outcome: RowOutcome) -> None:
            trial.outcomes[states[digest]] = outcome
            if outcome.error is None or outcome.cost != 0:  # a failure that cost nothing is worth another try
                journal.add(digest, outcome)
            advance(outcome)

        with showing(trial.name + " (resumed)" * bool(known), len(states), len(known)) as advance:
            at_once = min(_CALLS_AT_ONCE, connection.gate.max_concurrency)
            await Runner(partial(self.ask, trial), keep).run(iter(pending), at_once)

    async def ask(self, trial: Trial, state: bytes) -> RowOutcome:
        outcome = outcome_of(await self._decide(trial, state))
        if outcome.reason == Reason.BUDGET.label:
            raise GatewayError(Reason.BUDGET, f"{outcome.error} {RESUMES}")
        outcome.model = outcome.model and trial.connection.provider.canonical(outcome.model)
        return outcome

    async def _decide(self, trial: Trial, state: bytes) -> Decision:
        timeout = trial.timeout or self.caller.workspace.timeout
        # A hedge would flatter the latency, and its bill may come after the run has counted its cost.
        workspace = dataclasses.replace(
            self.caller.workspace, connections=[trial.connection], timeout=timeout, hedge_share=0
        )
        caller, ask = replace(self.caller, workspace=workspace), Ask(state=state, schema=trial.schema, cache="skip")
        return await self._pipeline.decide(Arrival.of("eval", caller, ask, self._context))

    def journal(self, *subject: object) -> Journal:
        """`subject` is everything but the state that can change an answer."""
        folder = data_folder() / "evals"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        digest = hashlib.sha256(msgspec.json.encode((self.caller.workspace.name, *subject))).hexdigest()
        journal = Journal(folder / f"{digest[:32]}.jsonl")
        if journal.path.exists() and time.time() - journal.path.stat().st_mtime > _JOURNAL_LIFETIME:
            journal.discard()
        self._journals.append(journal)
        return journal


def service_with(config: Config, connections: list[Connection]) -> AbstractAsyncContextManager[Service]:
    """The other connections are not started, as one of them may have a model to download."""
    in_use = {connection.name: config.configured_connections[connection.name] for connection in connections}
    return Service.running(dataclasses.replace(config, configured_connections=in_use), make_log(logging.ERROR))


async def run_trials(config: Config, caller: Caller, trials: list[Trial], cases: list[Case]) -> None:
    async with service_with(config, [trial.connection for trial in trials]) as service:
        with TrialRunner(service.pipeline, caller, "eval") as runner:
            for trial in trials:
                await runner.run(trial, cases)
