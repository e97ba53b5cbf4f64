"""The Review section over HTTP, as browsers without scripts use it."""

import json
import re
import time

import pytest
from sqlalchemy import select

from gateway.store.tables import claims
from tests.console.reading import SIGN_IN, Reader, links_in, text_of
from tests.reviews import desk
from tests.support import needs
from tests.support.records import opened

INTENTS = [f"intent_{number}" for number in range(77)]
RULES = [
    {"contains": "clear and", "value": {"step": "refund", "intent": "intent_3"}},
    {"value": {"step": "human", "intent": "intent_60"}, "confidence": 0.3},
]


def serve(site, **settings):
    question = {"type": "choice", "instructions": "What do they want?", "options": INTENTS}
    (site.schemas / "intent.v1.yaml").write_text(json.dumps({"min_confidence": 0.8, "questions": {"intent": question}}))
    connections = {"main": {"provider": "fake", "options": {"rules": RULES}}}
    return desk.serve(site, connections=connections, schemas=["next-step@1", "intent@1", "support-desk@1"], **settings)


def hand_off(gateway, state, schema="intent"):
    return desk.ask(gateway, state, schema).json()["handoff"]["id"]


def sign_in(gateway, name):
    reader = Reader(gateway)
    reader.sign_in(f"key-{name}")
    return reader


def task_of(page):
    found = re.search(r"/review/(dec_\w+)/answer", page.text)
    return found and found[1]


def act(reader, task, action, **fields):
    return reader.submit(f"/console/review/{task}{action}", form_page=SIGN_IN, **fields)


def options_in(page):
    return re.findall(r"<span><strong>(\w+)</strong> <span", page.text)


def labels_of(gateway, decision):
    return gateway.get(f"/v1/decisions/{decision}").json()["labels"]


def test_people_who_share_a_key_get_different_tasks_and_keep_them(site):
    gateway = serve(site)
    tasks = [hand_off(gateway, f"ticket {number}") for number in range(3)]
    one, other = sign_in(gateway, "first"), sign_in(gateway, "first")
    page = one.get("/console/review")
    assert [task_of(it) for it in (page, other.get("/console/review"), one.get("/console/review"))] == [
        tasks[0],
        tasks[1],
        tasks[0],
    ]
    assert options_in(page)[0] == "intent_60" and sorted(options_in(page)) == sorted(INTENTS)
    assert re.search(r"3 hand-offs , the oldest for \d+ s. This one is due in 59 min", text_of(page))
    assert "not stored" in text_of(act(other, tasks[0], "/answer", **{"0": "1"}))

    page = act(one, tasks[0], "/answer", **{"0": "5"})
    assert task_of(page) == tasks[2] and "Sending intent: intent_5" in text_of(page) and "2 hand-offs" in text_of(page)
    assert act(one, tasks[0], "/keep").status_code == 409  # another tab's renewal takes nothing back
    page = act(one, tasks[0], "/undo")
    assert task_of(page) == tasks[0] and "Nothing was sent" in text_of(page) and labels_of(gateway, tasks[0]) == {}

    assert task_of(act(one, tasks[0], "/skip")) == tasks[2]
    assert task_of(act(one, tasks[2], "/skip")) == tasks[0]
    one.submit("/console/sign-out", form_page=SIGN_IN)
    one.sign_in("key-first")
    assert task_of(one.get("/console/review")) == tasks[0]

    gateway.post(f"/v1/handoffs/{tasks[1]}/cancel").raise_for_status()
    assert act(other, tasks[1], "/keep").status_code == 409
    assert task_of(other.get("/console/review")) == tasks[2]


