"""Rounding is allowed for, and no more: a confidence or a sum must be one that a real distribution could give."""

import json
import random

import msgspec
import pytest

from gateway.upstream.calling.checks import checked_answers
from providers import Answer, Choice, ChoiceAnswer, ProviderError, Question, Score, ScoreAnswer
from providers.confidence import choice_confidence
from tests.support import needs


def check_choice(shares, confidence=0.0):
    by_option = {str(index): share for index, share in enumerate(shares)}
    answer = ChoiceAnswer(max(by_option, key=by_option.get), by_option, confidence)
    return checked_answers({"q": Choice(criteria=dict.fromkeys(by_option))}, {"q": answer})["q"]


@pytest.mark.parametrize(
    ("shares", "stated", "passed_on"),
    [([0.34, 0.33, 0.33], 0.99, 0.01), ([0.6, 0.4], 0.75, 0.2), ([0.9, 0.1], 0.9, 0.9), ([0.9, 0.1], 0.3, 0.3)],
)
def test_a_confidence_that_the_probabilities_do_not_support_is_lowered(shares, stated, passed_on):
    assert check_choice(shares, stated).confidence == passed_on


@pytest.mark.parametrize(("shares", "passed_on"), [([0.5, 0, 0, 0, 0.5], 0), ([0, 0.2, 0.6, 0.2, 0], 0.6667)])
def test_a_scores_confidence_is_held_against_its_spread(shares, passed_on):
    answer = ScoreAnswer(2, {str(level): share for level, share in enumerate(shares)}, 0.95)
    assert checked_answers({"q": Score(criteria=[*"abcde"])}, {"q": answer})["q"].confidence == passed_on


@pytest.mark.parametrize(
    "shares",
    [[1, 1] + [1e-9] * 253, [1, 1] + [0.001] * 253, [0.015] * 100, [0.51] + [0.01] * 99, [0.003] * 200, [0.5, 1e999]],
    ids=lambda shares: f"{sum(shares):.2f} over {len(shares)}",
)
def test_a_sum_that_no_distribution_rounds_to_is_refused(shares):
    with pytest.raises(ProviderError, match="not a distribution"):
        check_choice(shares)


def test_every_rounded_distribution_passes_unchanged():
    chance = random.Random(1)
    for _ in range(500):
        sharpness, decimals = chance.choice([1, 5, 50]), chance.choice([2, 3, 4])
        weights = [chance.random() ** sharpness for _ in range(chance.choice([2, 3, 10, 77, 255]))]
        total = sum(weights)
        exact = [weight / total for weight in weights]
        confidence = round(choice_confidence(exact), decimals)
        assert check_choice([round(share, decimals) for share in exact], confidence).confidence == confidence


@pytest.mark.parametrize("name", ["recorded_jev_choice_banking77.jsonl", "recorded_jev_noul_sms.jsonl"])
def test_every_recorded_answer_passes_unchanged(name):
    cases = [json.loads(line) for line in needs.data(f"labelled/{name}").read_bytes().splitlines()]
    assert cases
    for case in cases:
        for question, answer in case["recorded"].items():
            if top := answer.get("top_probability"):  # the others were not recorded, so they share the rest
                options = case["questions"][question]["criteria"]
                rest = dict.fromkeys(options, (1 - top) / (len(options) - 1))
                answer["probabilities"] = rest | {answer["choice"]: top}
        recorded = msgspec.convert(case["recorded"], dict[str, Answer])
        assert checked_answers(msgspec.convert(case["questions"], dict[str, Question]), recorded) == recorded
