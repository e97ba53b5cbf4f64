"""What the quality of a schema is worked out from, on made-up ledgers."""

from datetime import timedelta
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from gateway.domain.records import AnswerMeta, FirstAnswer, Source
from gateway.domain.schemas import Schema
from gateway.quality.charts import coverage_chart, history_chart, reliability_chart
from gateway.quality.evidence import reliability
from gateway.quality.history import error_history
from gateway.quality.rollout_reports import rollout_report
from gateway.quality.targets import list_quality, quality_of
from gateway.quality.tradeoffs import options_of, recent_evidence
from gateway.store.labels import add_labels
from gateway.store.rows.storing import store
from gateway.workspaces.rollouts import RolloutName
from tests.support.records import MIDNIGHT, QUESTIONS, attempt, empty_url, opened, row

SCHEMA = Schema(
    name="next-step",
    version=1,
    label="next-step@1",
    description=None,
    questions=QUESTIONS,
    thresholds={"step": 0.7, "tone.urgent": 0.7},
    max_errors={"step": 0.05},
    model=None,
    routing=None,
)
SUPPORT = SimpleNamespace(
    name="support", served_schemas=[SCHEMA], audit_rate=0, escalation=None, standings={}, rollouts={}, model_name=str
)
CONFIG = SimpleNamespace(schemas={SCHEMA.label: SCHEMA}, workspaces={"support": SUPPORT})
CENT = 10**10


@pytest.fixture
def ledger(tmp_path):
    with opened(empty_url("sqlite", tmp_path)) as connection:
        yield connection


def keep(ledger, rows, label=None):
    store(ledger, rows)
    ledger.commit()
    for kept in rows if label else []:
        add_labels(ledger, "support", kept.id, {"step": label}, "app")


def steps(ledger):
    return {item.model: item for item in list_quality(ledger, CONFIG, None).items if item.question == "step"}


def audit_of(ledger, model):
    found = quality_of(ledger, CONFIG, "support", "next-step@1", "step")
    return next(audit for audit, item in found if item.model == model)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_labels_count_in_the_order_of_their_decisions(kind, tmp_path):
    with opened(empty_url(kind, tmp_path)) as ledger:
        keep(ledger, [row(hour, audit=True) for hour in range(70, 80)], "lookup")
        keep(ledger, [row(hour, audit=True) for hour in range(70)], "refund")
        keep(ledger, [row(90, audit=True, model="other")])
        assert (steps(ledger)["jev"].status, steps(ledger)["other"].status) == ("broken", "unknown")
        history = error_history(audit_of(ledger, "jev"))
    statuses = {snapshot.labelled: snapshot.status for snapshot in history}
    assert [statuses[count] for count in (58, 60, 80)] == ["unknown", "holds", "broken"]
    assert history[0].time == MIDNIGHT + timedelta(hours=1)
    marks = [dot.get("class") for dot in ElementTree.fromstring(history_chart(history, 0.05)).iter("circle")]
    assert (len(marks), marks[0], marks[-1]) == (40, "dot", "broken")


def test_a_model_is_retired_when_replaced_but_not_when_it_is_seldom_asked(ledger):
    models = ["old"] * 50 + ["new"] * 100 + ["rare"] + ["new"] * 100 + ["rare"] + ["new"] * 250
    keep(ledger, [row(hour, audit=True, model=model) for hour, model in enumerate(models)])
    assert {model: item.retired for model, item in steps(ledger).items()} == {"old": True, "new": False, "rare": False}


def test_what_other_thresholds_would_accept_and_cost(ledger):
    def meta(confidence):
        return {"step": AnswerMeta(confidence=confidence), "tone.urgent": AnswerMeta(probability=1.0)}

    def decided(confidence):
        return row(audit=True, meta=meta(confidence), attempts=[attempt(CENT)])

    escalated = row(
        audit=True,
        meta=meta(0.99),
        attempts=[attempt(CENT), attempt(10 * CENT, escalation=True)],
        escalated=["step"],
        escalated_to=Source("big", "big"),
        first_answers={"step": FirstAnswer("lookup", AnswerMeta(confidence=0.55), 0.7)},
    )
    keep(ledger, [decided(0.96), decided(0.75), escalated], "refund")
    keep(ledger, [decided(0.96)])
    audit = audit_of(ledger, "jev")
    found = {
        option.threshold: (option.accepted, option.labelled, option.wrong, round(option.cost_per_thousand_usd, 6))
        for option in options_of(ledger, audit, SCHEMA, 0.7, escalates=True)
    }
    assert [found[threshold] for threshold in (0.5, 0.7, 0.9)] == [(1, 3, 1, 10), (0.75, 2, 0, 35), (0.5, 1, 0, 60)]
    assert options_of(ledger, audit_of(ledger, "big"), SCHEMA, 0.7, escalates=True) == []
    alone = options_of(ledger, audit, SCHEMA, 0.7, escalates=False)
    assert {round(option.cost_per_thousand_usd, 6) for option in alone} == {10}
    evidence = recent_evidence(audit)
    for chart in (reliability_chart(reliability(evidence.answers)), coverage_chart(evidence.cuts(), 0.05, 0.7)):
        assert len([*ElementTree.fromstring(chart).iter("circle")]) == 3


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_shadow_is_scored_by_its_parents_labels_and_its_late_bill_is_not(kind, tmp_path):
    name = RolloutName("shadow", SCHEMA.label, SCHEMA.label, "other", None)
    parents = [row(hour, variant="baseline", rollout=name.identity, audit=hour > 0) for hour in range(30)]
    of_candidate = {"purpose": "shadow", "variant": "candidate", "rollout": name.identity, "step": "lookup"}
    shadows = [row(40, parent=parent.id, **of_candidate) for parent in parents[:3]]
    late_bill = row(41, parent=parents[3].id, purpose="shadow", is_late_bill=True)
    with opened(empty_url(kind, tmp_path)) as ledger:
        keep(ledger, [*shadows, late_bill])
        keep(ledger, parents, "refund")
        report = rollout_report(ledger, CONFIG, "support", name)
    assert [(side.audited, side.audited_wrong, side.labelled) for side in (report.baseline, report.candidate)] == [
        (2, 0, 30),
        (2, 2, 3),
    ]
