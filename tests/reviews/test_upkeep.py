"""Backups, copies and retention cover hand-offs, claims and events."""

import signal
import time

import pytest
from sqlalchemy import func, select

from gateway.store.tables import DAY_US, claims, events, handoffs
from gateway.store.upkeep.pruning import prune
from tests.reviews import desk
from tests.support.records import opened


def all_of(gateway):
    return gateway.get("/v1/handoffs").json(), desk.events(gateway), gateway.records()


@pytest.fixture
def worked(site):
    """The ids of an answered, a held and a waiting hand-off, and all that can be read of them."""
    gateway = desk.serve(site)
    ids = [desk.ask(gateway, f"unclear {number}").json()["id"] for number in range(3)]
    desk.answer(gateway, desk.claim(gateway)["id"])
    desk.claim(gateway)
    seen = all_of(gateway)
    gateway.signal(signal.SIGINT)
    gateway.wait()
    return ids, seen


@pytest.mark.parametrize("way", ["backup", "copy"])
def test_the_queue_carries_on_in_a_backup_or_a_copy(site, worked, way, request):
    (answered, held, waiting), seen = worked
    if way == "copy":
        url = site.environment["TARGET"] = request.getfixturevalue("postgres").url
        assert [site.run("ledger", "copy", "--to-env", "TARGET").code for _ in range(2)] == [0, 0]
    else:
        url = f"sqlite:///{site.folder}/backup.sqlite"
        assert site.run("ledger", "backup", site.folder / "backup.sqlite").code == 0
    site.keep_ledger_in(url)
    gateway = desk.serve(site)
    assert all_of(gateway) == seen
    assert desk.ask(gateway, "unclear 0").json()["handoff"]["id"] == answered
    assert [desk.claim(gateway, "second")["id"], desk.answer(gateway, held).status_code] == [waiting, 200]
    assert desk.events(gateway)[-1]["data"]["id"] == held


def test_retention_removes_what_has_ended(site, worked):
    with opened(f"sqlite:///{site.folder}/data/ledger.sqlite") as ledger:
        prune(ledger, time.time_ns() // 1000 // DAY_US + 1)
        assert ledger.scalars(select(handoffs.c.status)).all() == ["open", "open"]  # they still have to expire
        assert [ledger.scalar(select(func.count()).select_from(table)) for table in (claims, events)] == [0, 0]


def test_a_second_copy_brings_a_withdrawal_and_the_answer_to_a_task_that_was_held(site, worked):
    (answered, held, _), _ = worked
    url = site.environment["TARGET"] = f"sqlite:///{site.folder}/copy.sqlite"
    assert site.run("ledger", "copy", "--to-env", "TARGET").code == 0
    gateway = desk.serve(site)
    gateway.post("/v1/labels/withdraw", json={"author": "first"}).raise_for_status()
    desk.answer(gateway, held).raise_for_status()
    assert site.run("ledger", "copy", "--to-env", "TARGET").code == 0
    with opened(url) as copy:
        assert copy.scalar(select(handoffs.c.match_key).where(handoffs.c.id == answered)) is None
        assert copy.scalar(select(claims.c.answered_us).where(claims.c.id == held))