def test_a_blind_task_gives_nothing_away_and_a_reviewer_sees_nothing_else(site):
    gateway = serve(site, audit={"rate": 1}, record_state=True)
    drawn = desk.ask(gateway, "vague", "intent", **{"decide-subject": "customer-7"}).json()["id"]
    another = desk.ask(gateway, "clear and private", "intent").json()["id"]
    reviewer = sign_in(gateway, "first")
    page = reviewer.get("/console/review")
    assert task_of(page) == drawn and options_in(page) == INTENTS and page.text.count("intent_60") == 1
    assert "customer-7" not in page.text and {link.split("?")[0] for link in links_in(page)} <= {
        "/console",
        "/console/review",
    }
    assert reviewer.get(f"/console/review/{drawn}/state").text == '"vague"'
    assert reviewer.get(f"/console/review/{another}/state").status_code == 404
    for path in (f"?only={another}", "?queue=unsure", "/team"):
        assert reviewer.get(f"/console/review{path}").status_code == 403
    assert act(reviewer, another, "", **{"0": "0"}).status_code == 403
    assert "load the page again" in text_of(act(reviewer, drawn, "/answer", **{"0": "77"}))
    assert "intent_60" not in text_of(act(reviewer, drawn, "/answer", **{"0": "1"})).partition("State")[0]

    lead = sign_in(gateway, "lead")
    gateway.post(f"/v1/decisions/{another}/labels", json={"value": {"intent": "intent_9"}}).raise_for_status()
    page, before = lead.get("/console/review", params={"only": another}), labels_of(gateway, another)
    assert re.findall(r'value="(\d+)" checked', page.text) == ["9"] and "does not count" in text_of(page)
    act(lead, another, f"?only={another}", **{"0": "9", "was-0": "9"})
    assert labels_of(gateway, another) == before
    act(lead, another, f"?only={another}", **{"0": "8", "was-0": "9"})
    label = labels_of(gateway, another)["intent"]
    assert (label["value"], label["blind"]) == ("intent_8", False)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_lead_sees_who_answered_and_what_expired(site, request, database):
    needs.slow("it waits for answers to be sent and for a hand-off to expire")
    if database == "postgres":
        site.keep_ledger_in(request.getfixturevalue("postgres").url)
    gateway = serve(site, handoff={"within": 10})
    first, second, lead = (sign_in(gateway, name) for name in ("first", "second", "lead"))
    tasks = [hand_off(gateway, f"ticket {number}") for number in range(4)]
    for reader, task, choice in ((first, tasks[0], "1"), (second, tasks[2], "cannot-tell"), (first, tasks[1], "2")):
        assert "Sending" in text_of(act(reader, task, "/answer", **{"0": choice}))
    ends = [desk.handoff(gateway, task, wait=30)["status"] for task in tasks]
    assert ends == ["answered", "answered", "declined", "expired"]
    assert "too late" in text_of(act(first, tasks[0], "/undo"))
    page = lead.get("/console/review/team")
    assert re.search(r"first 2 0 [\d.]+ m?s .* second 1 0 [\d.]+ m?s .* intent@1 0 2 1 1 0 ", text_of(page))
    assert [link for link in links_in(page) if "dec_" in link] == [f"/console/decisions/{tasks[3]}"]


def test_signing_out_soon_frees_the_reviewers_task_and_nobody_elses(site):
    gateway = serve(site)
    tasks = [hand_off(gateway, f"ticket {number}") for number in range(2)]
    leaving, staying = sign_in(gateway, "first"), sign_in(gateway, "first")
    assert [task_of(it.get("/console/review")) for it in (leaving, staying)] == tasks
    assert "has ended" not in text_of(leaving.get(SIGN_IN))  # as Back shows it
    leaving.submit("/console/sign-out", form_page=SIGN_IN)
    with opened(f"sqlite:///{site.folder}/data/ledger.sqlite") as ledger:
        seconds_left = [
            end / 1e6 - time.time() for end in ledger.scalars(select(claims.c.lease_ends_us).order_by("id"))
        ]
    assert seconds_left[0] <= 30 < seconds_left[1]


def test_a_misspelt_schema_is_not_taken_for_an_empty_queue(site):
    reader = sign_in(serve(site), "first")
    said = [reader.text(f"/console/review?schema={name}") for name in ("intnet", "intent", "intent@1")]
    assert ["No schema here has that name" in text for text in said] == [True, False, False]
