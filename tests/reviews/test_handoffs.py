import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.reviews.desk import NEXT_STEP, answer, as_, ask, claim, configure, events, handoff, serve, start
from tests.support.process import eventually
from tests.support.site import connection, outcome
from tests.support.upstream import Says

ADMIN = {"admins": [{"name": "root", "key_file": "root.key"}]}


def test_a_persons_answer_reaches_the_caller_who_waits_on_another_replica(site, either_ledger):
    first, second = serve(site), start(site)
    reply = ask(first, **{"decide-subject": "u1", "decide-run-id": "r1", "decide-tags": "ticket=7"})
    opened = reply.json()["handoff"]
    assert (opened["id"], opened["status"]) == (reply.json()["id"], "open") == (reply.headers["decide-handoff"], "open")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(handoff, second, opened["id"], 25)
        task = claim(first)
        assert task.keys() == {"id", "kind", "schema", "state", "questions", "suggested", "leaseEndsAt"}
        assert (task["kind"], task["schema"], task["state"]) == ("handoff", "next-step@1", "unclear")
        assert (task["suggested"]["step"][0], task["suggested"]["urgent"]) == ("refund", [True, False])
        assert answer(first, task["id"]).json() == {"id": task["id"], "status": "answered"}
        ended = waiting.result()
    assert ended == {**opened, "status": "answered", "value": NEXT_STEP, "by": "first", "endedAt": ended["endedAt"]}
    named = {"schema": "next-step@1", "subject": "u1", "runId": "r1", "tags": {"ticket": "7"}}
    assert [event["type"] for event in events(second)] == ["handoff.opened", "handoff.answered"]
    assert events(second)[1]["data"] == ended | named
    record = second.get(f"/v1/decisions/{opened['id']}").json()
    assert (record["handoff"]["status"], record["labels"]["step"]["blind"]) == ("answered", False)
    assert first.get("/v1/handoffs?status=answered&schema=next-step").json()["items"][0]["value"] == NEXT_STEP
    assert first.get("/v1/handoffs?status=open").json()["items"] == []
    eventually(lambda: sum(it.metric("decide_handoffs_total", status="answered") for it in (first, second)) == 1)


def test_the_same_question_is_put_to_a_person_once_even_in_a_race(site, either_ledger):
    replicas = [serve(site), start(site)]
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda number: ask(replicas[number % 2]).headers["decide-handoff"], range(16)))
    (shared,) = ids
    assert [claim(replicas[0])["id"], claim(replicas[1], "second")] == [shared, None]
    assert sum("state" in record for record in replicas[0].records()) == 1
    answer(replicas[0], shared)
    assert ask(replicas[1]).json()["handoff"].items() >= {"id": shared, "status": "answered"}.items()
    assert len(events(replicas[0])) == 2
    for header in ("decide-subject", "decide-run-id", "decide-tags"):
        assert ask(replicas[1], **{header: "a=b"}).headers["decide-handoff"] != shared


def test_only_live_unsure_decisions_of_listed_schemas_are_handed_off(site):
    gateway = serve(site, handoff={"schemas": ["next-step", "support-desk@1"], "max_open": 2})
    questions = {"urgent": {"type": "yesNo", "instructions": "It is urgent"}}
    for reply in (
        ask(gateway, "refund"),
        ask(gateway, schema="triage"),
        ask(gateway, **{"decide-handoff": "never"}),
        ask(gateway, **{"decide-priority": "low"}),
        gateway.decide("unclear", questions=questions),
    ):
        assert reply.status_code == 200 and "decide-handoff" not in reply.headers and "handoff" not in reply.json()
    assert outcome(ask(gateway, **{"decide-handoff": "no"})) == (400, "invalid_request", "malformed")
    routed = gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": "unclear"}]}).json()
    assert (routed["status"], routed["handoff"]["id"]) == ("ask_human", routed["id"])
    assert "handoff" in ask(gateway).json() and "handoff" in ask(gateway).json()
    refused = ask(gateway, "also unclear").json()
    assert "handoff" not in refused and [it["code"] for it in refused["warnings"]] == ["handoff_refused"]
    assert gateway.get(f"/v1/decisions/{refused['id']}").json()["warnings"] == refused["warnings"]
    answer(gateway, claim(gateway, schema="support-desk")["id"], {"branch": "delivery"})
    assert handoff(gateway, routed["id"])["value"] == {"branch": "delivery"}
    assert "handoff" in ask(gateway, "also unclear").json()


