"""Keeping a whole run, over all its stops and restarts, within `--max-usd`."""

import asyncio

from gateway.batch.outcome import RowOutcome
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import usd_text
from gateway.domain.schemas import Schema
from gateway.evals.trials import RESUMES, Trial, TrialRunner
from gateway.pipeline.decide import Pipeline
from gateway.pipeline.decision import Decision
from gateway.workspaces.principal import Caller
from providers import Request, Usage

_TOKENS_PER_CALL = 300
_BYTES_PER_TOKEN = 3


def estimate(trial: Trial, state: bytes) -> int:
    """What a call is expected to cost, in pico-dollars. It leans high."""
    connection, questions = trial.connection, trial.schema.questions
    if connection.prices.free:
        return 0
    request = Request(state_json=state, questions=questions.questions, questions_json=questions.json)
    usage = Usage(
        input_tokens=_TOKENS_PER_CALL + (len(state) + len(questions.json)) // _BYTES_PER_TOKEN,
        output_tokens=trial.output_tokens * len(questions.questions),
    )
    return connection.prices.estimate(trial.schema.model or connection.provider.model, usage, request)


class CappedRunner(TrialRunner):
    """A call starts only if there is money for it and for those in flight."""

    def __init__(self, pipeline: Pipeline, caller: Caller, baseline: Schema, most: int) -> None:
        super().__init__(pipeline, caller, "improve")
        self._most = most
        self._charges = self.journal("spent", baseline.label, baseline.questions.fingerprint)
        self.spent = sum(charge.cost or 0 for _, charge in self._charges.entries())
        self._in_flight: list[int] = []
        self._call_ended = asyncio.Condition()
        self._dearest: dict[str, int] = {}  # by version, as a bill may be above its estimate

    @property
    def left(self) -> int:
        return self._most - self.spent - sum(self._in_flight)

    async def _decide(self, trial: Trial, state: bytes) -> Decision:
        guess, version = estimate(trial, state), trial.schema.label

        def expected() -> int:
            return max(guess, self._dearest.get(version, 0))

        async with self._call_ended:
            # A version's first call goes alone, to learn what one costs.
            await self._call_ended.wait_for(
                lambda: not self._in_flight or (version in self._dearest and expected() <= self.left)
            )
            if (held := expected()) > self.left:
                problem = f"${usd_text(self.spent)} is spent, and the next call may cost ${usd_text(held)}"
                raise GatewayError(Reason.BUDGET, f"{problem}: raise --max-usd. {RESUMES}")
            self._in_flight.append(held)
        decision = await super()._decide(trial, state)
        async with self._call_ended:
            self._in_flight.remove(held)
            self._call_ended.notify_all()
            charge = decision.bill.known_cost + decision.bill.estimated
            self._dearest[version] = max(charge, self._dearest.get(version, 0))
            if charge:
                self.spent += charge
                self._charges.add(decision.id, RowOutcome(cost=charge))
        return decision
