"""Stopping a rollout, by hand and by its guard."""

import itertools
from contextlib import closing

import pytest

from tests.console.reading import Reader, text_of
from tests.quality.team import FAKE, STEP, Team, manager
from tests.support import needs
from tests.support.process import eventually
from tests.support.servers import Postgres, PostgresServer

CANARY = {"mode": "canary", "share": 0.5, "model": "bad", "guard": True}
WAITS = "it waits for the guard"


@pytest.fixture(scope="module")
def team(shared_site):
    (shared_site.schemas / "fixed.v1.yaml").write_text(f"max_error: 0.3\n{STEP}")
    rollouts = {
        "by-hand": CANARY | {"share": 1},
        "fails": CANARY,
        "errs": {"mode": "canary", "share": 0.5, "connection": "other", "guard": True},
        "unguarded": CANARY | {"guard": False},
    }
    usual = {"audit": {"rate": 1}, "schemas": ["fixed@1"], "connections": ["main"]}
    others = {name: usual | {"rollouts": {"fixed": it}, "keys": manager(name)} for name, it in rollouts.items()}
    gateway = shared_site.serve({"main": FAKE, "other": FAKE}, others=others)
    return lambda name: Team(shared_site, gateway, name)


def stopped(team):
    return team.items("/v1/rollouts")[0]["stopped"]


def test_a_manager_stops_and_resumes_a_rollout(team):
    own = team("by-hand")
    assert team("support").post("/v1/rollouts/fixed/stop").status_code == 403
    assert own.post("/v1/rollouts/absent/stop").status_code == 404
    first, again = (own.post("/v1/rollouts/fixed/stop").json()["stopped"] for _ in range(2))
    assert first == again == stopped(own) and (first["by"], first["cause"]) == ("lead", "manual")
    assert own.decide("sure", "fixed")["model"] == "small" and stopped(team("unguarded")) is None
    assert own.gateway.metric("decide_rollout_stopped", workspace="by-hand") == 1
    assert own.run("rollouts", "--json").json()["items"][0]["stopped"] == first

    reader = Reader(own.gateway, "key-of-by-hand")
    assert "by lead" in reader.text("/console/rollouts")
    assert "Stopped" not in text_of(reader.submit("/console/rollouts/resume?schema=fixed").raise_for_status())
    assert own.decide("sure", "fixed")["model"] == "bad"
    told = [(event["type"], event["actor"]) for event in own.items("/v1/events", type="rollout.*")]
    assert told == [("rollout.stopped", "lead"), ("rollout.resumed", "lead")]
    refused = Reader(own.gateway, "key-of-support").submit("/console/rollouts/stop?in=by-hand&schema=fixed")
    assert refused.status_code == 403 and stopped(own) is None


def test_a_canary_that_fails_is_stopped_and_starts_afresh_when_it_is_resumed(team):
    needs.slow(WAITS)
    fails, unguarded = team("fails"), team("unguarded")
    for number in range(120):
        for own in (unguarded, fails):
            own.decide(f"{'fail' if number % 3 == 0 else 'sure'} {number}", "fixed")
    stop = eventually(lambda: stopped(fails), 120)
    assert (stop["by"], stop["cause"], stopped(unguarded)) == (None, "failures", None)
    assert {fails.decide(f"after {number}", "fixed")["model"] for number in range(20)} == {"small"}

    fails.post("/v1/rollouts/fixed/resume")
    for number in range(40):  # the job that gives these a status looks at the canary first
        fails.decide(f"more {number}", "fixed", step="human")
    eventually(lambda: fails.items("/v1/events", type="target.broken"), 120)
    assert stopped(fails) is None


def test_a_canary_on_another_connection_has_its_own_item_and_is_stopped_for_its_errors(team):
    needs.slow(WAITS)
    errs = team("errs")
    for number in range(60):
        answer = errs.decide(f"sure {number}", "fixed")
        label = "human" if answer["connection"] == "other" else "refund"
        errs.post(f"/v1/decisions/{answer['id']}/labels", json={"value": {"step": label}})
    assert eventually(lambda: stopped(errs), 120)["cause"] == "error"
    assert {item["connection"]: item["status"] for item in errs.quality()} == {None: "holds", "other": "broken"}
    assert errs.items("/v1/rollouts")[0]["verdict"] == "worse"


