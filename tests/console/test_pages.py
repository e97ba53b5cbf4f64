"""The example's gateway, filled by its script: each page says what the API says."""

import csv
import io
import re
import subprocess
import sys

import pytest

from gateway.console.formatting import count, money, percent
from tests.console.reading import Reader, code_in, links_in, text_of
from tests.support import needs
from tests.support.process import eventually, without_keys

QUESTION = "/console/quality/question?in=support&schema=next-step@1&question=step&model=fake-small"


@pytest.fixture(scope="module")
def admin(example):
    return Reader(example, "demo")


def items(gateway, path, **parameters):
    return gateway.get(path, params=parameters).raise_for_status().json()["items"]


def decisions_in(response):
    return re.findall(r"/console/decisions/(dec_\w+)", " ".join(links_in(response)))


def test_the_example_fills_every_page_and_every_link_leads_somewhere(admin):
    needs.slow("it follows every link")
    pages = admin.crawl()
    assert [page.url for page in pages if page.status_code != 200] == []
    assert {"/console/run", "/console/quality/question", "/console/usage.csv"} < {page.url.path for page in pages}
    for menu_item in ("", "/decisions", "/runs", "/usage", "/review", "/quality", "/rollouts", "/schemas"):
        page = admin.get(f"/console{menu_item}")
        assert "card empty" not in page.text and "Made-up answers" in page.text


def test_a_key_sees_no_trace_of_another_workspace(example):
    needs.slow("it follows every link")
    reader, theirs = Reader(example, "forum"), items(example, "/v1/decisions", workspace="support")[0]["id"]
    for page in reader.crawl():
        assert page.status_code == 200
        assert not re.search("support|next-step|helpdesk|ticket-40|customer-|backup|fake-large", page.text), page.url
    for path in (
        *(f"/console/decisions/{theirs}{part}" for part in ("", "/record", "/state")),
        *(f"/console/review?{name}={theirs}" for name in ("only", "queue=unsure&saved=yes&after")),
        *(f"/console/{page}?schema=next-step" for page in ("schemas", "rollouts")),
        "/console/run?id=ticket-4000",
        QUESTION.replace("in=support&", ""),
    ):
        assert reader.get(path).status_code == 404, path
    for name in ("support", "absent"):
        for path in ("?workspace=", "/usage.csv?workspace=", "/run?id=ticket-4000&in=", "/playground?in="):
            assert reader.get(f"/console{path}{name}").status_code == 403
    for action in ("", "/answer", "/undo", "/skip", "/keep"):
        assert reader.submit(f"/console/review/{theirs}{action}", **{"0": "0"}).status_code == 404


def test_the_overview_has_the_ledgers_totals(example, admin):
    (used,) = items(example, "/v1/usage", by="workspace", workspace="forum")
    for period in ("24h", "7d", "30d", "90d"):
        text = admin.text("/console", workspace="forum", period=period)
        assert f"Decisions {count(used['decisions'])} " in text and f"Spend {money(used['costUsd'])} " in text
        assert f"Saved by the cache {money(used['savedUsd'])} " in text


@pytest.mark.parametrize(
    "query", ["", "unsure=true", "schema=next-step&answer=step=refund&tag=region=eu&tag=channel=chat", "purpose=shadow"]
)
def test_a_search_finds_what_the_api_finds_page_after_page(example, admin, query):
    found, link = [], f"/console/decisions?{query}"
    while link and len(found) < 100:
        page = admin.get(link)
        found += decisions_in(page)
        link = next((link for link in links_in(page) if "cursor=" in link), None)
    assert found and found == [item["id"] for item in example.get(f"/v1/decisions?{query}").json()["items"]]


def test_a_decision_shows_what_was_overruled_its_attempts_and_its_shadow(example, admin):
    shadow = items(example, "/v1/decisions", purpose="shadow", disagrees=True, answer="step=refund")[0]
    text = admin.text(f"/console/decisions/{shadow['parent']}")
    for said in (
        "made up",
        "is not quite what I expected",
        "step refund escalated to fake-large",
        "Confidence needs 70% 92%",
        "Overruled: fake-small first answered lookup",
        "big fake-large ok escalation",
        "Shadow next-step@2 on fake-small-2",
    ):
        assert said in text


def test_a_run_shows_its_branch_its_failover_and_its_cost(example, admin):
    run = items(example, "/v1/decisions", api="route", answer="branch=billing", connection="backup")[0]["run"]
    text = admin.text("/console/run", id=run, workspace="support")
    assert "took the branch billing" in text and "failed over: main → backup" in text
    assert f"Total cost {money(example.get(f'/v1/runs/{run}').json()['costUsd'])}" in text


def test_quality_and_rollouts_have_the_apis_figures(example, admin):
    text = admin.text("/console/quality")
    for item in items(example, "/v1/quality"):
        assert f"{percent(item['maxError'])} {item['labelled']} {item['wrong']} {item['waiting']}" in text
    for report in items(example, "/v1/rollouts"):
        text = admin.text("/console/rollouts", workspace=report["workspace"])
        assert f"Decisions {report['baseline']['decisions']} {report['candidate']['decisions']}" in text
        assert all(f"{name} {percent(share)}" in text for name, share in (report["agreement"] or {}).items())


