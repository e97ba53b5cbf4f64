"""The spool and the backlog in process: torn and damaged files, other processes, and a shortage of space."""

import asyncio
import fcntl
import logging
import os
from collections import namedtuple
from unittest.mock import Mock

import pytest
from msgspec import Raw
from msgspec.structs import replace

from gateway.store.local_files import LocalFiles
from gateway.store.reading.paging import Window
from gateway.store.reading.usage import usage
from gateway.store.spending_files import SpendingFiles
from gateway.store.writing import backlog as backlog_module
from gateway.store.writing.backlog import Backlog
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool, SpoolFile, as_line
from gateway.telemetry.log import make_log
from tests.support.records import attempt, empty_url, opened, row

LARGE_STATE = Raw(b'"%b"' % (b"x" * 10_000))


@pytest.fixture
def files(tmp_path):
    return LocalFiles(tmp_path, "ledger")


def spooled(files, *rows):
    file = SpoolFile(files)
    assert file.append(*rows)
    return file


def replayed(files, **options):
    rows = []
    return rows, Spool(files).replay(rows.extend, **options)


def test_a_file_that_is_cut_at_any_byte_gives_its_whole_lines(files):
    rows = [replace(row(run="注文"), record="{}", questions=None) for _ in range(2)]
    first, both = as_line(rows[0]), b"".join(map(as_line, rows))
    for length in range(len(both) + 1):
        files.path(f"{length:024x}.spool").write_bytes(both[:length])
        assert replayed(files) == (rows[: (length >= len(first)) + (length == len(both))], 0)
    assert not Spool(files).paths()


def test_a_damaged_line_or_an_unreadable_file_holds_up_no_other(files):
    rows = [row(), row()]
    files.path(f"{0:024x}.spool").mkdir()
    files.path(f"{1:024x}.spool").write_bytes(as_line(rows[0]) + b"\0\0\xff\n{}\n" + as_line(rows[1]))
    assert replayed(files) == (rows, 2)


def test_a_file_is_left_while_its_writer_holds_it_or_its_rows_cannot_be_stored(files):
    file = spooled(files, one := row())
    assert (replayed(files), replayed(files, in_use_too=True)) == (([], 0), ([one], 0))
    file.release()
    with pytest.raises(ConnectionError):
        Spool(files).replay(Mock(side_effect=ConnectionError))
    assert (replayed(files), replayed(files)) == (([one], 0), ([], 0))


def test_the_files_of_another_ledger_are_left_alone_and_reported(files):
    spooled(LocalFiles(files.folder, "old-address"), row()).release()
    assert replayed(files) == ([], 0) and "old-address" in Spool(files).warnings()[0]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_rows_that_no_database_takes_are_set_aside_and_a_second_replay_adds_nothing(kind, files):
    rows = [row(), replace(row(), record="not JSON"), row(), row(attempts=[attempt(cost=2**63)]), row()]
    with opened(empty_url(kind, files.folder)) as ledger:
        committer = Committer(ledger.engine, files, make_log(logging.CRITICAL))
        committer.commit_new(rows)
        committer.commit_new(rows[::2])
        assert (committer.set_aside, usage(ledger, None, ["workspace"], Window()).items[0]["decisions"]) == (2, 3)
    assert len(files.path("set-aside.jsonl").read_bytes().splitlines()) == 2


def test_with_no_disk_a_full_queue_drops_unpaid_records_first_and_keeps_room_for_others(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog_module, "MAX_MEMORY_BYTES", 100_000)
    (tmp_path / "file").touch()
    backlog = Backlog(LocalFiles(tmp_path / "file", "ledger"))
    kept = [backlog.add(row(attempts=[], state=LARGE_STATE)) for _ in range(10)]
    assert (kept, backlog.dropped) == ([True] * 4 + [False] * 6, 6)
    paid, others = row(state=LARGE_STATE), row(attempts=[], state=LARGE_STATE, workspace="sales")
    assert (backlog.add(paid), backlog.add(others), backlog.dropped) == (False, True, 6)
    assert (backlog.in_memory[paid.id].cost, "xxx" in backlog.in_memory[paid.id].record) == (paid.cost, False)


def test_one_workspace_cannot_take_the_last_of_the_disk(files, monkeypatch):
    usage_of = namedtuple("Usage", "free")
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage_of(200_000 - Spool(files).size()))
    backlog = Backlog(files)
    for _ in range(100):
        backlog.add(row(attempts=[], state=LARGE_STATE))
    assert 80_000 < Spool(files).size() < 110_000
    assert backlog.add(others := row(state=LARGE_STATE, workspace="sales")) and others.id not in backlog.in_memory
    backlog.hand_over()


def test_processes_share_a_budgets_file_which_starts_again_each_period(files):
    first, second = SpendingFiles(files), SpendingFiles(files)
    assert [first.add("a/b:day", "monday", 0, 5), second.add("a/b:day", "monday", 3, 2)] == [5, 7]
    assert [first.add("a/b:day", "monday", 10, 1), second.add("a/b:day", "tuesday", 0, 1)] == [11, 1]
    first.close()
    second.close()


def test_a_budgets_file_that_another_process_has_locked_holds_up_nobody_and_loses_nothing(files):
    async def scenario():
        spending = SpendingFiles(files)
        spending.add("day", "monday", 0, 5)
        with files.path("day.spent").open("rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            assert [spending.add("day", "monday", 0, 2), spending.add("day", "monday", 7, 1)] == [7, 8]
        await asyncio.sleep(0.05)
        assert files.path("day.spent").read_text().split() == ["monday", "8"]
        spending.close()

    asyncio.run(scenario())


def test_thousands_of_budgets_keep_few_files_open_and_forget_nothing(tmp_path):
    files, open_before = SpendingFiles(LocalFiles(tmp_path, "ledger")), len(os.listdir("/proc/self/fd"))
    for total in (5, 10):
        assert {files.add(f"key-{number}", "2026-12-01", 0, 5) for number in range(300)} == {total}
    assert len(os.listdir("/proc/self/fd")) - open_before < 150
    files.close()
