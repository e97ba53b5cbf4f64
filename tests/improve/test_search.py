"""The search in process, with a model whose accuracy under each wording is known."""

import asyncio
import itertools
import json
import random

import pytest

from gateway.batch.outcome import RowOutcome
from gateway.evals.cases.cases import Case
from gateway.evals.trials import Trial
from gateway.improve.copying import copied_text
from gateway.improve.search import Search
from gateway.improve.split import split_cases
from gateway.improve.versions import Version
from tests.support import needs

CASES = [Case(number, b'"case %d"' % number, {"it": True}) for number in range(200)]
SPLIT = split_cases(CASES)
OUTCOMES = {right: RowOutcome(values={"it": right}) for right in (True, False)}


async def share_written(runs, rounds, accuracy):
    """The baseline is right 70% of the time. Each draft is right on other cases, with the chance `accuracy`."""
    chance, numbers, written = random.Random(rounds), itertools.count(), 0

    class Writer:
        async def draft(self, _best, practice, _rounds):
            assert practice == SPLIT.practice
            return Version(accuracy, str(next(numbers)))

    async def try_out(version, cases):
        outcomes = {case.state: OUTCOMES[chance.random() < version.schema] for case in cases}
        return Trial(None, None, outcomes=outcomes)

    for _ in range(runs):
        test = await Search(Version(0.7, ""), SPLIT, try_out, lambda _: None).with_author(Writer(), rounds)
        written += bool(test and test.paired.is_win)
    return written / runs


@pytest.mark.parametrize("rounds", [1, 3, 30])
def test_drafts_that_are_no_better_are_seldom_written_however_many_are_tried(rounds):
    if rounds > 1:
        needs.slow("it simulates a thousand long runs")
    assert asyncio.run(share_written(1000, rounds, 0.7)) <= 0.05


def test_a_better_draft_is_usually_written():
    assert asyncio.run(share_written(100, 3, 0.9)) >= 0.85


def test_a_state_keeps_its_side_however_it_is_spelt_and_whatever_is_added():
    respelt = [Case(0, case.state.upper().replace(b" ", b",  "), case.gold) for case in CASES]
    assert split_cases(CASES + respelt) == SPLIT
    assert {case.row for case in split_cases(CASES[:100]).held_out} < {case.row for case in SPLIT.held_out}


@pytest.mark.parametrize(
    ("state", "draft", "is_copy"),
    [
        ("My kettle has exploded!", "As in: my KETTLE has exploded", True),
        ({"notes": ["ask ann@example.com"]}, "Sent by ann@example.com", True),
        ("order 5512345 is late", "Like 5512345", True),
        (
            "So the thing that you sent last week arrived in pieces. Why?",
            "The thing that you sent last week arrived",
            True,
        ),
        ("我的订单已经两个星期了还没有送到", "例如：我的订单已经两个星期了还没有送到", True),  # noqa: RUF001
        ("Ring me on 555-0104-22 about it", "Such as 555 0104 22", True),
        ("你好我叫王小明住在北京市朝阳区建国路请退款", "例如我叫王小明住在北京市朝阳区建国路", True),
        ("setting up direct deposit", "Setting up direct deposit", False),
        ("My kettle has exploded!", "A kettle is broken", False),
    ],
)
def test_a_copy_is_told_from_common_words(state, draft, is_copy):
    assert bool(copied_text(f"direct_deposit: {draft}", "direct_deposit:", [json.dumps(state).encode()])) is is_copy
