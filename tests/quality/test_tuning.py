"""The tuner and the guard's test, against known error rates."""

import random
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from gateway.domain.records import LabelRecord, id_prefix
from gateway.domain.standings import Standing, Stream
from gateway.quality.audits import Audit
from gateway.quality.comparison import Counts, is_shown_commoner
from gateway.quality.tuner import EXTRA_DRAWS, Tuner
from gateway.quality.tuning import is_stalled, with_tuned_threshold
from gateway.store.reading.paging import microseconds
from gateway.store.rows.audited_answers import AuditedAnswer
from tests.quality.test_queries import SCHEMA

NOW = datetime(2026, 11, 20, tzinfo=UTC)
LEARNING = Standing(terms="", tuning="learning")


def tuned(seed, errors, labels):
    """The threshold after each label. `errors` is the true error at each certainty."""
    chance, tuner = random.Random(seed), Tuner(0.1)
    for _ in range(labels):
        certainty = chance.choice([*errors])
        tuner.add(certainty, chance.random() < errors[certainty])
        yield tuner.threshold


def test_a_threshold_just_above_the_target_is_seldom_used_although_every_label_is_looked_at():
    assert sum(any(tuned(seed, {0.3: 0.105}, 500)) for seed in range(100)) <= 5


def test_it_finds_the_lowest_threshold_that_keeps_the_target():
    found = [[*tuned(seed, {0.99: 0.01, 0.8: 0.05, 0.5: 0.5}, 800)] for seed in range(10)]
    assert [thresholds[-1] for thresholds in found] == [0.8] * 10
    assert all(threshold is None or threshold > 0.5 for thresholds in found for threshold in thresholds)


def test_a_spell_of_easy_cases_does_not_let_in_answers_that_were_always_wrong():
    tuner = Tuner(0.05)
    for number in range(2000):
        is_hard = number < 400 and number % 2 == 0
        tuner.add(0.4 if is_hard else 0.9, is_hard)
    assert (tuner.threshold, tuner.tuning) == (0.9, "steady")


def test_it_stops_drawing_more_where_no_threshold_qualifies():
    tuner = Tuner(0.1)
    assert tuner.draws_more() and not tuner.draws_more(waiting=EXTRA_DRAWS)
    for number in range(EXTRA_DRAWS):
        tuner.add(0.3, number % 2 == 0)
    assert (tuner.threshold, tuner.draws_more(), tuner.labels_to_lower()) == (None, False, None)


def audit(labels, age=timedelta(hours=1), blind=True):
    """Of answers that all say refund. None is one that waits for its label."""
    answers = []
    for number, value in enumerate(labels):
        answer = AuditedAnswer("jev", "refund", 0.9, None, False, False, "", is_waiting=value is None)
        answer.decision_id = f"{id_prefix(microseconds(NOW - age) + number)}{0:012x}"
        answer.label = value and LabelRecord(value, "reviewer", NOW - age, blind)
        answers.append(answer)
    config = SimpleNamespace(workspaces={}, schemas={SCHEMA.label: replace(SCHEMA, automatic=frozenset(["step"]))})
    return Audit(config, "support", Stream(SCHEMA.label, "step", "jev"), answers, None)


@pytest.mark.parametrize(
    ("evidence", "threshold"),
    [
        (audit(["refund"] * 200), 0.9),
        (audit(["refund"] * 200 + [None] * 50), 0.9),
        (audit(["refund", "refund", "refund", None] * 100), None),  # reviewers may have left the wrong ones for later
        (audit(["refund"] * 200, blind=False), None),
        (audit(["refund"] * 200, age=timedelta(days=2)), None),
    ],
)
def test_only_fresh_blind_labels_with_no_gaps_lower_a_threshold(evidence, threshold):
    assert with_tuned_threshold(evidence, LEARNING, NOW).threshold == threshold


def test_old_labels_still_raise_a_threshold_and_count_when_it_first_becomes_automatic():
    old = timedelta(days=2)
    standing = with_tuned_threshold(audit(["refund"] * 200, old), Standing(terms=""), NOW)
    assert (standing.threshold, standing.cause) == (0.9, "proven")
    standing = with_tuned_threshold(audit(["refund"] * 200 + ["lookup"] * 9, old), standing, NOW)
    assert (standing.threshold, standing.cause) == (None, "errors")


def test_it_says_what_it_is_waiting_for():
    assert audit([None, "refund", None, "refund", None]).replay.passed_over == 2
    assert audit([]).replay.tuner.labels_to_lower() and not audit(["lookup"] * 196).replay.tuner.labels_to_lower()
    days = timedelta(days=2)
    cases = audit(["refund", None], days), audit(["refund"], days), audit(["refund", None])
    assert [is_stalled(case, NOW) for case in cases] == [True, False, False]


@pytest.mark.parametrize(("ratio", "least", "most"), [(1, 0, 5), (3, 95, 100)])
def test_a_side_is_shown_worse_only_if_it_is(ratio, least, most):
    def is_ever_shown(chance):
        ours = theirs = 0
        for look in range(1, 31):
            ours += sum(chance.random() < 0.05 * ratio for _ in range(10))
            theirs += sum(chance.random() < 0.05 for _ in range(40))
            if is_shown_commoner([Counts(ours, 10 * look, theirs, 40 * look)], 0.05):
                return True
        return False

    assert least <= sum(is_ever_shown(random.Random(seed)) for seed in range(100)) <= most


def test_an_outage_of_both_sides_is_not_blamed_on_the_one_whose_share_was_raised():
    assert not is_shown_commoner([Counts(0, 100, 0, 9900), Counts(500, 500, 500, 500)], 0.05)