def test_a_schema_says_what_changed(admin):
    text = admin.text("/console/schemas", schema="next-step")
    assert "candidate in support" in text and "step: answer cancel absent They want to stop an order" in text
    assert "They ask about a particular order They ask where an order is" in text


def test_usage_downloads_as_the_api_groups_it(example, admin):
    link = next(link for link in links_in(admin.get("/console/usage?by=model&by=key")) if "usage.csv" in link)
    rows = csv.DictReader(io.StringIO(admin.get(link).text))
    assert [(row["workspace"], row["model"], float(row["costUsd"])) for row in rows] == [
        (item["workspace"], item["model"] or "", item["costUsd"])
        for item in items(example, "/v1/usage", by="model,key")
    ]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/nowhere", 404, "no such page"),
        ("?period=1y", 400, "must be one of 24h"),
        ("?workspace=absent", 404, "no workspace"),
        ("/decisions?tag=region", 400, "a name, = and a value"),
        ("/decisions?since=yesterday", 400, "must be a date or a time"),
        (
            "/decisions?since=0001-01-01T00:00%2B14:00&until=9999-12-31T23:59-14:00&run=a",
            400,
            "must be a date or a time",
        ),
        ("/decisions?cursor=x", 400, "earlier page"),
        ("/decisions?id=dec_1", 404, "no decision with that id"),
        ("/decisions/%00", 404, "no decision with that id"),
        ("/run?id=%00", 400, "printable"),
        ("/review?queue=unsure&after=x", 400, "earlier page"),
        ("/usage?by=colour", 400, "one or more of"),
        ("/usage?first=soon", 400, "must be a date"),
        ("/usage?first=0001-01-01&last=9999-12-31", 200, "By schema"),
        ("/usage?first=2020-02-02&last=2020-01-01", 400, "is after the last"),
        ("/quality/question", 404, "has been drawn"),
    ],
)
def test_a_wrong_address_is_explained(admin, path, status, said):
    page = admin.get(f"/console{path}")
    assert page.status_code == status and said in text_of(page)


@pytest.mark.parametrize(
    "form",
    [
        {"schema": "next-step@1", "state": 'It\'s "broken", $HOME `and`\r\n\\n é'},
        {"schema": "support-desk@1", "state": "Where is my parcel?"},
        {"questions": '{"a": {"type": "yesNo", "instructions": "A"}}', "state": '{"b": [null, true]}', "is_json": "1"},
    ],
    ids=["schema", "router", "own questions"],
)
def test_the_playground_records_an_eval_and_its_snippets_ask_the_same(example, admin, form):
    page = admin.submit("/console/playground?in=support", **form)
    asked = example.get(f"/v1/decisions/{decisions_in(page)[0]}").json()
    assert (asked["api"], asked["purpose"], asked["key"], asked["error"]) == ("console", "eval", "admin:demo", None)
    needs.program("curl")
    runners = (["sh", "-c"], [sys.executable, "-c"], [needs.program("node"), "--input-type=module", "-e"])
    for runner, snippet in zip(runners, code_in(page), strict=True):
        environment = without_keys() | {"DECIDE_API_KEY": "demo", "NO_PROXY": "*"}
        printed = subprocess.run([*runner, snippet], env=environment, capture_output=True, text=True, check=True).stdout
        again = example.get(f"/v1/decisions/{re.search(r'dec_[0-9a-f]+', printed)[0]}").json()
        assert (again["stateDigest"], again["fingerprint"]) == (asked["stateDigest"], asked["fingerprint"])


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"questions": '{"a": {"type": "maybe"}}', "state": "Keep me"}, "Question 'a'"),
        ({"questions": "Keep me", "state": "Hello"}, "malformed"),
        ({"schema": "next-step@1", "state": "Keep me", "is_json": "1"}, "malformed"),
        ({"schema": "support-desk@1", "state": "Keep me", "is_json": "1"}, "malformed"),
        ({"schema": "absent@1", "state": "Keep me"}, "No schema"),
        ({"schema": "next-step@1", "state": "Keep me, and see the attachment"}, "unavailable"),
    ],
)
def test_the_playground_explains_a_failure_and_keeps_what_was_typed(admin, form, said):
    text = text_of(admin.submit("/console/playground?in=support", **form))
    assert said in text and "Keep me" in text


def test_a_broken_target_stands_at_the_top_and_leads_to_the_wrong_answers(example, admin):
    for record in items(example, "/v1/decisions", workspace="forum", audit=True):
        example.post(f"/v1/decisions/{record['id']}/labels", json={"value": {"verdict": "abuse"}})
    eventually(lambda: "target is broken. In forum, fake-small is wrong on over 5%" in admin.text("/console"), 120)
    evidence = admin.get(next(link for link in links_in(admin.get("/console")) if "quality/question?in=forum" in link))
    assert "See the wrong answers" in text_of(evidence) and decisions_in(evidence)
    assert "is broken" not in admin.text("/console", workspace="support")
