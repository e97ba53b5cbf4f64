"""What the ledger keeps and how it is read, on SQLite and on PostgreSQL."""

import csv
import hashlib
import io
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from tests.support.site import connection, outcome
from tests.support.upstream import HANG, Says

pytestmark = pytest.mark.usefixtures("either_ledger")

OWN = {"q": {"type": "choice", "instructions": "Which?", "options": ["zebra", "apple", "mango"]}}
SALES = {"authorization": "Bearer key-of-sales"}


def items(gateway, path, **query):
    return gateway.get(path, params=query).json()["items"]


def test_a_record_is_the_answer_and_what_became_of_it(site, upstream):
    gateway = site.serve({"main": connection(upstream, timeout=0.5)})
    upstream.script.append(HANG)
    answer = gateway.decide("apple", questions=OWN, headers={"decide-run-id": "r1"}).json()
    gateway.kill()
    record = site.start().get(f"/v1/decisions/{answer['id']}").json()
    assert {name: record[name] for name in answer} == answer
    assert (record["workspace"], record["key"], record["run"], record["api"]) == ("support", "app", "r1", "decide")
    assert record["stateDigest"] == hashlib.sha256(b'"apple"').hexdigest() and "state" not in record
    assert [(it["outcome"], it.get("possiblyBilled")) for it in record["attempts"]] == [("timeout", True), ("ok", None)]
    assert list(record["meta"]["q"]["probabilities"]) == [*record["questions"]["q"]["options"]] == OWN["q"]["options"]


def test_failures_and_hits_are_seen_at_once_and_only_by_their_workspace(site):
    gateway = site.serve(record_state=True, others={"sales": {}})
    gateway.decide({"b": 2**70, "a": "\0"})
    hit, failed = gateway.decide({"b": 2**70, "a": "\0"}).json(), gateway.decide(schema="absent").json()
    assert list(gateway.get(f"/v1/decisions/{hit['id']}").json()["state"].items()) == [("b", 2**70), ("a", "\0")]
    assert gateway.get(f"/v1/decisions/{failed['id']}").json()["error"]["reason"] == "not_found"
    assert gateway.get(f"/v1/decisions/{hit['id']}", headers=SALES).status_code == 404
    assert gateway.post(f"/v1/decisions/{hit['id']}/feedback", json={"value": {}}, headers=SALES).status_code == 404
    for path in ("/v1/decisions", "/v1/runs", "/v1/usage"):
        assert gateway.get(path, headers=SALES).json() == {"items": [], "next": None}


def test_lists_are_paged_newest_first(gateway):
    ids = [gateway.decide(n, headers={"decide-run-id": f"run-{n // 2}"}).json()["id"] for n in range(5)]
    pages, cursor = [], ""
    while cursor is not None:
        page = gateway.get("/v1/decisions", params={"limit": 2, "cursor": cursor}).json()
        pages.append([it["id"] for it in page["items"]])
        cursor = page["next"]
    assert pages == [[ids[4], ids[3]], [ids[2], ids[1]], [ids[0]]]
    times = [it["time"] for it in reversed(items(gateway, "/v1/decisions"))]
    assert [it["id"] for it in items(gateway, "/v1/decisions", since=times[1], until=times[3])] == [ids[2], ids[1]]
    assert [(it["id"], it["decisions"]) for it in items(gateway, "/v1/runs", limit=2)] == [("run-2", 1), ("run-1", 2)]
    for query in ({"limit": 0}, {"since": "yesterday"}, {"cursor": "x' OR 1=1"}, {"schema": "triage"}):
        refused = gateway.get("/v1/decisions", params=query)
        assert refused.status_code == 400 and next(iter(query)) in refused.json()["message"]


