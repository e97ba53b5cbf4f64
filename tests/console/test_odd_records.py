"""Every kind of record that the ledger can hold has a page."""

import json
import sqlite3
from contextlib import closing

from tests.console.reading import Reader, key_entry
from tests.support.needs import ROOT
from tests.support.upstream import Says

IMAGE = {"type": "image", "data_base64": "iVBORw0KGgo="}


def test_old_failed_erased_and_unusual_decisions(site, upstream):
    (site.folder / "data").mkdir()
    with closing(sqlite3.connect(site.folder / "data" / "ledger.sqlite")) as of_release_1:
        of_release_1.executescript((ROOT / "tests" / "formats" / "ledger-1.sql").read_text())
    top = {"ledger": {"retention_days": 100_000}, "admins": [key_entry("boss")]}
    gateway, run = site.serve(record_state=True, top=top), {"decide-run-id": "stored-run"}

    questions = {
        "dent": {"type": "box", "instructions": "The dent in <photo>"},
        "a": {"type": "score", "instructions": {"about": ["mood"]}, "criteria": ["calm", {"very": "upset"}]},
        "a.b": {"type": "noul", "instructions": "B"},
    }
    body = {"state": ["<photo>", {}], "questions": questions, "assets": {"<photo>": IMAGE}}
    gateway.post("/v1/systemone", json=body, headers=run | {"typesafe-danger-zone-images": "true"}).raise_for_status()
    levels = {"type": "score", "instructions": "How much?", "levels": {"-0.5": "Little", "1e3": "Much"}}
    gateway.decide(json.loads("[" * 50 + "]" * 50), questions={"size": levels}, headers=run).raise_for_status()
    gateway.decide("private", headers={"decide-subject": "ann"})
    gateway.post("/v1/erasures", json={"subject": "ann"}, headers={"authorization": "Bearer boss"}).raise_for_status()
    gateway.post("/v1/decide/next-step", content=b"{", headers=run)
    upstream.otherwise = Says(503)
    gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": "Hi"}]}, headers=run)

    reader, records = Reader(gateway, "boss"), gateway.records()
    assert len(records) == 9 and reader.text("/console/decisions").count("UTC") == 9
    pages = " ".join(reader.text(f"/console/decisions/{record['id']}") for record in records)
    assert "private" not in pages and "urgent refund" in pages and "top 0.1, bottom 0.4" in pages
    assert all("Label a decision" in reader.text("/console/review", only=record["id"]) for record in records)
    assert "got no answer, and fell back to other" in reader.text("/console/run", id="stored-run", workspace="support")
