"""Erasing a subject, and the shorter life of states."""

import hashlib
import logging
import random
import re
import subprocess
import time

import pytest
from msgspec import UNSET, Raw

from gateway.store.local_files import LocalFiles
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window, microseconds
from gateway.store.reading.queries import find_decision, list_runs
from gateway.store.reading.search import matching
from gateway.store.reading.usage import has_records, usage
from gateway.store.rows.storing import store
from gateway.store.upkeep.erasure import erase, expire_states, purge_file
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool, SpoolFile
from gateway.telemetry.log import make_log
from tests.support.load import in_background
from tests.support.process import eventually
from tests.support.records import MIDNIGHT, empty_url, opened, row

ADMIN = {"authorization": "Bearer key-of-admin"}
ADMINS = [{"name": "platform", "sha256": hashlib.sha256(b"key-of-admin").hexdigest()}]
NOW = (time.time() - MIDNIGHT.timestamp()) / 3600  # in the hours that `row` takes


@pytest.fixture(params=["sqlite", "postgresql"])
def ledger(request, tmp_path):
    with opened(empty_url(request.param, tmp_path)) as connection:
        yield connection


def about(person, hours=NOW - 1, size=1, **fields):
    """Each thing that erasure removes holds the person's name."""
    own = {"run": f"run-{person}", "tags": {"name": person}, "state_digest": f"digest-{person}", "subject": person}
    return row(hours, state=Raw(f'"{f"I am {person}. " * size}"'.encode()), **own | fields)


def bytes_in(folder):
    """Another process reads them, as closing a file here would drop this one's locks on the ledger."""
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True).stdout


def test_an_erased_subject_is_gone_from_the_files_bytes_and_everything_else_stays(ledger, tmp_path):
    chance, files = random.Random(1), LocalFiles(tmp_path, "ledger")
    people = [chance.choice(["zelda", "yusuf"]) for _ in range(500)]
    rows = [about(person, NOW - 1 - chance.random(), chance.choice([1, 1, 600])) for person in people]
    committer = Committer(ledger.engine, files, make_log(logging.CRITICAL))
    for start in range(0, 490, 70):
        committer.commit(rows[start : start + 70])
    file = SpoolFile(files)
    assert file.append(*rows[490:]) and b"zelda" in bytes_in(tmp_path)
    file.release()

    assert erase(ledger.engine, Spool(files), committer, None, "zelda") == people.count("zelda")
    assert b"zelda" not in bytes_in(tmp_path)
    for table in ("decisions", "runs", "erasures"):
        assert "zelda" not in str(ledger.exec_driver_sql(f"SELECT * FROM {table}").all())
    for filters in (Filters(subject="zelda"), Filters(run="run-zelda"), Filters(tag=("name=zelda",))):
        assert not list(matching(ledger, None, filters, Window()))
    records = list(matching(ledger, None, Filters(answer=("step=refund",)), Window()))
    assert len(records) == 500 and sum(record.state is not UNSET for record in records) == people.count("yusuf")
    assert usage(ledger, None, ["workspace"], Window()).items[0]["costUsd"] == 500 * 1000 / 1e12
    assert [(run.id, run.decisions) for run in list_runs(ledger, None, Window()).items] == [
        ("run-yusuf", people.count("yusuf"))
    ]


def test_a_record_from_another_replicas_spool_does_not_bring_a_subject_back(ledger, tmp_path):
    files = LocalFiles(tmp_path, "ledger")
    committer = Committer(ledger.engine, files, make_log(logging.CRITICAL))
    assert erase(ledger.engine, Spool(files), committer, "support", "zelda") == 0
    late, elsewhere, newer = about("zelda"), about("zelda", workspace="sales"), about("zelda", NOW + 24)
    shadow = about("zelda", NOW + 24, purpose="shadow", parent=late.id)
    late_bill = about("zelda", NOW + 24, is_late_bill=True, parent=late.id)
    committer.commit(rows := [late, elsewhere, newer, shadow, late_bill])
    assert [find_decision(ledger, None, made.id).subject for made in rows] == [None, "zelda", "zelda", None, None]


def test_a_workspace_has_records_even_if_they_cost_nothing(ledger):
    store(ledger, [row(attempts=[])])
    assert has_records(ledger, "support") and not has_records(ledger, "sales")


