"""Ledgers that earlier releases wrote open whole."""

import re
from contextlib import contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from gateway.domain.standings import STANDING, SWITCH
from gateway.store.changes import read_changes
from gateway.store.database import migrate, stored_format
from gateway.store.events import list_events
from gateway.store.labels import add_labels
from gateway.store.reading.filters import Filters
from gateway.store.reading.handoffs import list_handoffs
from gateway.store.reading.paging import Window
from gateway.store.reading.queries import find_run
from gateway.store.reading.search import matching
from gateway.store.reading.usage import usage
from gateway.store.snapshot import reading
from gateway.store.tables import REVISION, VERSION_TABLE, audits, metadata, shadow_agreement
from gateway.store.upkeep import backfill as backfill_module
from gateway.store.upkeep.backfill import backfill
from gateway.workspaces.issued_keys import ISSUED_KEY
from tests.support.needs import ROOT, slow
from tests.support.process import eventually
from tests.support.records import empty_url, opened


@contextmanager
def sample(name, kind, folder, migrated=True):
    """The samples are SQLite's dumps. PostgreSQL gets the same statements in its own dialect."""
    script = (ROOT / "tests" / "formats" / name).read_text()
    if kind == "postgresql":
        script = re.sub(r"(?<!\w)WITHOUT ROWID|CREATE TRIGGER .*", "", script)
        script = script.replace("(version_num);", "(version_num TEXT);")
    with opened(empty_url(kind, folder), migrated=False) as ledger:
        driver = ledger.connection.driver_connection
        (driver.executescript if kind == "sqlite" else driver.execute)(script)
        driver.commit()
        if migrated:
            migrate(ledger.engine)
        yield ledger


def found(ledger, **filters):
    return list(matching(ledger, None, Filters(**filters), Window()))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("name", [None, "ledger-1.sql", "ledger-2.sql", "ledger-3.sql"])
