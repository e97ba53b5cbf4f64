"""The loop: drafts compete on the practice cases, and the best alone meets the held-out ones, once."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from gateway.domain.errors import malformed
from gateway.evals.cases.cases import Case
from gateway.evals.paired import FEWEST_TO_WIN, Paired
from gateway.evals.trials import RESUMES, Trial
from gateway.improve.scoring import answered, compare, count_right, failure_of
from gateway.improve.split import Split
from gateway.improve.versions import Dropped, Version


class Tried(NamedTuple):
    version: Version
    trial: Trial


class FinalTest(NamedTuple):
    before: Tried
    after: Tried
    cases: list[Case]
    paired: Paired


class Author(Protocol):
    async def draft(self, best: Tried, practice: list[Case], rounds: list[str]) -> Version | None:
        """`rounds` says what came of its earlier drafts. None means that it has to stop. May raise `Dropped`."""


@dataclass
class Search:
    baseline: Version
    split: Split
    try_out: Callable[[Version, list[Case]], Awaitable[Trial]]
    note: Callable[[str], None]
    rounds: list[str] = field(default_factory=list)  # what came of each, in words

    async def test_draft(self, draft: Version) -> FinalTest:
        return await self._final_test(await self._baseline_to_beat(), draft)

    async def with_author(self, author: Author, rounds: int) -> FinalTest | None:
        """None if no draft beat the baseline in practice."""
        before = await self._baseline_to_beat()
        best = await self._ask(self.baseline, self.split.practice)
        practice = answered(best.trial, self.split.practice)
        self.note(f"The baseline has {count_right(best.trial, practice)} of {len(practice)} practice cases right.")
        while len(self.rounds) < rounds and count_right(best.trial, practice) < len(practice):
            try:
                draft = await author.draft(best, practice, self.rounds)
                if draft is None:
                    break
                best, outcome = await self._better(best, draft, practice)
            except Dropped as reason:
                outcome = f"The draft was dropped because {reason}"
            self.rounds.append(f"Round {len(self.rounds) + 1}: {outcome.removesuffix('.')}.")
            self.note(self.rounds[-1])
        return None if best.version is self.baseline else await self._final_test(before, best.version)

    async def _better(self, best: Tried, draft: Version, practice: list[Case]) -> tuple[Tried, str]:
        tried = Tried(draft, await self.try_out(draft, practice))
        if failure := failure_of(tried.trial, practice):
            raise Dropped(failure)
        right, to_beat = count_right(tried.trial, practice), count_right(best.trial, practice)
        score = f"The draft has {right} of {len(practice)} practice cases right"
        return (tried, f"{score}, the best so far") if right > to_beat else (best, f"{score}, no more than {to_beat}")

    async def _baseline_to_beat(self) -> Tried:
        """Stops before more is paid for, if not even a perfect draft could win."""
        before = await self._ask(self.baseline, self.split.held_out)
        cases = answered(before.trial, self.split.held_out)
        wrong = len(cases) - count_right(before.trial, cases)
        if wrong < FEWEST_TO_WIN:
            enough = math.ceil(sum(map(len, self.split)) * 2 * FEWEST_TO_WIN / max(1, wrong) / 10) * 10
            raise malformed(
                f"Too few labels: only {wrong} of {len(cases)} held-out cases are wrong, and a draft has to fix "
                f"{FEWEST_TO_WIN}. It would take {'about' if wrong else 'more than'} {enough} cases to show that half "
                "of the errors were gone."
            )
        return before

    async def _final_test(self, before: Tried, draft: Version) -> FinalTest:
        """A call that fails can count against the draft, but never for it."""
        cases = answered(before.trial, self.split.held_out)
        after = await self._ask(draft, cases)
        return FinalTest(before, after, cases, compare(before.trial, after.trial, cases))

    async def _ask(self, version: Version, cases: list[Case]) -> Tried:
        trial = await self.try_out(version, cases)
        if failure := failure_of(trial, cases):
            raise malformed(f"{failure} Put that right. {RESUMES}")
        return Tried(version, trial)
