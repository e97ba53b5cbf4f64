"""Decisions that the database does not have yet."""

import os
import time
from pathlib import Path

from msgspec import Raw

from gateway.domain.records import id_prefix
from gateway.store.local_files import LocalFiles
from gateway.store.rows.row import time_of
from gateway.store.writing.spool import Spool, SpoolFile
from gateway.store.writing.waiting import waiting_record
from tests.support import needs
from tests.support.process import eventually
from tests.support.records import row

FEEDBACK = {"value": {"step": "human"}}


def test_a_fresh_cache_hit_is_found_by_another_replica_and_an_unknown_fresh_id_is_not_yet(site, either_ledger):
    needs.slow("it waits for commits")
    first, second = site.serve(others={"sales": {}}), site.start()
    first.decide()
    for _ in range(3):
        assert second.post(f"/v1/decisions/{first.decide().json()['id']}/feedback", json=FEEDBACK).status_code == 200
        assert second.get(f"/v1/decisions/{first.decide().json()['id']}").json()["cache"] == "hit"
    first.decide(headers={"decide-run-id": "of-hits"})
    assert len(second.get("/v1/runs/of-hits").json()["steps"]) == 1
    assert second.get(f"/v1/decisions/{first.decide(key='key-of-sales').json()['id']}").status_code == 404
    fresh, old = (f"{id_prefix(int((time.time() - age) * 1e6))}{0:012x}" for age in (0, 3600))
    assert "not stored yet" in second.post(f"/v1/decisions/{fresh}/feedback", json=FEEDBACK).json()["message"]
    assert second.post(f"/v1/decisions/{old}/feedback", json=FEEDBACK).status_code == 404


def test_a_look_in_a_long_spool_reads_only_the_files_of_that_time(tmp_path, monkeypatch):
    files, rows = (
        LocalFiles(tmp_path, "ledger"),
        [row(hours, state=Raw(b'"%b"' % (b"x" * 10**4))) for hours in range(30)],
    )
    for made in rows:
        (file := SpoolFile(files)).append(made)
        file.release()
    for path, made in zip(Spool(files).paths(), rows, strict=True):
        os.utime(path, (time_of(made.id) / 1e6,) * 2)
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    monkeypatch.setattr("gateway.store.writing.spool._MAX_SEARCHED_BYTES", 30_000)
    assert waiting_record(Spool(files), rows[20].id, None).questions and len(read) == 1
    assert waiting_record(Spool(files), row(1).id, None) is None and len(read) == 4


def test_a_huge_state_goes_by_the_spool_and_is_found_at_once(site, either_ledger):
    gateway = site.serve(record_state=True)
    state = "x" * 300_000
    answer = gateway.decide(state).json()
    assert gateway.post(f"/v1/decisions/{answer['id']}/feedback", json=FEEDBACK).status_code == 200
    assert [record["state"] for record in gateway.records()] == [state] and not gateway.log("ledger is down")
    eventually(lambda: not [*(site.folder / "data").glob("*.spool")])
