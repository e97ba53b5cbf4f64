"""The ledger as a stored thing: its format, its privacy, its retention."""

import resource
import sqlite3
import stat
import time
from contextlib import closing

import pytest

from gateway.domain.records import id_prefix
from gateway.store.tables import DAY_US
from tests.support.needs import ROOT
from tests.support.process import eventually


def sqlite(site):
    (site.folder / "data").mkdir(exist_ok=True)
    return closing(sqlite3.connect(site.folder / "data" / "ledger.sqlite", isolation_level=None))


def test_a_format_1_ledger_opens_whole(site):
    with sqlite(site) as database:
        database.executescript((ROOT / "tests" / "formats" / "ledger-1.sql").read_text())
    gateway = site.serve(top={"ledger": {"retention_days": 100_000}})
    paid, hit, route, failed = gateway.get("/v1/runs/stored-run").json()["steps"]
    assert (paid["value"], paid["feedback"]) == ({"step": "refund", "urgent": True}, {"value": {"step": "human"}})
    assert (paid["state"], [*paid["questions"]["step"]["options"]][:2]) == ("urgent refund", ["refund", "lookup"])
    assert (hit["cache"], route["branch"], failed["error"]["reason"]) == ("hit", "delivery", "not_found")
    (usage,) = gateway.get("/v1/usage").json()["items"]
    assert (usage["decisions"], usage["costUsd"]) == (4, pytest.approx(paid["costUsd"] + route["costUsd"]))


def test_a_ledger_from_a_newer_release_is_left_alone(site):
    site.configure().run("ask", "next-step", "x")
    with sqlite(site) as database:
        database.execute("UPDATE decide_ledger_version SET version_num = '99'")
    refused = site.run("serve", "--port", "0")
    assert refused.code == 1 and "newer release" in refused.stderr


def test_a_secret_in_a_state_is_stored_nowhere_and_the_files_are_private(site, gateway):
    gateway.decide("my password is hunter2")
    gateway.decide("hunter2", questions={"": {}})
    gateway.get("/v1/decisions")
    files = list((site.folder / "data").iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert not any(b"hunter2" in path.read_bytes() for path in files)
    assert "hunter2" not in gateway.stderr + gateway.get("/metrics").text


def test_retention_deletes_old_records_and_keeps_their_totals(site):
    gateway = site.serve(top={"ledger": {"retention_days": 30}})
    old, recent = (gateway.decide(run, headers={"decide-run-id": run}).json()["id"] for run in ("old", "recent"))
    gateway.get("/v1/runs")  # a read stores what is waiting
    gateway.kill()
    with sqlite(site) as database:
        for decision, days in ((old, 32), (recent, 29)):
            aged = id_prefix(time.time_ns() // 1000 - days * DAY_US)
            database.execute("UPDATE decisions SET id = ? WHERE id = ?", (aged, decision))
            database.execute("UPDATE runs SET first_id = ? WHERE first_id = ?", (aged, decision))
    gateway = site.start()
    eventually(lambda: [it["id"] for it in gateway.get("/v1/decisions").json()["items"]] == [recent])
    assert [it["id"] for it in gateway.get("/v1/runs").json()["items"]] == ["recent"]
    assert gateway.get("/v1/usage").json()["items"][0]["decisions"] == 2


def test_decisions_go_on_while_the_database_is_locked(site, gateway):
    with sqlite(site) as database:
        database.execute("BEGIN IMMEDIATE")
        ids = [gateway.decide(number).json()["id"] for number in range(5)]
        eventually(lambda: gateway.metric("decide_ledger_up") == 0)
        assert gateway.get("/readyz").status_code == 200
        assert gateway.get(f"/v1/decisions/{ids[-1]}").json()["id"] == ids[-1]
    eventually(lambda: gateway.metric("decide_ledger_up") == 1)
    assert [it["id"] for it in site.run("decisions", "--json").json()["items"]] == ids[::-1]


def test_on_sqlite_a_paid_answer_waits_for_the_spool_and_not_for_a_commit(site, gateway):
    with sqlite(site) as database:
        database.execute("BEGIN IMMEDIATE")
        answer = gateway.decide().json()
        gateway.kill()
    (spool,) = (site.folder / "data").glob("*.spool")
    assert answer["id"] in spool.read_text() and "ledger is down" not in gateway.stderr
    assert [record["id"] for record in site.run("decisions", "--json").json()["items"]] == [answer["id"]]
    assert not spool.exists()


def test_commands_show_a_routers_real_branch_and_say_why_they_show_nothing(site):
    assert "There is no ledger at" in site.configure().run("usage").stderr and not (site.folder / "data").exists()
    site.run("ask", "support-desk", "unclear")
    assert "ask_human: a person chooses" in site.run("decisions").stdout
    assert "did you mean support?" in site.run("decisions", "--workspace", "suport").stderr


def test_records_outlast_a_disk_that_is_full_for_a_while(gateway):
    ids = [gateway.decide("before").json()["id"]]
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))  # half a line fits
    ids += [gateway.decide(number).json()["id"] for number in range(5)]
    eventually(lambda: gateway.metric("decide_ledger_up") == 0)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    eventually(lambda: gateway.metric("decide_ledger_up") == 1)
    assert [record["id"] for record in gateway.records()] == ids[::-1]
