"""Backing a ledger up, and moving it to PostgreSQL."""

import itertools
import sqlite3
import stat
import threading
from contextlib import closing, contextmanager

from msgspec import UNSET, Raw
from sqlalchemy import select

from gateway.store import tables
from gateway.store.labels import add_feedback, add_labels
from gateway.store.reading.paging import EPOCH
from gateway.store.reading.queries import find_decision
from gateway.store.rows.storing import store
from gateway.store.upkeep.copy import copy_ledger
from gateway.store.upkeep.erasure import erase_subject
from gateway.store.upkeep.pruning import prune
from tests.support.load import ask_all, in_background
from tests.support.needs import ROOT, slow
from tests.support.process import eventually
from tests.support.records import MIDNIGHT, empty_url, opened, row
from tests.support.site import DOLLAR_A_CALL, connection


@contextmanager
def under_load(gateway, upstream, key=None):
    done = threading.Event()
    upstream.delay = 0.02
    load = in_background(ask_all, gateway, itertools.count(), at_once=2, until=done.is_set, key=key)
    try:
        eventually(lambda: len(upstream.calls) > 10)
        yield
    finally:
        done.set()
    assert {answer.status for answer in load.result()} == {200}


def contents(ledger):
    ledger.rollback()
    copied = set(tables.metadata.sorted_tables) - {tables.counters}  # a copy moves those on
    return {table.name: sorted(map(repr, ledger.execute(select(table)))) for table in copied}


def test_after_a_copy_from_a_live_ledger_usage_traces_and_a_spent_budget_are_the_same(site, postgres, upstream):
    connections = {"main": connection(upstream, **DOLLAR_A_CALL)}
    settings = {"budget": {"usd": 2, "per": "month"}, "others": {"sales": {}}}
    site.environment["NEW_LEDGER"] = postgres.url
    old = site.serve(connections, **settings)
    answers = [old.decide(number, headers={"decide-run-id": "r"}) for number in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 402]
    with under_load(old, upstream, "key-of-sales"):
        first = site.run("ledger", "copy", "--to-env", "NEW_LEDGER")
    assert first.code == 0 and "Decisions: " in first.stderr and "ledger-password" not in first.stderr
    old.post(f"/v1/decisions/{answers[0].json()['id']}/labels", json={"value": {"step": "human"}})

    def seen(gateway):
        paths = ("/v1/usage?by=day,key,model,connection", "/v1/runs/r", "/v1/decisions?labelled=true")
        return [gateway.get(path).json() for path in paths], gateway.records("key-of-sales")

    before = seen(old)
    old.kill()
    assert site.run("ledger", "copy", "--to-env", "NEW_LEDGER").code == 0
    site.keep_ledger_in(postgres.url)
    site.environment["DECIDE_DATA_DIR"] = str(site.folder / "another-disk")
    new = site.serve(connections, **settings)
    assert seen(new) == before and new.decide("more").status_code == 402
    assert "names the ledger itself" in site.run("ledger", "copy", "--to-env", "NEW_LEDGER").stderr
    assert "pg_dump" in site.run("ledger", "backup", site.folder / "backup").stderr


def test_a_second_copy_brings_every_change_and_a_third_changes_nothing(tmp_path):
    with opened(empty_url("sqlite", tmp_path)) as source, opened(empty_url("postgresql", tmp_path)) as target:

        def copy():
            source.commit()
            return copy_ledger(source, target.engine, lambda done, total: None)

        erased, labelled = row(1, subject="zelda", state=Raw(b'"hello"'), run="z"), row(2, audit=True, run="long")
        store(source, [row(-30, run="long"), erased, labelled])
        prune(source, (MIDNIGHT - EPOCH).days)
        assert copy() == 2
        add_labels(source, None, labelled.id, {"step": "lookup"}, "ann")
        add_feedback(source, None, labelled.id, {"step": "lookup"})
        source.commit()
        erase_subject(source.engine, None, "zelda")
        store(source, [row(3, run="long")])
        assert (copy(), copy()) == (1, 0)
        assert contents(target) == contents(source)
        assert find_decision(target, None, erased.id).state is UNSET


def test_a_format_1_ledger_is_copied_as_it_is_without_being_upgraded(site, postgres):
    slow("it runs five commands")
    (site.folder / "data").mkdir()
    with closing(sqlite3.connect(site.folder / "data" / "ledger.sqlite")) as database:
        database.executescript((ROOT / "tests" / "formats" / "ledger-1.sql").read_text())
    site.environment["NEW_LEDGER"] = postgres.url
    assert "Copied 4 new" in site.configure().run("ledger", "copy", "--to-env", "NEW_LEDGER").stdout
    commands = (("usage", "--by", "model", "--json"), ("trace", "stored-run", "--json"))
    before = [site.run(*command).json() for command in commands]
    site.keep_ledger_in(postgres.url)
    assert [site.configure().run(*command).json() for command in commands] == before


def test_a_backup_of_a_live_ledger_is_whole_private_and_has_what_was_in_the_spool(site, gateway, upstream):
    file = site.folder / "backup.sqlite"
    with under_load(gateway, upstream):
        answer = gateway.decide("just before").json()
        assert site.run("ledger", "backup", file).code == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and "exists already" in site.run("ledger", "backup", file).stderr
    with opened(f"sqlite:///{file}") as backup:
        assert backup.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        assert find_decision(backup, None, answer["id"]).cost_usd == answer["costUsd"]
        sums = [
            backup.exec_driver_sql(f"SELECT sum(cost) FROM {name}").scalar() for name in ("decisions", "daily_usage")
        ]
        assert sums[0] == sums[1]


def test_a_copy_keeps_the_newer_feedback_whichever_side_has_it(tmp_path):
    with opened(empty_url("sqlite", tmp_path / "a")) as source, opened(empty_url("sqlite", tmp_path / "b")) as target:
        rows = [row(1), row(2)]
        store(source, rows)
        store(target, rows)
        for made, order in zip(rows, [(source, target), (target, source)], strict=True):
            for ledger, step in zip(order, ("lookup", "refund"), strict=True):
                add_feedback(ledger, None, made.id, {"step": step})
                ledger.commit()
        copy_ledger(source, target.engine, lambda done, total: None)
        assert [find_decision(target, None, made.id).feedback for made in rows] == [{"value": {"step": "refund"}}] * 2
