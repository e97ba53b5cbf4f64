"""What the writer does when something else happens just as a commit ends."""

import asyncio
import logging
import time

import pytest

from gateway.store.local_files import LocalFiles
from gateway.store.writing import writer as writer_module
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.store.writing.writer import LedgerWriter
from gateway.telemetry.log import make_log
from tests.support.records import empty_url, entry, opened


@pytest.fixture
def writer(tmp_path):
    log, files = make_log(logging.ERROR), LocalFiles(tmp_path, "ledger")
    with opened(empty_url("sqlite", tmp_path)) as ledger:
        yield LedgerWriter(ledger.engine, Spool(files), Committer(ledger.engine, files, log), log)


async def hold_a_commit(writer, monkeypatch):
    """Returns the writer's task, and the commit that it waits for."""
    commit, began = asyncio.get_running_loop().create_future(), asyncio.Event()
    monkeypatch.setattr(writer_module, "in_thread", lambda *_: (began.set(), commit)[1])
    writer.add(entry())
    task = asyncio.create_task(writer.run())
    await began.wait()
    return task, commit


def test_the_writer_stops_when_told_to_just_as_a_commit_ends(writer, monkeypatch):
    async def run():
        task, commit = await hold_a_commit(writer, monkeypatch)
        commit.set_result(None)
        task.cancel()
        await asyncio.wait([task], timeout=5)
        return task.cancelled()

    assert asyncio.run(run())


def test_a_commit_that_ends_while_the_event_loop_is_busy_is_not_late(writer, monkeypatch):
    monkeypatch.setattr(writer, "_late_after", 0.05)

    async def run():
        _, commit = await hold_a_commit(writer, monkeypatch)
        time.sleep(0.1)  # noqa: ASYNC251
        asyncio.get_running_loop().call_soon(commit.set_result, None)
        await asyncio.sleep(0.05)
        return writer.up

    assert asyncio.run(run())
