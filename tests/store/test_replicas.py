"""Two gateways that share a real Redis and a real PostgreSQL."""

import itertools
import signal
import threading

import pytest

from tests.support.load import ask_all, in_background
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection


@pytest.fixture
def replicas(site, redis, postgres):
    site.keep_ledger_in(postgres.url)
    site.share_state_in(redis.url)

    def start(*arguments, **settings):
        site.configure(*arguments, **settings)
        return [it.result() for it in (in_background(site.start), in_background(site.start))]

    return start


def test_an_answer_paid_for_on_one_is_a_hit_on_the_other(replicas, upstream):
    first, second = replicas(others={"sales": {}})
    paid, hit = first.decide("lookup").json(), second.decide("lookup").json()
    assert (hit["cache"], hit["value"], len(upstream.calls)) == ("hit", paid["value"], 1)
    assert second.decide("lookup", key="key-of-sales").json()["cache"] == "miss"
    assert second.get(f"/v1/decisions/{paid['id']}").status_code == 200


def test_they_share_one_rate_limit(replicas):
    pair = replicas(rate_limit={"requests_per_second": 0.01, "burst": 3})
    assert [gateway.decide().status_code for gateway in pair * 3] == [200] * 3 + [429] * 3


def test_they_share_one_pace(replicas, upstream):
    pair = replicas({"main": connection(upstream, requests_per_second=0.01)})
    first, second = (gateway.decide(number) for number, gateway in enumerate(pair))
    assert (first.status_code, second.status_code) == (200, 429) and int(second.headers["retry-after"]) > 60


def test_they_share_one_budget_even_after_redis_has_forgotten_it(replicas, redis, upstream):
    pair = replicas({"main": connection(upstream, **DOLLAR_A_CALL)}, budget={"usd": 5, "per": "month"})
    assert [gateway.decide(number).status_code for number, gateway in enumerate(pair)] == [200, 200]
    redis.stop()
    eventually(lambda: not any(gateway.metric("decide_redis_up") for gateway in pair))
    redis.start()
    eventually(lambda: all(gateway.metric("decide_redis_up") for gateway in pair))
    statuses = [gateway.decide(f"later {number}").status_code for number, gateway in enumerate(pair[::-1] * 3)]
    assert statuses == [200] * 3 + [402] * 3


def test_losing_redis_and_then_postgresql_fails_no_decision_and_loses_no_row(replicas, redis, postgres, upstream):
    pair, done = replicas(budget={"usd": 100, "per": "day"}), threading.Event()
    upstream.delay = 0.02
    loads = [in_background(ask_all, it, itertools.count(), at_once=4, until=done.is_set) for it in pair]

    def until(metric, value):
        eventually(lambda: all(gateway.metric(metric) == value for gateway in pair))
        calls = len(upstream.calls)
        eventually(lambda: len(upstream.calls) > calls + 50)
        assert all(gateway.get("/readyz").status_code == 200 for gateway in pair)

    try:
        for lose, regain, metric in (
            (redis.stop, redis.start, "decide_redis_up"),
            (redis.freeze, redis.thaw, "decide_redis_up"),
            (postgres.stop, postgres.start, "decide_ledger_up"),
        ):
            lose()
            until(metric, 0)
            regain()
            until(metric, 1)
    finally:
        done.set()
    answers = [answer for load in loads for answer in load.result()]
    assert {it.status for it in answers} == {200}
    eventually(lambda: sorted(it["id"] for it in pair[0].records()) == sorted(it.body["id"] for it in answers))
    (usage,) = pair[0].get("/v1/usage?by=workspace").json()["items"]
    assert (usage["decisions"], round(usage["costUsd"] * 1e9)) == (len(answers), upstream.billed_nano)
    assert "ledger-password" not in pair[0].stderr


def test_a_replica_starts_while_both_are_away_and_flushes_when_it_ends(replicas, redis, postgres, site):
    redis.stop()
    postgres.stop()
    gateway, _ = replicas()
    answer = gateway.decide().json()
    postgres.start()
    gateway.signal(signal.SIGTERM)
    assert gateway.wait().code == 0
    assert [it["id"] for it in site.run("decisions", "--json").json()["items"]] == [answer["id"]]


def test_redis_beside_sqlite_gets_a_warning(site, redis):
    site.share_state_in(redis.url)
    assert site.serve().log("SQLite ledger")