def test_the_value_has_the_models_sure_answers_and_a_failure_has_only_the_persons(site, upstream):
    main = connection(upstream, retries=0)
    gateway = serve(site, connections={"main": main}, handoff={"on_failure": True})
    partly = gateway.decide("billing", "triage", minConfidence=0.6, headers=as_("app"))
    assert "handoff" not in partly.json()
    upstream.script.append(lambda reply: reply | {"answers": reply["answers"] | UNSURE_OF_LEAVING})
    partly = ask(gateway, "bug", "triage").json()
    task = claim(gateway)
    assert [*task["questions"]] == partly["unsure"] == ["tone.leaving"]
    answer(gateway, task["id"], {"tone": {"leaving": False}})
    assert handoff(gateway, task["id"])["value"] == {"topic": "bug", "tone": {"anger": 3, "leaving": False}}
    upstream.otherwise = Says(500)
    failed = ask(gateway, "hello")
    assert (failed.status_code, failed.json()["handoff"]["id"]) == (502, failed.headers["decide-handoff"])
    task = claim(gateway)
    assert ([*task["questions"]], task["state"]) == (["step", "urgent"], "hello")
    assert "urgent" in answer(gateway, task["id"], {"step": "human"}).json()["message"]
    answer(gateway, task["id"])
    assert handoff(gateway, task["id"])["value"] == NEXT_STEP


UNSURE_OF_LEAVING = {"tone.leaving": {"type": "noul", "noul": 0.6}}


def test_a_handoff_ends_once_whichever_way_it_ends(site):
    (site.folder / "root.key").write_text("key-root")
    gateway = serve(site, top=ADMIN)
    declined, cancelled, labelled, erased = (
        ask(gateway, f"unclear {name}", **{"decide-subject": name}).json()["id"] for name in "abcd"
    )
    assert answer(gateway, declined, {"step": None, "urgent": True}).json()["status"] == "declined"
    assert gateway.post(f"/v1/handoffs/{cancelled}/cancel", headers=as_("app")).json()["status"] == "cancelled"
    gateway.post(f"/v1/decisions/{labelled}/labels", json={"value": {"step": "lookup"}})
    assert handoff(gateway, labelled)["status"] == "open"
    gateway.post(f"/v1/decisions/{labelled}/labels", json={"value": {"urgent": True}})
    assert gateway.post("/v1/erasures", json={"subject": "d"}, headers=as_("root")).json() == {"erased": 1}
    ends = {declined: "declined", cancelled: "cancelled", labelled: "answered", erased: "cancelled"}
    for handoff_id, status in ends.items():
        assert outcome(answer(gateway, handoff_id)) == (409, "invalid_request", "conflict")
        ended = gateway.post(f"/v1/handoffs/{handoff_id}/cancel", headers=as_("app")).json()
        assert (ended["status"], ended["value"]) == (status, NEXT_STEP if status == "answered" else None)
    assert [event["data"]["subject"] for event in events(gateway)] == ["a", "b", "c", None] * 2
    assert claim(gateway) is None
    assert ask(gateway, "unclear a", **{"decide-subject": "a"}).json()["handoff"]["id"] != declined


def test_a_caller_who_asks_again_learns_of_an_end_between_its_waits(site):
    gateway = serve(site)
    opened = ask(gateway).json()["id"]
    assert handoff(gateway, opened, wait=0.3)["status"] == "open"
    answer(gateway, opened)
    assert [handoff(gateway, opened, wait)["status"] for wait in (0, 20)] == ["answered", "answered"]


def test_an_overdue_handoff_expires(site):
    gateway = serve(site, handoff={"within": 0.3})
    opened = ask(gateway).json()["id"]
    assert handoff(gateway, opened, wait=25).items() >= {"status": "expired", "value": None, "by": None}.items()
    assert (claim(gateway), answer(gateway, opened).status_code) == (None, 409)


def test_a_workspace_sees_nothing_of_anothers_and_a_reviewer_only_the_queue(site):
    gateway = serve(site)
    opened, theirs = ask(gateway).json()["id"], {"authorization": "Bearer key-of-other"}
    assert gateway.decide("unclear", key="key-of-other").json()["handoff"]["id"] != opened
    assert gateway.get(f"/v1/handoffs/{opened}", headers=theirs).status_code == 404
    for path in (f"handoffs/{opened}/cancel", f"reviews/{opened}/answer", f"reviews/{opened}/release"):
        assert gateway.post(f"/v1/{path}", headers=theirs, json={"value": NEXT_STEP}).status_code == 404
    for path in ("decisions", f"decisions/{opened}", f"handoffs/{opened}", "handoffs", "usage", "events"):
        assert gateway.get(f"/v1/{path}", headers=as_("first")).status_code == 403
    assert [claim(gateway)["id"], claim(gateway)] == [opened, None]


