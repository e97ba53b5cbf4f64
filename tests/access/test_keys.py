"""Keys that are issued while the gateway runs, and a key's own limits."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.console.reading import Reader, key_entry
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection, outcome

KEYS = [key_entry("boss", scopes=["decide", "records", "manage"]), key_entry("clerk", scopes=["manage", "usage"])]
ADMINS = {"admins": [key_entry("root")]}
OVER_BUDGET, OVER_RATE = (402, "rate_limited", "budget"), (429, "rate_limited", "workspace")


def configure(site, keys=KEYS, **settings):
    others = {"sales": {"issue_keys": True, "keys": [key_entry("rival", scopes=["manage"])]}, "closed": {}}
    connections = {"main": connection(site.upstream, **DOLLAR_A_CALL)}
    settings = {"issue_keys": True, "cache": {"ttl": 0}, **settings}
    return site.configure(connections, others=others, top=ADMINS, keys=keys, **settings)


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def issue(gateway, name, by="boss", workspace=None, **fields):
    params = {"workspace": workspace} if workspace else None
    return gateway.post("/v1/keys", json={"name": name, **fields}, headers=bearer(by), params=params)


def listed(gateway, by="boss", **params):
    return {key["name"]: key for key in gateway.get("/v1/keys", headers=bearer(by), params=params).json()["items"]}


@pytest.fixture(scope="module")
def issuing(shared_site):
    return configure(shared_site).start(key="boss")


def test_a_key_works_from_its_issue_to_its_revocation_and_only_its_hash_is_kept(issuing, shared_site):
    response = issue(issuing, "shop", expires="2999-01-01", rateLimit={"requestsPerSecond": 49})
    made, today = response.json(), str(datetime.now(UTC).date())
    assert response.status_code == 201 and issuing.decide(key=made["key"]).status_code == 200
    shown = listed(issuing)
    assert shown["shop"] == {name: made[name] for name in made if name != "key"} | {"spentUsd": 1, "lastUsed": today}
    assert (made["issuedBy"], made["rateLimit"]) == ("boss", {"requestsPerSecond": 49, "burst": 49})
    assert (shown["boss"]["source"], shown["boss"]["id"]) == ("file", None)
    assert [record["key"] for record in issuing.records()] == ["shop"]

    revocation = f"/v1/keys/{made['id']}/revoke"
    assert issuing.post(revocation, headers=bearer("rival")).status_code == 404
    assert "shop" not in listed(issuing, "rival")
    assert issuing.post(revocation, headers=bearer("clerk")).json()["state"] == "revoked"
    assert issuing.decide(key=made["key"]).status_code == 401 and "shop" not in listed(issuing)
    successor = issue(issuing, "shop").json()
    assert issuing.post(revocation).status_code == 404 and issuing.decide(key=successor["key"]).status_code == 200

    events = issuing.get("/v1/events", params={"type": "key.*"}).json()["items"]
    told = [(event["type"], event["actor"]) for event in events if event["data"].get("id") == made["id"]]
    assert told == [("key.issued", "boss"), ("key.revoked", "clerk")]
    written = [path.read_bytes() for path in shared_site.folder.rglob("*") if path.is_file()]
    assert not any(made["key"].encode() in content for content in written)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"by": "clerk", "scopes": ["records"]}, 403, "you lack `records`"),
        ({"by": "clerk"}, 403, "you lack `decide`"),
        ({"by": "root"}, 400, "name it in `?workspace=`"),
        ({"by": "root", "workspace": "closed"}, 403, "`issue_keys: true`"),
        ({"by": "root", "workspace": "nowhere"}, 404, "no workspace"),
        ({"workspace": "sales"}, 403, "another workspace"),
        ({"name": "boss"}, 409, "already has a key named boss"),
        ({"name": "admin:root"}, 400, "lower-case letters"),
        ({"expires": "2020-01-01"}, 400, "after today"),
        ({"scopes": []}, 400, "scopes"),
        ({"budget": {"usd": -1, "per": "day"}}, 400, "budget.usd"),
        ({"rate_limit": {"requestsPerSecond": 1}}, 400, "rate_limit"),
    ],
)
def test_a_request_for_a_key_is_refused_with_its_cause(issuing, fields, status, cause):
    response = issue(issuing, **{"name": "refused", **fields})
    assert response.status_code == status and cause in response.json()["message"]
    assert "refused" not in listed(issuing, "root")


def test_a_name_is_given_once_however_many_ask_at_once_and_pages_miss_no_key(issuing):
    with ThreadPoolExecutor(6) as threads:
        statuses = threads.map(lambda n: issue(issuing, f"twin-{n % 3}").status_code, range(6))
    assert sorted(statuses) == [201] * 3 + [409] * 3
    first = issuing.get("/v1/keys", params={"name": "twin", "limit": 2}).json()
    rest = listed(issuing, name="twin", cursor=first["next"])
    assert [*(key["name"] for key in first["items"]), *rest] == ["twin-0", "twin-1", "twin-2"]


def test_a_key_that_is_over_its_limits_leaves_its_neighbours_theirs(site):
    limited = key_entry("limited", rate_limit={"requests_per_second": 0.001, "burst": 1})
    limits = {"budget": {"usd": 4, "per": "day"}, "rate_limit": {"requests_per_second": 0.001, "burst": 7}}
    gateway = configure(site, [*KEYS, limited], **limits).start(key="boss")
    assert [gateway.decide(key="limited").status_code for _ in range(9)] == [200] + [429] * 8
    thrifty = issue(gateway, "thrifty", budget={"usd": 2, "per": "month"}).json()["key"]
    replies = [gateway.decide(key=thrifty) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 402]
    assert replies[2].json()["message"].startswith("This key has spent its $2 for the month")
    assert listed(gateway)["thrifty"]["budget"]["remainingUsd"] == 0
    lavish = issue(gateway, "lavish", budget={"usd": 100, "per": "day"}).json()["key"]
    assert gateway.decide(key=lavish).status_code == 200
    assert gateway.decide(key=lavish).json()["message"].startswith("This workspace has spent its $4")


def test_a_keys_budget_and_rate_limit_hold_across_replicas(site, request):
    needs.slow("it starts Redis and two gateways")
    site.share_state_in(request.getfixturevalue("redis").url)
    site.keep_ledger_in(f"sqlite:///{site.folder}/ledger.sqlite")
    one = configure(site).start(key="boss")
    thrifty = issue(one, "thrifty", budget={"usd": 3, "per": "day"}).json()["key"]
    slow = issue(one, "slow", rateLimit={"requestsPerSecond": 0.001, "burst": 3}).json()["key"]
    site.environment["DECIDE_DATA_DIR"] += "-of-another"
    replicas = [one, site.start(key="boss")] * 3
    for key, refusal in ((thrifty, OVER_BUDGET), (slow, OVER_RATE)):
        assert [outcome(replica.decide(key=key)) for replica in replicas] == [(200, None, None)] * 3 + [refusal] * 3
    assert one.decide().status_code == 200


def test_the_ledger_tells_a_new_replica_what_a_key_has_spent_and_when_it_was_last_used(site):
    needs.slow("it starts two gateways")
    site.keep_ledger_in(f"sqlite:///{site.folder}/ledger.sqlite")
    first = configure(site).start(key="boss")
    thrifty = issue(first, "thrifty", budget={"usd": 1, "per": "day"}).json()["key"]
    reader = issue(first, "reader", scopes=["records"]).json()["key"]
    assert first.decide(key=thrifty).status_code == first.get("/v1/runs", headers=bearer(reader)).status_code == 200
    first.signal(signal.SIGTERM)
    first.wait()
    site.environment["DECIDE_DATA_DIR"] += "-of-another"
    second = site.start(key="boss")
    assert outcome(second.decide(key=thrifty)) == OVER_BUDGET
    assert listed(second)["reader"]["lastUsed"] == str(datetime.now(UTC).date())


def test_turning_issue_keys_off_suspends_them_until_it_is_on_again(site):
    needs.slow("it starts a gateway and reloads it twice")
    gateway = configure(site).start(key="boss")
    key = issue(gateway, "shop").json()["key"]
    for is_on, status, state in ((False, 401, "suspended"), (True, 200, "active")):
        configure(site, issue_keys=is_on)
        gateway.signal(signal.SIGHUP)
        eventually(lambda status=status: gateway.decide(key=key).status_code == status)
        assert listed(gateway)["shop"]["state"] == state


def test_the_command_issues_lists_and_revokes_without_a_providers_key(issuing, shared_site, monkeypatch):
    needs.slow("it runs four commands, and waits for a poll after two")
    monkeypatch.delitem(shared_site.environment, "PROVIDER_KEY")
    assert "Choose a workspace" in shared_site.run("keys", "issue", "job").stderr
    key = shared_site.run("keys", "issue", "job", "--workspace", "support", "--budget-usd", "0.1").stdout.strip()
    eventually(lambda: issuing.decide(key=key).status_code == 200)
    (job,) = [it for it in shared_site.run("keys", "list", "--json").json()["items"] if it["name"] == "job"]
    assert job["issuedBy"].startswith("command") and (job["budget"]["usd"], job["budget"]["per"]) == (0.1, "month")
    assert "support" in shared_site.run("keys", "list", "--workspace", "suport").stderr
    assert shared_site.run("keys", "revoke", job["id"]).stdout == "Revoked job in support.\n"
    eventually(lambda: issuing.decide(key=key).status_code == 401)


def test_a_revocation_reaches_another_replicas_sessions_and_outlasts_a_restart_with_no_database(site, request):
    needs.slow("it starts PostgreSQL and three gateways")
    postgres = request.getfixturevalue("postgres")
    site.keep_ledger_in(postgres.url)
    one = configure(site).start(key="boss")
    leaver, stayer = (issue(one, name, scopes=["decide", "records"]).json() for name in ("leaver", "stayer"))
    site.environment["DECIDE_DATA_DIR"] += "-of-another"
    other = site.start(key="boss")
    console = Reader(other, leaver["key"])

    def mcp(method, **params):
        headers = bearer(leaver["key"]) | {"accept": "application/json, text/event-stream"}
        return other.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers)

    client = {"name": "test", "version": "1"}
    assert mcp("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client).status_code == 200
    assert "tools" in json.loads(mcp("tools/list").text)["result"] and console.is_signed_in

    one.post(f"/v1/keys/{leaver['id']}/revoke").raise_for_status()
    revoked = time.monotonic()
    eventually(lambda: other.decide(key=leaver["key"]).status_code == 401)
    assert time.monotonic() - revoked < 5
    assert mcp("tools/list").status_code == 401 and not console.is_signed_in

    other.signal(signal.SIGTERM)
    other.wait()
    postgres.stop()
    again = site.start(key="boss")
    assert [again.decide(key=it["key"]).status_code for it in (leaver, stayer)] == [401, 200]
    assert issue(again, "newcomer").status_code == 502
