import socket
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection, outcome
from tests.support.upstream import Says

SOON = str(datetime.now(UTC).date() + timedelta(days=3))
RIGHT = {"value": {"step": "human"}}


def by(key, workspace=None):
    return {"authorization": f"Bearer {key}"} | ({"decide-workspace": workspace} if workspace else {})


def today_or_just_before():
    now = datetime.now(UTC)
    return {str(now.date()), str((now - timedelta(minutes=10)).date())}


@pytest.fixture(scope="module")
def gateway(shared_site):
    def key(variable, name=None, **settings):
        shared_site.environment[variable.upper()] = variable
        return {"name": name or variable, "key_env": variable.upper(), **settings}

    keys = [
        key("old", "app"),
        key("new", "app"),
        key("reader", scopes=["records"], expires=SOON),
        key("reporter", scopes=["feedback"]),
    ]
    connections = {
        "main": connection(shared_site.upstream, **DOLLAR_A_CALL),
        "flaky": connection(shared_site.upstream, retries=0),
    }
    others = {
        "sales": {"keys": keys, "connections": ["main"], "budget": {"usd": 10, "per": "day"}},
        "lab": {"connections": ["flaky"]},
    }
    return shared_site.serve(
        connections, others=others, top={"admins": [key("root"), key("gone", expires="2020-01-01")]}
    )


def test_a_key_sees_its_own_budget_and_keys_and_which_of_two_with_one_name_is_in_use(gateway):
    gateway.decide(key="new")
    status = gateway.get("/v1/status", headers=by("reader")).json()
    assert status.keys() == {"workspaces", "ledgerUp"} and status["ledgerUp"]
    (sales,) = status["workspaces"]
    assert sales["budget"].pop("since") in today_or_just_before()
    assert (sales["name"], sales["budget"]) == ("sales", {"usd": 10, "per": "day", "remainingUsd": 9})
    old, new, reader, _ = sales["keys"]
    assert old == {"name": "app", "scopes": ["decide"], "expires": None, "state": "active", "lastUsed": None}
    assert {new["lastUsed"], reader["lastUsed"]} <= today_or_just_before()
    assert (reader["expires"], reader["state"]) == (SOON, "expiring")


def test_a_read_counts_as_a_use_and_is_known_to_another_replica(site, either_ledger):
    site.environment["ROOT"] = "root"
    first, second = site.serve(top={"admins": [{"name": "root", "key_env": "ROOT"}]}), site.start()
    assert [first.get("/v1/status").json()["ledgerUp"] for _ in range(2)] == [True, True]
    (support,) = second.get("/v1/status", headers=by("root")).json()["workspaces"]
    assert support["keys"][0]["lastUsed"] in today_or_just_before()


def test_another_workspaces_key_sees_nothing(gateway):
    own = gateway.get("/v1/status")
    assert [it["name"] for it in own.json()["workspaces"]] == ["support"]
    assert not [word for word in ("sales", "reader", "root", "flaky") if word in own.text]
    for named in ("sales", "nowhere"):
        assert outcome(gateway.get("/v1/status", params={"workspace": named})) == (403, "unauthorized", "scope")
        assert outcome(gateway.get("/v1/status", headers={"decide-workspace": named}))[0] == 403
        assert outcome(gateway.decide(headers={"decide-workspace": named}))[0] == 403
    assert [gateway.get("/v1/status", headers=by(it)).status_code for it in ("new", "wrong", "gone")] == [403, 401, 401]


def test_an_admin_sees_every_workspace_and_connection_and_is_logged(gateway, shared_upstream):
    shared_upstream.script += [Says(503)] * 5
    for number in range(5):
        gateway.decide(number, key="key-of-lab")
    status = gateway.get("/v1/status", headers=by("root")).json()
    assert [it["name"] for it in status["workspaces"]] == ["support", "sales", "lab"]
    assert [(it["name"], it["state"]) for it in status["admins"]] == [
        ("admin:root", "active"),
        ("admin:gone", "expired"),
    ]
    assert [(it["name"], it["state"]) for it in status["connections"]] == [("main", "up"), ("flaky", "benched")]
    assert gateway.get("/v1/status?workspace=nowhere", headers=by("root")).status_code == 404
    logged = gateway.log("admin action")[-1]
    assert (logged["key"], logged["action"], logged["workspace"]) == ("admin:root", "GET /v1/status", "nowhere")


def test_an_admin_decides_in_the_workspace_that_it_names(gateway):
    assert "Decide-Workspace" in gateway.decide(key="root").json()["message"]
    assert gateway.decide(headers=by("root", "nowhere")).status_code == 404
    decision = gateway.decide(headers=by("root", "support")).json()["id"]
    record = gateway.get(f"/v1/decisions/{decision}").json()
    assert (record["workspace"], record["key"]) == ("support", "admin:root")


def test_a_feedback_key_can_post_feedback_in_its_workspace_and_do_nothing_else(gateway):
    own, others = (f"/v1/decisions/{gateway.decide(key=key).json()['id']}" for key in ("new", None))
    headers = by("reporter")
    assert gateway.post(f"{own}/feedback", json=RIGHT, headers=headers).status_code == 200
    assert gateway.post(f"{others}/feedback", json=RIGHT, headers=headers).status_code == 404

    paths = gateway.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if not path.endswith("/feedback")]
    allowed = [
        path
        for method, path in routes
        if gateway.http.request(method, path.replace("{", "").replace("}", ""), json={}, headers=headers).status_code
        != 403
    ]
    assert len(routes) > 20 and sorted(allowed) == ["/healthz", "/metrics", "/readyz"]


def test_only_an_admin_sees_the_refused_reload_and_only_until_it_is_fixed(shared_site, gateway):
    def refused():
        return gateway.get("/v1/status", headers=by("root")).json()["refusedReload"]

    (broken := shared_site.schemas / "broken.v1.yaml").write_text("questions: [")
    assert "broken.v1.yaml: line 1" in eventually(refused)["problems"][0]
    assert "broken" not in gateway.get("/v1/status").text
    broken.unlink()
    eventually(lambda: refused() is None)


def test_the_status_is_answered_while_the_ledger_is_down(site):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        site.keep_ledger_in(f"postgresql://127.0.0.1:{unheard.getsockname()[1]}/decide")
        status = site.serve().get("/v1/status").json()
    assert (status["ledgerUp"], status["workspaces"][0]["keys"][0]["lastUsed"]) == (False, None)


def test_with_no_config_file_whoever_may_call_is_the_admin(site):
    status = site.start("--fake", "--schemas", site.schemas, key=None).get("/v1/status").json()
    assert [it["name"] for it in status["connections"]] == ["fake"]