def test_a_shadow_that_rightly_uses_a_new_option_is_the_better_side(site):
    needs.slow("it starts a gateway of its own")
    (site.schemas / "fixed.v1.yaml").write_text(STEP)
    (site.schemas / "fixed.v2.yaml").write_text(STEP.replace("lookup", "lookup, cancel"))
    knows = FAKE | {"options": {"rules": [{"value": {"step": "cancel"}}]}}
    shadow = {"fixed": {"mode": "shadow", "share": 1, "version": 2, "connection": "knows"}}
    support = Team(
        site, site.serve({"main": FAKE, "knows": knows}, schemas=["fixed@1"], audit={"rate": 1}, rollouts=shadow)
    )
    ids = [support.decide(f"sure {number}", "fixed")["id"] for number in range(15)]
    eventually(lambda: support.items("/v1/rollouts")[0]["candidate"]["decisions"] == 15)
    for decision_id in ids:
        support.post(f"/v1/decisions/{decision_id}/labels", json={"value": {"step": "cancel"}}).raise_for_status()
    (report,) = support.items("/v1/rollouts")
    assert (report["baseline"]["wrong"], report["candidate"]["wrong"], report["verdict"]) == (15, 0, "better")


def test_two_replicas_agree_through_a_restart_and_an_outage_of_the_database(site):
    needs.slow("it starts a database server of its own, and four gateways")
    (site.schemas / "auto.v1.yaml").write_text(f"min_confidence: auto\nmax_error: 0.3\n{STEP}")
    (site.schemas / "fixed.v1.yaml").write_text(STEP)

    def start(name):
        site.environment["DECIDE_DATA_DIR"] = str(site.folder / name)
        return Team(site, site.start())

    def seen(replica):
        unsure = [replica.decide(state, "auto")["unsure"] for state in ("sure", "doubt")]
        return unsure, replica.decide("sure", "fixed")["model"]

    with closing(Postgres(server=PostgresServer())) as database:
        site.keep_ledger_in(database.url)
        rollouts = {"fixed": CANARY | {"share": 1}}
        site.configure(
            {"main": FAKE}, schemas=["auto@1", "fixed@1"], audit={"rate": 1}, rollouts=rollouts, keys=manager()
        )
        one, two = start("one"), start("two")
        for replica in (one, two) * 15:
            replica.decide("sure", "auto", step="refund")
        one.wait_for(threshold=0.95)
        two.post("/v1/rollouts/fixed/stop").raise_for_status()
        agreed = [[], ["step"]], "small"
        eventually(lambda: seen(one) == seen(two) == agreed)

        one.gateway.kill()
        one = start("one")
        assert seen(one) == agreed
        database.stop()
        assert seen(one) == seen(two) == agreed
        assert two.post("/v1/rollouts/fixed/resume").status_code == 502
        two.gateway.kill()
        two = start("two")
        assert seen(two) == agreed

        database.start()
        eventually(lambda: one.post("/v1/rollouts/fixed/resume").is_success, 60)
        eventually(lambda: seen(two) == ([[], ["step"]], "bad"), 60)
        eventually(lambda: two.gateway.metric("decide_ledger_up") and one.gateway.metric("decide_ledger_up"), 60)
        for _ in range(20):
            two.decide("sure", "auto", step="human")
        eventually(lambda: seen(one)[0] == seen(two)[0] == [["step"], ["step"]], 120)
        told = [event["type"] for event in one.items("/v1/events", type=["threshold.*", "rollout.*"])]
        assert told == ["threshold.moved", "rollout.stopped", "rollout.resumed", "threshold.moved"]


@pytest.mark.parametrize(("candidate", "cause"), [({"version": 2}, "error"), ({"connection": "doubts"}, "unsure")])
def test_a_useless_canary_is_stopped_under_an_automatic_threshold_too(site, candidate, cause):
    needs.slow(WAITS)
    for version in (1, 2):
        (site.schemas / f"auto.v{version}.yaml").write_text(f"min_confidence: auto\nmax_error: 0.3\n{STEP}")
    doubts = FAKE | {"options": {"rules": [{"value": {"step": "refund"}, "confidence": 0.6}]}}
    rollouts = {"auto": {"mode": "canary", "share": 0.5, "guard": True} | candidate}
    gateway = site.serve({"main": FAKE, "doubts": doubts}, schemas=["auto@1"], audit={"rate": 1}, rollouts=rollouts)
    support = Team(site, gateway)

    def is_stopped_after_more():
        for _ in range(20):
            answer = support.decide(f"sure {next(numbers)}", "auto")
            label = "lookup" if answer["schema"] == "auto@2" else "refund"
            if answer["connection"] == "main":
                support.post(f"/v1/decisions/{answer['id']}/labels", json={"value": {"step": label}})
        return stopped(support)

    numbers = itertools.count()
    assert eventually(is_stopped_after_more, 120)["cause"] == cause