def test_old_states_go_and_the_rest_of_their_records_stays(ledger):
    rows = [about("old", -1), about("recent", 1), about("elsewhere", -1, workspace="sales")]
    store(ledger, rows)
    assert not expire_states(ledger, "support", microseconds(MIDNIGHT))
    records = [find_decision(ledger, None, made.id) for made in rows]
    assert [record.state is UNSET for record in records] == [True, False, False]
    assert (records[0].subject, records[0].value["step"]) == ("old", "refund")


def test_a_server_removes_states_by_each_workspaces_setting(site):
    with opened(empty_url("sqlite", site.folder / "data")) as ledger:
        store(ledger, [about("old", NOW - 49), about("recent", NOW - 47)])
        ledger.commit()
    gateway = site.serve(record_state=True, state_retention_days=2)
    eventually(lambda: ["state" in record for record in gateway.records()] == [True, False])


def test_an_admin_and_the_command_erase_from_a_running_gateway(site, either_ledger):
    gateway = site.serve(record_state=True, others={"sales": {"record_state": True}}, top={"admins": ADMINS})
    for workspace in ("support", "sales", "support"):
        headers = {"decide-subject": "zelda", "decide-tags": "name=zelda"}
        gateway.decide("I am zelda", headers=headers, key=f"key-of-{workspace}")

    def post(query="", subject="zelda"):
        return gateway.post(f"/v1/erasures{query}", json={"subject": subject}, headers=ADMIN)

    assert post("?workspaec=support").status_code == post(subject="").status_code == 400
    assert (post("?workspace=").status_code, post("?workspace=suport").status_code) == (400, 404)
    assert post("?workspace=support").json() == {"erased": 2}
    assert [record["subject"] for record in gateway.records("key-of-admin")] == [None, "zelda", None]
    assert gateway.log("erased")[0]["decisions"] == 2 and "POST /v1/erasures" in gateway.stderr

    assert "did you mean sales?" in site.run("erase", "--subject", "zelda", "--workspace", "sale").stderr
    gateway.decide("zelda again", headers={"decide-subject": "zelda"})  # on SQLite it is still in the spool
    assert site.run("erase", "--subject", "zelda", "--json").json() == {"erased": 2}
    assert "zelda" not in str(gateway.records("key-of-admin")) + gateway.stderr
    assert not (site.folder / "data").exists() or b"zelda" not in bytes_in(site.folder / "data")


@pytest.mark.parametrize("secure_delete", ["ON", "OFF"])  # release 1.0 did not turn it on
def test_the_copies_that_sqlite_leaves_when_it_moves_rows_are_cleared_while_it_is_written(tmp_path, secure_delete):
    path, chance, count = tmp_path / "ledger.sqlite", random.Random(1), 5000
    with opened(f"sqlite:///{path}") as ledger:
        run = ledger.exec_driver_sql
        run(f"PRAGMA secure_delete = {secure_delete}")
        run("CREATE TABLE notes (id INTEGER PRIMARY KEY, name TEXT UNIQUE, body TEXT)")
        notes = [(n, f"{chance.random()}<{n}>", f"<{n}>" * chance.choice([50, 200, 900])) for n in range(count)]
        run("INSERT INTO notes VALUES (?, ?, ?)", notes)
        erased = chance.sample(range(count), count // 2)
        run("UPDATE notes SET name = NULL, body = '' WHERE id = ?", [(n,) for n in erased])
        ledger.commit()
        run("PRAGMA wal_checkpoint(TRUNCATE)")
        kept = run("SELECT * FROM notes").all()
        ledger.commit()

        def leftovers():
            return {int(n) for n in re.findall(rb"<(\d+)>", bytes_in(tmp_path))} & {*erased}

        assert leftovers()
        run("PRAGMA secure_delete = ON")
        purging = in_background(purge_file, ledger.engine)
        while not purging.done():
            run("INSERT INTO notes (name) VALUES (?)", (str(chance.random()),))
            ledger.commit()
            time.sleep(0.01)
        purging.result()
        assert not leftovers() and run("PRAGMA integrity_check").scalar() == "ok"
        assert run(f"SELECT * FROM notes WHERE id < {count}").all() == kept
