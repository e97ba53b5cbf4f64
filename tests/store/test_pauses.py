"""A commit that nobody waits for takes pauses, so that decisions need not wait behind all of its work."""

import asyncio
import logging

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from gateway.store import threads
from gateway.store.local_files import LocalFiles
from gateway.store.tables import decisions
from gateway.store.writing import writer as writer_module
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.store.writing.writer import LedgerWriter
from gateway.telemetry.log import make_log
from tests.support.records import empty_url, entry, opened


@pytest.mark.parametrize("ended_by", ["a read", "a paid answer", "its time limit"])
def test_even_an_endless_pause_is_ended(ended_by, tmp_path, monkeypatch):
    began, take = asyncio.Event(), threads.Pauses.take
    monkeypatch.setattr(threads, "_REST_PER_SECOND_OF_WORK", 10**6)
    monkeypatch.setattr(writer_module, "_SQLITE_LATE_AFTER", 60)
    monkeypatch.setattr(writer_module, "_SHARE_WITH_PAUSES", 0.0001 if ended_by == "its time limit" else 1)

    async def run(ledger):
        loop, log, files = asyncio.get_running_loop(), make_log(logging.ERROR), LocalFiles(tmp_path, "ledger")
        monkeypatch.setattr(threads.Pauses, "take", lambda self: (loop.call_soon_threadsafe(began.set), take(self)))
        monkeypatch.setattr(writer_module.SpoolFile, "append", lambda *_: False)  # so that a paid answer must wait
        writer = LedgerWriter(ledger.engine, Spool(files), Committer(ledger.engine, files, log), log)
        async with asyncio.timeout(30), asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (writer.run(), writer.replayer.run())]
            writer.add(replace(entry(attempts=[]), questions=None))
            assert writer.save() is None
            await began.wait()
            if ended_by == "a read":
                await writer.flush()
            elif ended_by == "a paid answer":
                writer.add(entry())
                await writer.save().wait()
            while not (stored := ledger.scalar(select(func.count()).select_from(decisions))):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            for task in tasks:
                task.cancel()
        return stored

    with opened(empty_url("sqlite", tmp_path)) as ledger:
        assert asyncio.run(run(ledger)) == (2 if ended_by == "a paid answer" else 1)
