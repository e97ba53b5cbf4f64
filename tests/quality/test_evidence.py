"""Which drawn answers count, wait or stall, on a config from files and a made-up ledger."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import Raw

from gateway.config import ConfigSource
from gateway.config.load import load
from gateway.config.standings import with_standings
from gateway.quality.moves import find_moves, record_moves
from gateway.quality.targets import list_quality
from gateway.store.changes import read_changes
from gateway.store.events import list_events
from gateway.store.labels import add_labels
from gateway.store.rows.personal_data import remove_personal_data
from gateway.store.rows.rewriting import rewrite
from gateway.store.rows.storing import store
from tests.quality.test_known_truth import QUESTIONS
from tests.support.records import MIDNIGHT, empty_url, opened, row
from tests.support.site import connection

TWO_DAYS_AGO = (datetime.now(UTC) - MIDNIGHT) / timedelta(hours=1) - 48


@pytest.fixture
def ledger(tmp_path):
    with opened(empty_url("sqlite", tmp_path)) as made:
        yield made


@pytest.fixture
def config(site):
    (site.schemas / "next-step.v1.yaml").write_text(json.dumps({"questions": QUESTIONS}))
    hosts = {"direct": connection(site.upstream), "routed": connection(site.upstream, "openrouter")}
    return load(ConfigSource(site.configure(hosts, audit={"rate": 1}).config), read_secrets=False)


def drawn(ledger, model="jev-1.14.0"):
    made = row(TWO_DAYS_AGO, audit=True, model=model, state=Raw(b'"hello"'))
    store(ledger, [made])
    return made.id


def step(ledger, config):
    (item,) = (item for item in list_quality(ledger, config, None).items if item.question == "step")
    return item


def test_one_model_through_two_hosts_is_one_model(ledger, config):
    for model in ("jev-1.14.0", "typesafe/jev-1.14"):
        add_labels(ledger, "support", drawn(ledger, model), {"step": "refund"}, "app")
    assert step(ledger, config).labelled == 2


def test_an_answer_waits_only_while_it_has_a_state_to_review(ledger, config):
    store(ledger, [row(TWO_DAYS_AGO, audit=True, model="jev-1.14.0")])
    erased, _ = drawn(ledger), drawn(ledger)
    assert step(ledger, config).waiting == 2
    rewrite(ledger, [erased], remove_personal_data)
    assert step(ledger, config).waiting == 1


def test_a_label_in_sight_of_the_answer_neither_counts_nor_hides_an_error(ledger, config):
    corrected, sighted = drawn(ledger), drawn(ledger)
    add_labels(ledger, "support", corrected, {"step": "lookup"}, "app")
    for decision_id in (corrected, sighted):
        add_labels(ledger, "support", decision_id, {"step": "refund"}, "app", blind=False)
    item = step(ledger, config)
    assert (item.labelled, item.wrong, item.waiting, item.other_labels) == (1, 1, 1, 1)


def test_a_stall_is_told_once_although_two_replicas_see_it(ledger, config):
    def moves():
        current = with_standings(config, read_changes(ledger))
        return find_moves(ledger, current, current.workspaces["support"], current.schemas["next-step@1"], "step")

    drawn(ledger)
    for seen in (moves(), moves()):
        record_moves(ledger, "support", seen)
    (event,) = list_events(ledger, "support")
    assert (event.type, event.data["waiting"], moves()) == ("audit.stalled", 1, [])
