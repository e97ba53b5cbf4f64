"""The events that the gateway notices itself."""

import hashlib
import itertools
from datetime import UTC, datetime, timedelta

from tests.store.test_erasure import ADMIN, ADMINS
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, KEY, connection
from tests.support.upstream import Says


def events(gateway, pattern):
    items = gateway.get("/v1/events", params={"type": pattern}, headers=ADMIN).json()["items"]
    return [(item["type"], item["workspace"], item["data"]) for item in items]


def types(gateway, pattern):
    return [name for name, _, _ in events(gateway, pattern)]


def test_two_replicas_store_each_event_once(site, upstream, either_ledger):
    needs.slow("it waits for two replicas to see each change")
    expires, states = str((datetime.now(UTC) + timedelta(days=5)).date()), itertools.count()
    keys = [{"name": "app", "sha256": hashlib.sha256(KEY.encode()).hexdigest(), "expires": expires}]
    connections = {"main": connection(upstream, retries=0, **DOLLAR_A_CALL)}
    site.configure(
        connections, keys=keys, budget={"usd": 5, "per": "month"}, others={"sales": {}}, top={"admins": ADMINS}
    )
    first, second = replicas = site.start(), site.start()

    for _ in range(4):
        first.decide(next(states))
    eventually(lambda: types(first, "budget.*") == ["budget.low"])
    first.decide(next(states))
    eventually(lambda: second.metric("decide_budget_remaining_usd") == 0)

    def ask_until_connection_up_is(wanted):
        for replica in replicas:
            while replica.metric("decide_connection_up") != wanted:
                replica.decide(next(states), key="key-of-sales")

    for times in (1, 2):
        upstream.otherwise = Says(500, {})
        ask_until_connection_up_is(0)
        eventually(lambda times=times: types(first, "connection.*").count("connection.down") >= times)
        site.config.write_text((sound := site.config.read_text()).replace("allow_questions", "alow_questions"))
        eventually(lambda: not any(replica.metric("decide_config_ok") for replica in replicas))
        eventually(lambda times=times: len(types(first, "config.refused")) >= times)
        site.config.write_text(sound)
        eventually(lambda: all(replica.metric("decide_config_ok") for replica in replicas))
        upstream.otherwise = None
        ask_until_connection_up_is(1)
        eventually(lambda times=times: types(first, "connection.*").count("connection.up") >= times)

    assert types(first, "connection.*") == ["connection.down", "connection.up"] * 2
    assert types(first, "config.*") == ["config.refused"] * 2
    assert events(first, "key.*") == [("key.expiring", "support", {"name": "app", "expires": expires})]
    left = [(name, data["remainingUsd"]) for name, _, data in events(first, "budget.*")]
    assert left == [("budget.low", 1), ("budget.spent", 0)]
    assert first.get("/v1/events", headers={"authorization": "Bearer key-of-sales"}).json() == {"items": []}


def test_a_keys_own_budget_has_events_of_its_own(site, upstream):
    keys = [{"name": "app", "key_file": "support.key", "budget": {"usd": 1, "per": "month"}}]
    gateway = site.serve({"main": connection(upstream, **DOLLAR_A_CALL)}, keys=keys, top={"admins": ADMINS})
    found = eventually(lambda: gateway.decide() and events(gateway, "budget.*"))
    assert [(name, data["key"]) for name, _, data in found] == [("budget.low", "app"), ("budget.spent", "app")]