def test_usage(site, upstream):
    gateway = site.serve({"main": connection(upstream), "free": connection(upstream, "systemone", model="open-model")})
    costs = [gateway.decide(*it).json()["costUsd"] for it in (["a"], ["a"], ["b", "triage"])]
    gateway.decide("c", model="open-model")
    totals = {"decisions": 4, "costUsd": round(sum(costs), 12), "savedUsd": costs[0], "unpriced": 1}
    today = datetime.now(UTC)
    assert items(gateway, "/v1/usage") == [{"day": f"{today:%F}", **totals}]
    assert items(gateway, "/v1/usage", by="key", since=(today - timedelta(minutes=5)).isoformat()) == [
        {"key": "app", **totals}
    ]
    assert [(it["schema"], it["decisions"]) for it in items(gateway, "/v1/usage", by="schema")] == [
        ("next-step@1", 3),
        ("triage@1", 1),
    ]
    assert [it["unpriced"] for it in items(gateway, "/v1/usage", by="model")] == [0, 1]
    assert (
        items(gateway, "/v1/usage", until=f"{today:%F}") == items(gateway, "/v1/usage", since=today.isoformat()) == []
    )
    assert site.run("usage", "--json").json()["items"] == [{"workspace": "support", **totals}]


def test_feedback_is_checked_against_the_questions(gateway):
    path = f"/v1/decisions/{gateway.decide('x', 'triage').json()['id']}"
    for wrong in ({"topic": "weather"}, {"tone": {"anger": 4}}, {"tone.leaving": 1}, {"mood": True}, {}):
        assert gateway.post(f"{path}/feedback", json={"value": wrong}).status_code == 400
    assert gateway.get(path).json()["feedback"] is None
    right = {"value": {"topic": "bug", "tone": {"anger": 2}}}
    assert (
        gateway.post(f"{path}/feedback", json=right).json()["feedback"] == gateway.get(path).json()["feedback"] == right
    )


def test_reading_needs_the_records_scope(site):
    gateway = site.serve(keys=[{"name": "app", "key_file": "support.key"}])
    for path in ("/v1/decisions", "/v1/decisions/x", "/v1/runs", "/v1/runs/x", "/v1/usage"):
        assert outcome(gateway.get(path)) == (403, "unauthorized", "scope")


def test_a_trace_shows_each_step_its_fallbacks_and_the_total(site, upstream, fallback):
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback)})
    run = {"decide-run-id": "[bold]ticket 7"}
    upstream.otherwise = Says(529)
    cost = gateway.decide("lookup", headers=run).headers["decide-cost-usd"]
    fallback.otherwise = Says(501)
    gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": "x"}]}, headers=run)
    assert len(gateway.get("/v1/runs/[bold]ticket 7").json()["steps"]) == 2
    trace = site.run("trace", "[bold]ticket 7").stdout
    for expected in ("step: lookup  confidence 0.88", "██████████████████·· 0.91", "main failed: overloaded"):
        assert expected in trace
    assert "fell back to the branch other (unavailable)" in trace and f"Total: 2 decisions, ${cost}" in trace
    assert "[bold]ticket 7" in site.run("runs").stdout and "step=lookup" in site.run("decisions").stdout
    assert len(site.run("decisions", "--json", "--limit", "1").json()["items"]) == 1


def test_text_stays_text_in_csv(site, upstream):
    upstream.otherwise = lambda reply: reply | {"model": '=HYPERLINK("x", "y")'}
    site.serve().decide()
    rows = list(csv.reader(io.StringIO(site.run("usage", "--csv", "--by", "model").stdout)))
    assert rows == [
        ["model", "decisions", "costUsd", "savedUsd", "unpriced"],
        ['\'=HYPERLINK("x", "y")', "1", "0", "0", "1"],
    ]


def test_a_version_that_served_other_questions_gets_a_warning_at_start(site):
    gateway = site.serve()
    gateway.decide()
    gateway.kill()
    assert not site.start().log("other questions")
    schema = site.schemas / "next-step.v1.yaml"
    schema.write_text(schema.read_text().replace("right away", "today"))
    assert "next-step@1 has other questions" in json.dumps(site.start().log())


def test_slashes_in_a_runs_id_are_kept(gateway):
    runs = ["a", "a/", "/a", "a//b", "a/b", "a%41", "https://host/runs/1"]
    for run in runs:
        gateway.decide(headers={"decide-run-id": run})
    assert [gateway.get(f"/v1/runs/{quote(run, '')}").json()["id"] for run in runs] == runs
