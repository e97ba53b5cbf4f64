"""One run from start to end: redact and split the cases, say the cost, search, and save a winner."""

import dataclasses
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from gateway.config import Config
from gateway.domain.errors import malformed, quoted
from gateway.domain.money import PICO, usd_text
from gateway.evals.cases.cases import Case
from gateway.evals.trials import Trial, service_with
from gateway.improve.result import Result
from gateway.improve.search import FinalTest, Search
from gateway.improve.spending import CappedRunner, estimate
from gateway.improve.split import Split, split_cases
from gateway.improve.versions import Drafts, Dropped, Version, save
from gateway.improve.wording import reworded_file
from gateway.improve.writer import Writer, writing_trial
from gateway.upstream.connection import Connection
from gateway.workspaces.principal import Caller

_USUAL_MATERIAL = b" " * 12_000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Run:
    config: Config
    caller: Caller
    baseline: Version
    folder: Path
    connection: Connection  # the decision model's
    author: Connection | str  # the writer, or the text of a draft
    rounds: int
    most: int  # pico-dollars
    note: Callable[[str], None]

    async def improve(self, cases: list[Case]) -> Result:
        # Redaction comes before the split, as it can make two states the same.
        redacted = [replace(case, state=await self._redacted(case.state)) for case in cases]
        split = split_cases(redacted)
        drafts = Drafts(self.baseline, [*{case.state for case in cases + redacted}])
        author = self._checked_author(drafts)
        self._announce(split, author)
        # A copy of a state in this run's records would have no subject, so erasure could not find it.
        workspace = dataclasses.replace(self.caller.workspace, redactor=None, record_state=False)
        connections = [self.connection] if isinstance(self.author, str) else [self.connection, self.author]
        async with service_with(self.config, connections) as service:
            caller = replace(self.caller, workspace=workspace)
            with CappedRunner(service.pipeline, caller, self.baseline.schema, self.most) as runner:
                search = Search(self.baseline, split, partial(self._try_out, runner), self.note)
                if isinstance(author, Version):
                    test: FinalTest | None = await search.test_draft(author)
                else:
                    test = await search.with_author(
                        Writer(author, runner, drafts, len(split.held_out), self.note), self.rounds
                    )
                winner = test.after.version if test and test.paired.is_win else None
                saved = save(winner, self.folder, self.baseline.schema.name) if winner else None
        return Result(self.baseline, search.rounds, test, saved, runner.spent)

    async def _redacted(self, state: bytes) -> bytes:
        redactor = self.caller.workspace.redactor
        return await redactor.redact(state) if redactor else state

    def _checked_author(self, drafts: Drafts) -> Version | Trial:
        if not isinstance(self.author, str):
            reworded_file(self.baseline.text, self.baseline.schema, {})  # so that it fails before anything is paid for
            return writing_trial(self.author, self.baseline.schema)
        try:
            return drafts.from_text(self.author)
        except Dropped as reason:
            where = f": reword {quoted(reason.copied)}" if reason.copied else ""
            raise malformed(f"The draft cannot be tested, because {reason}{where}.") from None

    def _announce(self, split: Split, author: Version | Trial) -> None:
        def cost(version: Version, cases: list[Case]) -> int:
            return sum(estimate(Trial(version.schema, self.connection), case.state) for case in cases)

        held_out = cost(self.baseline, split.held_out)
        if isinstance(author, Version):
            total = held_out + cost(author, split.held_out)
        else:
            practice = cost(self.baseline, split.practice)
            total = 2 * held_out + practice + self.rounds * (practice + estimate(author, _USUAL_MATERIAL))
        self.note(f"{len(split.held_out)} of {sum(map(len, split))} states are held out for the final test.")
        self.note(f"This may cost about ${total / PICO:.4f}, and stops before it passes ${usd_text(self.most)}.")

    async def _try_out(self, runner: CappedRunner, version: Version, cases: list[Case]) -> Trial:
        trial = Trial(version.schema, self.connection)
        await runner.run(trial, cases)
        return trial
