"""Rows in process: labels, retention, large records, and floods of refusals."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from msgspec import Raw
from sqlalchemy import func, select

from gateway.domain.caveats import Caveat
from gateway.domain.errors import ErrorBody, GatewayError
from gateway.domain.question_format import YesNoQuestion, read_questions
from gateway.domain.records import AnswerMeta, FirstAnswer, Source
from gateway.store import tables
from gateway.store.labels import add_labels
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import EPOCH, Window
from gateway.store.reading.queries import find_decision, find_run
from gateway.store.reading.search import matching, search
from gateway.store.reading.usage import usage
from gateway.store.rows.batches import MAX_BATCH_BYTES
from gateway.store.rows.row import to_record
from gateway.store.rows.storing import store
from gateway.store.upkeep.pruning import prune
from gateway.store.writing.refusals import STORED_PER_MINUTE, TOTAL_EVERY_SECONDS, RefusalTotals
from tests.support.records import MIDNIGHT, attempt, empty_url, opened, row

OVER_THE_LIMIT = ErrorBody("rate_limited", "workspace", "Slow down.")


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger(request, tmp_path):
    with opened(empty_url(request.param, tmp_path)) as connection:
        yield connection


def found(ledger, **filters):
    return [record.id for record in matching(ledger, "support", Filters(**filters), Window())]


def test_labels_merge_by_question_and_mark_the_audit_of_the_model_that_answered(ledger):
    first = {"step": FirstAnswer("lookup", AnswerMeta(confidence=0.5), 0.7)}
    escalated = {"escalated": ["step"], "escalated_to": Source("strong", "big"), "first_answers": first}
    drawn = row(audit=True, state=Raw(b'"hello"'), unsure=["tone.urgent"], **escalated)
    store(ledger, [drawn])
    audits = select(tables.audits.c["question", "model", "accepted", "verdict"]).order_by("question")
    assert ledger.execute(audits).all() == [("step", "big", True, "waiting"), ("tone.urgent", "jev", False, "waiting")]

    add_labels(ledger, "support", drawn.id, {"step": "lookup"}, "ann")
    labels = add_labels(ledger, None, drawn.id, {"tone": {"urgent": None}}, "bob").labels
    assert [(label.value, label.author) for label in labels.values()] == [("lookup", "ann"), (None, "bob")]
    assert [audit.verdict for audit in ledger.execute(audits)] == ["wrong", "skipped"]
    assert found(ledger, disagrees=True) == [drawn.id]

    add_labels(ledger, "support", drawn.id, {"step": "refund"}, "bob")
    assert (ledger.execute(audits).first().verdict, found(ledger, disagrees=True)) == ("right", [])

    for wrong in ({}, {"mood": None}, {"step": "absent"}, {"tone.urgent": None, "tone": {"urgent": True}}):
        with pytest.raises(GatewayError):
            add_labels(ledger, "support", drawn.id, wrong, "ann")


def test_reviewers_who_label_at_once_both_keep_their_labels(ledger):
    rows = [row() for _ in range(5)]
    store(ledger, rows)
    ledger.commit()

    def review(value):
        with ledger.engine.connect() as own:
            for decision in rows:
                add_labels(own, "support", decision.id, value, "ann")
                own.commit()

    with ThreadPoolExecutor() as pool:
        list(pool.map(review, [{"step": "lookup"}, {"tone.urgent": True}]))
    assert [len(find_decision(ledger, None, decision.id).labels) for decision in rows] == [2] * 5


def test_retention_leaves_nothing_of_a_decision_but_its_totals(ledger):
    old = row(audit=True, subject="ann", tags={"a": "b"}, run="r", state=msgspec.Raw(b'"x"'))
    store(ledger, [old])
    add_labels(ledger, None, old.id, {"step": "lookup"}, "ann")
    while prune(ledger, (MIDNIGHT - EPOCH).days + 1):
        pass
    for table in (tables.decisions, tables.search_index, tables.audits, tables.runs, tables.question_sets):
        assert ledger.scalar(select(func.count()).select_from(table)) == 0, table.name
    assert usage(ledger, None, ["connection"], Window()).items[0]["decisions"] == 1


def test_large_records_and_shared_questions_come_in_pages_of_bounded_size(ledger):
    large = "x" * (MAX_BATCH_BYTES // 3)
    questions = read_questions({"q": YesNoQuestion(large)})
    states = [row(hour, state=msgspec.Raw(msgspec.json.encode(large)), subject="ann") for hour in range(4)]
    steps = [row(hour, run="long", questions=questions) for hour in range(4)]
    store(ledger, states + steps)
    page = search(ledger, "support", Filters(subject="ann"), Window())
    assert (len(page.items), page.next) == (3, states[1].id)
    assert found(ledger, subject="ann") == [decision.id for decision in reversed(states)]
    first = find_run(ledger, "support", "long", Window())
    rest = find_run(ledger, "support", "long", Window(cursor=first.next))
    assert (len(first.steps), [step.id for step in rest.steps], rest.next) == (3, [steps[3].id], None)


def test_a_late_bill_adds_its_cost_and_no_decision(ledger):
    first = row(run="r")
    store(ledger, [first, row(run="r", parent=first.id, is_late_bill=True, attempts=[attempt(500)])])
    for window in (Window(), Window(until=MIDNIGHT.replace(hour=1))):
        (item,) = usage(ledger, None, ["model"], window).items
        assert (item["decisions"], item["costUsd"]) == (1, 1.5e-9)
    assert find_run(ledger, "support", "r", Window()).decisions == 1


def test_a_flood_of_refusals_is_stored_as_a_few_rows_and_counted_in_full(ledger):
    now, stored = [0], []
    totals = RefusalTotals(lambda: now[0])
    for number in range(STORED_PER_MINUTE + 50):
        refusal = row(error=OVER_THE_LIMIT, attempts=[], run=f"run-{number}", subject="ann")
        stored += [] if refusal.is_refusal and totals.absorb(refusal) else [refusal]
    assert not totals.absorb(row(error=OVER_THE_LIMIT, attempts=[], workspace="sales")) and not totals.take_due()
    assert not row(error=OVER_THE_LIMIT).is_refusal  # a provider was asked

    now[0] += TOTAL_EVERY_SECONDS
    (total,) = totals.take_due()
    store(ledger, [*stored, total])
    record = find_decision(ledger, "support", total.id)
    assert (len(stored), record.repeats, record.run, record.subject) == (STORED_PER_MINUTE, 50, None, None)
    for window in (Window(), Window(until=MIDNIGHT.replace(hour=1))):
        assert usage(ledger, None, ["purpose"], window).items[0]["decisions"] == STORED_PER_MINUTE + 50
    now[0] += 60
    assert not totals.absorb(refusal)


def test_a_read_between_refusals_does_not_make_a_row_of_each():
    totals, refusal, rows = RefusalTotals(lambda: 0), row(error=OVER_THE_LIMIT, attempts=[]), []
    for _ in range(1000):
        rows += totals.take_for_a_read() if totals.absorb(refusal) else [refusal]
    assert len(rows) == 2 * STORED_PER_MINUTE
    assert sum(stored.decisions for stored in rows + totals.take_all()) == 1000


def test_warnings_that_release_1_cannot_read_are_kept_beside_the_record():
    warnings = [Caveat("escalation_failed", "No answer."), Caveat("truncated", "Cut.")]
    stored = row(warnings=warnings)
    assert "escalation_failed" not in stored.record and "truncated" in stored.record
    assert to_record(stored).warnings == warnings
