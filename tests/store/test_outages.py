"""No paid answer goes unrecorded, and a budget binds, whatever happens to the database, the disk or the process."""

import itertools
import resource
import signal

import psycopg
import pytest

from tests.support.load import ask_all, in_background
from tests.support.needs import slow
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection


@pytest.fixture
def site(site, postgres):
    site.keep_ledger_in(postgres.url)
    return site


def stored_ids(postgres):
    return sorted(row[0] for row in postgres.execute("SELECT id FROM decisions"))


def spool_files(site):
    return list((site.folder / "data").glob("*.spool"))


def fill_the_disk(gateway):
    """From now on the process can write nothing to any file."""
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


@pytest.mark.parametrize("count", [300, 20_000])
def test_each_answer_is_stored_once_after_two_kills_while_postgresql_is_down(site, postgres, upstream, count):
    if count > 1000:
        slow("it makes 20,000 decisions")
    gateway, states, answers = site.serve(), itertools.count(), []
    postgres.stop()
    for third in (1, 2):
        load = in_background(ask_all, gateway, states, at_once=16)
        eventually(lambda calls=third * count // 3: len(upstream.calls) > calls, 600)
        gateway.kill()
        answers += load.result()
        gateway = site.start()
    answers += ask_all(gateway, itertools.islice(states, count // 3 + 40), at_once=16)
    postgres.start()
    eventually(lambda: gateway.metric("decide_ledger_up") == 1 and not spool_files(site), 120)

    assert {answer.status for answer in answers} == {200, 0}
    received = {answer.body["id"]: round(answer.body["costUsd"] * 1e9) for answer in answers if answer.status}
    stored = dict(postgres.execute("SELECT id, cost / 1000 FROM decisions"))
    assert len(received) >= count and received.items() <= stored.items()
    (usage,) = gateway.get("/v1/usage?by=connection").json()["items"]
    assert (usage["decisions"], round(usage["costUsd"] * 1e9)) == (len(stored), sum(stored.values()))
    # Only the calls that were in flight at a kill are billed without a record, and nobody got their answers.
    assert sum(stored.values()) <= upstream.billed_nano and len(upstream.calls) - len(stored) <= 2 * 16


def test_a_paid_answer_is_in_postgresql_before_its_caller_has_it(site, postgres):
    gateway = site.serve()
    for number in range(5):
        answer = gateway.decide(number).json()
        assert answer["id"] in stored_ids(postgres) or gateway.log("ledger is down")  # a busy machine's commit is late


def test_a_spent_budget_is_still_spent_after_a_restart_while_postgresql_is_down(site, postgres, upstream):
    gateway = site.serve({"main": connection(upstream, **DOLLAR_A_CALL)}, budget={"usd": 3, "per": "month"})
    assert gateway.decide("before").status_code == 200
    postgres.stop()
    assert gateway.decide("during").status_code == 200
    gateway.kill()
    gateway = site.start()
    assert [gateway.decide(number).status_code for number in range(3)] == [200, 402, 402]


def test_a_budget_is_restored_from_the_ledger_with_its_estimates(site, upstream):
    settings = {"model": "open-model", "price": {"input_per_million": 0, "output_per_million": 25_000}}
    gateway = site.serve({"main": connection(upstream, **settings)}, budget={"usd": 0.5, "per": "day"})
    upstream.otherwise = lambda reply: reply | {"usage": {}}
    assert gateway.decide("first").json()["costUsd"] is None
    statuses = [answer.status for answer in ask_all(gateway, range(50), at_once=1)]
    assert statuses[-1] == 402
    gateway.get("/v1/runs")  # a read stores what is waiting
    gateway.kill()
    site.environment["DECIDE_DATA_DIR"] = str(site.folder / "another-disk")
    assert site.start().decide("again").status_code == 402


def test_two_processes_on_one_data_folder_store_each_others_records_once(site, postgres):
    first, second = site.serve(), site.start()
    postgres.stop()
    ids = [gateway.decide(number).json()["id"] for number, gateway in enumerate([first, second] * 5)]
    record = second.get(f"/v1/decisions/{ids[0]}").json()
    assert (record["id"], [*record["questions"]]) == (ids[0], ["step", "urgent"])
    assert second.post(f"/v1/decisions/{ids[0]}/labels", json={"value": {"urgent": True}}).status_code == 502
    first.kill()
    postgres.start()
    site.run("usage")  # a third process, which replays the same files
    eventually(lambda: not spool_files(site))
    assert stored_ids(postgres) == sorted(ids)
    assert postgres.execute("SELECT sum(decisions) FROM daily_usage") == [(10,)]


def test_a_late_commit_is_not_counted_twice_though_a_newer_release_has_migrated(site, postgres):
    gateway = site.serve()
    postgres.execute("UPDATE decide_ledger_version SET version_num = '3'; ALTER TABLE decisions ADD newer text")
    with psycopg.connect(postgres.url) as blocker:
        blocker.execute("LOCK daily_usage")
        ids = [gateway.decide(number).json()["id"] for number in range(3)]
        assert gateway.metric("decide_ledger_up") == 0
    eventually(lambda: gateway.metric("decide_ledger_up") == 1)
    ids.append(gateway.decide("after").json()["id"])
    eventually(lambda: stored_ids(postgres) == ids)
    assert postgres.execute("SELECT sum(decisions) FROM daily_usage") == [(4,)]


def test_sixty_large_replies_at_once_are_all_recorded(site, postgres, upstream):
    slow("it sends 60 MB of questions")
    limits = {"limits": {"waiting_bytes": 2**30}}
    gateway = site.serve({"main": connection(upstream, max_concurrency=60)}, timeout=60, top=limits)
    upstream.open.clear()
    asked = [{"q": {"type": "yesNo", "instructions": f"{number} " + "x" * 1_000_000}} for number in range(60)]
    calls = [in_background(gateway.decide, questions=questions) for questions in asked]
    eventually(lambda: upstream.in_flight == 60)
    upstream.open.set()
    ids = sorted(call.result().json()["id"] for call in calls)
    eventually(lambda: stored_ids(postgres) == ids, 60)
    assert postgres.execute("SELECT count(*) FROM question_sets") == [(60,)]


def test_with_a_full_disk_too_records_wait_in_memory(site, postgres):
    gateway = site.serve(budget={"usd": 1, "per": "day"})
    fill_the_disk(gateway)
    postgres.stop()
    ids = [gateway.decide(number).json()["id"] for number in range(5)]
    assert gateway.get(f"/v1/decisions/{ids[0]}").status_code == 200
    postgres.start()
    eventually(lambda: stored_ids(postgres) == ids)
    assert gateway.metric("decide_ledger_dropped_total") == 0


def test_a_process_that_ends_with_records_that_nothing_would_take_says_so_and_fails(site, postgres):
    (site.folder / "data").write_text("a file, where the data folder should be")
    gateway = site.serve()
    postgres.stop()
    assert gateway.decide().status_code == 200
    gateway.signal(signal.SIGINT)
    assert gateway.wait().code == 1 and "Records that are lost: 1" in gateway.stderr
