"""A chat model as the author of drafts.

Its call is made as a decision, with the material as its state and one question, whether a draft was written. So it
is paced, priced, recorded and held to the budget by the same code as any other call.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import msgspec
from msgspec.structs import replace

from gateway.batch.journal import Journal
from gateway.batch.outcome import RowOutcome
from gateway.batch.runner import Runner
from gateway.domain.errors import Reason, malformed
from gateway.domain.money import usd_text
from gateway.domain.questions import QuestionSet
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case
from gateway.evals.trials import RESUMES, Trial
from gateway.improve.brief import TASK, draft_shape, material
from gateway.improve.search import Tried
from gateway.improve.spending import CappedRunner, estimate
from gateway.improve.versions import Drafts, Dropped, Version
from gateway.improve.wording import Wording
from gateway.upstream.connection import Connection
from providers import Provider, Reply, Request, YesNo, YesNoAnswer
from providers.chat import Chat

_SECONDS_TO_WRITE = 1800
_WRITTEN = "written"
_BAD_DRAFTS = {reason.label for reason in (Reason.MALFORMED_REPLY, Reason.MISMATCH, Reason.REFUSED)}


class _Drafting(Provider):
    def __init__(self, chat: Chat, shape: dict[str, Any]) -> None:
        super().__init__(chat.settings)
        self._write = partial(chat.write, TASK, shape=shape)
        self.draft: dict[str, Any] = {}

    async def decide(self, request: Request, model: str) -> Reply:
        self.draft, reply = await self._write(request.state_text)
        return replace(reply, answers={_WRITTEN: YesNoAnswer(1.0)})


def writing_trial(connection: Connection, baseline: Schema) -> Trial:
    if not isinstance(chat := connection.provider, Chat):
        raise malformed(f"{connection.name} cannot write: give --writer a connection with `provider: chat`.")
    drafting = _Drafting(chat, draft_shape(baseline))
    questions, name = QuestionSet({_WRITTEN: YesNo("A draft was written")}), f"{baseline.name}-writer"
    schema = Schema(
        name=name,
        version=1,
        label=f"{name}@1",
        description=None,
        questions=questions,
        thresholds={_WRITTEN: 0},
        model=None,
        routing=None,
    )
    # A retry would be paid for beyond the estimate, and the next round is as good as one.
    connection = dataclasses.replace(connection, provider=drafting, retries=0, attempt_timeout=None)
    return Trial(schema, connection, _SECONDS_TO_WRITE, output_tokens=chat.uncounted_usage.output_tokens)


@dataclasses.dataclass
class Writer:
    trial: Trial  # from `writing_trial`
    runner: CappedRunner
    drafts: Drafts
    held_out: int  # how many cases the final test will ask about
    note: Callable[[str], None]

    async def draft(self, best: Tried, practice: list[Case], rounds: list[str]) -> Version | None:
        """A draft that was paid for is kept, so a run that resumes gets it again."""
        journal = self.runner.journal(self.trial.connection.identity, self.drafts.baseline.text)
        number = str(len(rounds) + 1)
        outcome = dict(journal.entries()).get(number)
        if outcome is None:
            state = await material(best, practice, rounds)
            if rounds and not self._has_money(best, practice, state):
                return None
            self.note(f"Round {number}: {self.trial.connection.name} is writing a draft.")
            keep = partial(self._keep, journal, best.version)
            await Runner(partial(self.runner.ask, self.trial), keep).run(iter([(number, state)]), 1)
            outcome = dict(journal.entries())[number]
        if outcome.error:
            raise Dropped(outcome.error)
        return self.drafts.from_text(str(outcome.values[_WRITTEN]))

    def _keep(self, journal: Journal, base: Version, number: str, outcome: RowOutcome) -> None:
        """Of a dropped draft only the reason is kept, as it may hold a case's text."""
        if outcome.error and outcome.reason not in _BAD_DRAFTS:
            raise malformed(f"The writer failed. {outcome.error} Put that right. {RESUMES}")
        try:
            if outcome.error:
                raise Dropped(f"it is not valid: {outcome.error}")
            kept = RowOutcome(values={_WRITTEN: self.drafts.from_wording(self._wording(), base).text})
        except Dropped as reason:
            kept = RowOutcome(error=str(reason))
        journal.add(number, kept)

    def _wording(self) -> Wording:
        drafting = self.trial.connection.provider
        assert isinstance(drafting, _Drafting)
        try:
            return msgspec.convert(drafting.draft, Wording)
        except msgspec.ValidationError:
            raise Dropped("it is not valid: it is not shaped as the wording is") from None

    def _has_money(self, best: Tried, practice: list[Case], state: bytes) -> bool:
        """For another round, and for the final test after it."""
        each = fmean(best.trial.outcomes[case.state].cost or estimate(best.trial, case.state) for case in practice)
        needed = estimate(self.trial, state) + round(each * (len(practice) + self.held_out))
        if needed > self.runner.left:
            self.note(f"There are no more rounds, as another and the test may cost ${usd_text(needed)}: see --max-usd.")
        return needed <= self.runner.left
