from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import create_engine, text

from tests.reviews.desk import NEXT_STEP, answer, as_, ask, claim, events, handoff, serve, start
from tests.support.process import eventually


def release(gateway, task_id, reviewer):
    return gateway.post(f"/v1/reviews/{task_id}/release", headers=as_(reviewer))


def test_each_reviewer_gets_a_different_task(site, either_ledger):
    replicas = [serve(site), start(site)]
    ids = [ask(replicas[0], f"unclear {number}").json()["id"] for number in range(8)]
    with ThreadPoolExecutor(6) as pool:
        tasks = list(pool.map(lambda n: claim(replicas[n % 2], ("first", "second")[n % 2]), range(10)))
    assert sorted(task["id"] for task in tasks if task) == ids


def test_a_task_is_its_holders_until_it_is_given_back_or_the_claim_runs_out(site):
    gateway = serve(site)
    one, two = (ask(gateway, f"unclear {number}").json()["id"] for number in range(2))
    assert claim(gateway)["id"] == one
    assert answer(gateway, one, reviewer="second").status_code == release(gateway, one, "second").status_code == 409
    release(gateway, one, "first")
    assert claim(gateway)["id"] == two
    release(gateway, two, "first")
    assert [claim(gateway, "second")["id"], claim(gateway)["id"], claim(gateway)] == [one, two, None]
    with closing(create_engine(f"sqlite:///{site.folder}/data/ledger.sqlite").connect()) as ledger:
        ledger.execute(text("UPDATE review_claims SET lease_ends_us = 1 WHERE reviewer = 'second'"))
        ledger.commit()
    assert claim(gateway)["id"] == one
    assert [answer(gateway, one, reviewer=name).status_code for name in ("second", "first")] == [409, 200]


def test_audits_are_blind_and_take_turns_with_handoffs(site):
    gateway = serve(site, audit={"rate": 1})
    audits = [ask(gateway, f"refund {number}").json()["id"] for number in range(2)]
    handed = [ask(gateway, f"unclear {number}").json()["id"] for number in range(5)]
    ask(gateway, "unclear 0")  # it shares a hand-off, so it is not drawn again
    eventually(lambda: [gateway.metric("decide_reviews_waiting", kind=it) for it in ("handoff", "audit")] == [5, 2])
    assert gateway.metric("decide_review_oldest_seconds", workspace="support", kind="audit") > 0
    tasks = list(iter(lambda: claim(gateway), None))
    assert [task["id"] for task in tasks] == [*handed[:2], audits[0], *handed[2:4], audits[1], handed[4]]
    assert not any("suggested" in task for task in tasks)
    for task in tasks:
        assert answer(gateway, task["id"]).status_code == 200
    assert all(label["blind"] for record in gateway.records() for label in record["labels"].values())
    assert (claim(gateway, "second"), handoff(gateway, handed[0])["value"]) == (None, NEXT_STEP)


def test_a_drawn_handoff_that_is_cancelled_is_still_an_audit(site):
    gateway = serve(site, audit={"rate": 1})
    opened = ask(gateway).json()["id"]
    gateway.post(f"/v1/handoffs/{opened}/cancel")
    assert claim(gateway).items() >= {"id": opened, "kind": "audit"}.items()


def test_withdrawn_labels_stay_in_the_history_and_what_they_replaced_counts_again(site, either_ledger):
    gateway = serve(site)
    opened = ask(gateway).json()["id"]
    answer(gateway, opened)
    gateway.post(f"/v1/decisions/{opened}/labels", json={"value": {"step": "human"}})

    def withdraw(author):
        assert gateway.post("/v1/labels/withdraw", json={"author": author}, headers=as_("first")).status_code == 403
        count = gateway.post("/v1/labels/withdraw", json={"author": author}).json()["withdrawn"]
        record = gateway.get(f"/v1/decisions/{opened}").json()
        history = [(it["author"], it["value"], bool(it["withdrawn"])) for it in record["labelHistory"]]
        return count, {name: label["value"] for name, label in record["labels"].items()}, history

    assert withdraw("LEAD")[:2] == (0, {"step": "human", "urgent": True})
    history = [("first", "lookup", False), ("first", True, False), ("lead", "human", True)]
    assert withdraw("lead") == (1, NEXT_STEP, history)
    assert withdraw("first")[:2] == (2, {})
    assert gateway.records(labelled=True) == []
    withdrawals = [(event["actor"], event["data"]) for event in events(gateway, "labels.withdrawn")]
    assert withdrawals == [("lead", {"author": "lead", "labels": 1}), ("lead", {"author": "first", "labels": 2})]
    assert handoff(gateway, opened)["status"] == "answered"
    assert ask(gateway).json()["handoff"]["id"] != opened