def test_new_and_migrated_ledgers_have_the_tables_that_the_code_expects(kind, name, tmp_path):
    with sample(name, kind, tmp_path) if name else opened(empty_url(kind, tmp_path)) as ledger:
        context = MigrationContext.configure(ledger, opts={"version_table": VERSION_TABLE})
        differences = [change for change in compare_metadata(context, metadata) if "alembic_version" not in str(change)]
        assert (context.get_current_revision(), differences) == (REVISION, [])


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_format_1_opens_whole_and_becomes_searchable(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(backfill_module, "_ROWS_AT_ONCE", 3)
    with sample("ledger-1.sql", kind, tmp_path) as ledger:
        paid, hit, route, failed = find_run(ledger, "support", "stored-run", Window()).steps
        assert (paid.value, paid.feedback) == ({"step": "refund", "urgent": True}, {"value": {"step": "human"}})
        assert (bytes(paid.state), [*paid.questions["step"].options][:2]) == (b'"urgent refund"', ["refund", "lookup"])
        assert (hit.cache, route.branch, failed.error.reason) == ("hit", "delivery", "not_found")
        by_model = usage(ledger, None, ["model"], Window())
        assert len(found(ledger)) == sum(item["decisions"] for item in by_model.items) == 4

        add_labels(ledger, None, paid.id, {"step": "human"}, "ann")  # before the backfill has reached it
        while backfill(ledger):
            assert usage(ledger, None, ["model"], Window()) == by_model
        assert [record.id for record in found(ledger, answer=("step=refund",))] == [hit.id, paid.id]
        assert [record.id for record in found(ledger, disagrees=True)] == [paid.id]
        _, main = usage(ledger, None, ["connection"], Window()).items
        assert (main["decisions"], main["costUsd"]) == (3, pytest.approx(paid.cost_usd + route.cost_usd))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_command_reads_format_1_and_leaves_it_as_it_is(kind, tmp_path):
    with sample("ledger-1.sql", kind, tmp_path, migrated=False) as ledger:
        with reading(ledger.engine.url, tmp_path) as snapshot:
            assert len(found(snapshot, answer=("step=refund",))) == 2
            assert sum(item["decisions"] for item in usage(snapshot, None, ["connection"], Window()).items) == 4
        assert stored_format(ledger) == "1"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_format_2_opens_whole(kind, tmp_path):
    with sample("ledger-2.sql", kind, tmp_path) as ledger:
        (drawn,) = found(ledger, subject="customer-81", tag=("ticket=4410",), answer=("step=refund",), disagrees=True)
        assert (bytes(drawn.state), drawn.thresholds["step"], drawn.variant) == (b'"urgent refund"', 0.7, "baseline")
        assert {name: label.value for name, label in drawn.labels.items()} == {"step": "human", "urgent": None}
        verdicts = select(audits.c.verdict).where(audits.c.decision_id == drawn.id).order_by(audits.c.question)
        assert ledger.scalars(verdicts).all() == ["wrong", "skipped"]
        (escalated,) = found(ledger, escalated=True)
        assert (escalated.escalated_to.connection, escalated.first_answers["step"].threshold) == ("strong", 0.7)
        (still_unsure,) = found(ledger, unsure=True, run="stored-run")
        assert [warning.code for warning in still_unsure.warnings] == ["escalation_failed"]
        assert {shadow.parent for shadow in found(ledger, purpose="shadow")} == {
            drawn.id,
            escalated.id,
            still_unsure.id,
        }
        assert ledger.scalars(select(shadow_agreement.c.compared)).all() == [3, 3]
        items = usage(ledger, None, ["connection", "purpose"], Window()).items
        assert [(item["connection"], item["purpose"], item["decisions"], item["costUsd"] > 0) for item in items] == [
            ("main", "live", 3, True),
            ("main", "shadow", 3, True),
            ("strong", "live", 0, True),
        ]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_format_3_opens_whole(kind, tmp_path):
    with sample("ledger-3.sql", kind, tmp_path) as ledger:
        (answered,) = found(ledger, subject="customer-81")
        history = [(it.author, it.value, it.withdrawn and it.withdrawn.by) for it in answered.label_history]
        assert history == [("first", "lookup", None), ("first", True, None), ("lead", "human", "lead")]
        waiting, ended = list_handoffs(ledger, "support", None, None, Window()).items
        assert (waiting.status, ended.id, ended.value) == ("open", answered.id, {"step": "lookup", "urgent": True})
        events = list_events(ledger, "support")
        assert (len(events), events[1].type, events[1].data["tags"]) == (6, "handoff.answered", {"ticket": "4410"})
        changes = read_changes(ledger)
        assert changes.of(ISSUED_KEY, "support")["issued"].limits.budget.per == "day"
        assert [switch.stop.by for switch in changes.of(SWITCH, "support").values()] == ["lead"]
        assert [it.tuning for it in changes.of(STANDING, "support").values()] == ["learning", None, "learning"]


def test_an_upgrade_that_a_long_query_holds_up_is_made_later_and_loses_nothing(site, tmp_path):
    slow("it waits for a lock to time out")
    with sample("ledger-1.sql", "postgresql", tmp_path, migrated=False) as ledger:
        ledger.exec_driver_sql("SELECT count(*) FROM decisions")  # its lock lasts until the rollback
        site.keep_ledger_in(ledger.engine.url.render_as_string(hide_password=False))
        gateway = site.serve()
        answer = gateway.decide().json()
        assert gateway.metric("decide_ledger_up") == 0
        ledger.rollback()
    eventually(lambda: gateway.metric("decide_ledger_up") == 1)
    assert gateway.records()[0]["id"] == answer["id"]


def test_an_upgrade_does_not_wait_for_autovacuum(tmp_path):
    slow("it waits for autovacuum to start")
    with sample("ledger-1.sql", "postgresql", tmp_path, migrated=False) as ledger:
        run = ledger.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql
        run("ALTER TABLE decisions SET (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)")
        copy = "n::text, workspace, key_name, schema_label, model, cost, saved, unpriced, run, record"
        run(f"INSERT INTO decisions SELECT DISTINCT ON (n) {copy} FROM decisions, generate_series(1, 5000) AS n")
        try:
            for statement in ("ALTER SYSTEM SET autovacuum = on", "ALTER SYSTEM SET autovacuum_naptime = 1"):
                run(statement)
            run("SELECT pg_reload_conf()")
            vacuums = "SELECT count(*) FROM pg_stat_progress_vacuum WHERE relid = 'decisions'::regclass"
            eventually(lambda: run(f"{vacuums} AND datname = current_database()").scalar(), 120)
            assert migrate(ledger.engine) == REVISION
        finally:
            run("ALTER SYSTEM SET autovacuum = off")
            run("SELECT pg_reload_conf()")