def test_a_waiting_caller_is_let_go_when_its_replica_stops(site):
    gateway = serve(site)
    opened = ask(gateway).json()["id"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(handoff, gateway, opened, 30)
        handoff(gateway, opened, wait=0.3)
        gateway.signal(signal.SIGTERM)
        assert waiting.result(15)["status"] == "open"
    assert gateway.wait().code == 0


def test_handoffs_that_were_opened_in_an_outage_survive_a_kill_and_ask_one_person(site, postgres):
    site.keep_ledger_in(postgres.url)
    first, second = serve(site, audit={"rate": 1}), start(site)
    postgres.stop()
    own, again, other = (ask(replica).json()["handoff"]["id"] for replica in (first, first, second))
    assert own == again != other
    first.kill()
    postgres.start()
    eventually(lambda: all(handoff(second, it).get("status") == "open" for it in (own, other)))
    assert handoff(second, f"dec_{1:027x}")["reason"] == "unavailable"  # an old one may be in a spool too
    task = claim(second)
    assert claim(second, "second") is None
    answer(second, task["id"])
    assert [handoff(second, it)["value"] for it in (own, other)] == [NEXT_STEP, NEXT_STEP]
    assert {event["data"]["id"] for event in events(second, "handoff.answered")} == {own, other}


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"handoff": {"schemas": ["next-stp"]}}, "next-stp is not among this workspace's schemas"),
        ({"handoff": {"within": 200_000}, "state_retention_days": 1}, "outlasts `state_retention_days`"),
        (
            {"handoff": {"within": 200_000}, "top": {"ledger": {"retention_days": 1}}},
            "outlasts `ledger.retention_days`",
        ),
    ],
)
def test_check_names_a_mistake(site, settings, problem):
    assert problem in configure(site, **settings).run("check").stderr


def test_max_open_is_exact_under_a_burst_and_an_error_says_when_it_is_reached(site, upstream):
    gateway = serve(
        site, connections={"main": connection(upstream, retries=0)}, handoff={"max_open": 24, "on_failure": True}
    )
    with ThreadPoolExecutor(12) as pool:
        assert all("handoff" in reply.json() for reply in pool.map(lambda n: ask(gateway, f"unclear {n}"), range(24)))
    upstream.otherwise = Says(500)
    assert [warning["code"] for warning in ask(gateway, "hello").json()["warnings"]] == ["handoff_refused"]
    assert gateway.get(f"/v1/handoffs/{claim(gateway)['id']}%00a").status_code == 404


def test_an_answer_is_not_shared_once_any_part_of_it_is_withdrawn(site):
    gateway = serve(site)
    opened = ask(gateway).json()["id"]
    gateway.post(f"/v1/decisions/{opened}/labels", json={"value": {"step": "human"}})
    answer(gateway, opened)
    gateway.post("/v1/labels/withdraw", json={"author": "lead"})
    assert ask(gateway).json()["handoff"]["id"] != opened


def test_a_drawn_handoff_is_answered_even_if_a_sure_question_cannot_be_told(site, upstream):
    gateway = serve(site, audit={"rate": 1})
    upstream.script.append(lambda reply: reply | {"answers": reply["answers"] | UNSURE_OF_LEAVING})
    opened = ask(gateway, "bug", "triage").json()["id"]
    receipt = answer(gateway, opened, {"topic": None, "tone": {"anger": 1, "leaving": True}}).json()
    assert receipt["status"] == handoff(gateway, opened)["status"] == "answered"


@pytest.mark.parametrize("correction", ["human", None])
def test_an_answer_that_has_been_corrected_is_given_to_no_later_decision(site, correction):
    gateway = serve(site)
    first = ask(gateway).json()["id"]
    answer(gateway, claim(gateway)["id"])
    sent = handoff(gateway, first)["value"]
    gateway.post(f"/v1/decisions/{first}/labels", json={"value": sent}).raise_for_status()
    assert ask(gateway).json()["handoff"]["id"] == first
    gateway.post(f"/v1/decisions/{first}/labels", json={"value": {"step": correction}}).raise_for_status()
    assert ask(gateway).json()["handoff"]["status"] == "open"
    assert handoff(gateway, first)["value"] == sent
