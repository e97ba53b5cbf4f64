"""Every route and page, against every scope and against another workspace. A new one must be added to the table."""

import inspect
import re
from typing import NamedTuple

import pytest

from gateway.console.app import create_app
from gateway.workspaces.principal import ALL_SCOPES
from tests.console.reading import SIGN_IN, Reader, key_entry
from tests.support import needs

ANYONE, ADMINS = "anyone", ""
USAGE, REVIEW, FEEDBACK = (f"{scope} records" for scope in ("usage", "review", "feedback"))
SECRET = "known-only-in-support"
VALUE = {"value": {"step": "lookup", "urgent": True}}


class Rule(NamedTuple):
    scopes: str  # any one of these lets a key in, and an admin is always let in
    query: str = ""
    body: dict | None = None


DECIDING = [
    *("/v1/decide", "/v1/decide/{schema}", "/v1/route", "/v1/route/{schema}", "/v1/ag-ui", "/v1/decisions", "/mcp"),
    *("/v1/systemone", "/api/v1/systemone", "/alpha/decisions", "/api/alpha/decisions", "/v4/ai/decision-model"),
    *("/v1/tools/{name}", "/v1/tools/wait_for_handoff", "/v1/ag-ui/{schema}"),
]
API = {
    **{f"POST {path}": Rule("decide") for path in DECIDING},
    "GET /healthz": Rule(ANYONE),
    "GET /readyz": Rule(ANYONE),
    "GET /metrics": Rule(ANYONE),
    "GET /v1/tools": Rule("decide"),
    "GET /v1/schemas": Rule("decide records"),
    "GET /v1/schemas/{schema}": Rule("decide records"),
    "GET /v1/models": Rule("decide records"),
    "GET /api/v1/models": Rule("decide records"),
    "GET /v1/decisions": Rule("records"),
    "GET /v1/decisions/{id}": Rule("records"),
    "POST /v1/decisions/{id}/feedback": Rule(FEEDBACK, body=VALUE),
    "POST /v1/decisions/{id}/labels": Rule("records", body=VALUE),
    "GET /v1/runs": Rule("records"),
    "GET /v1/runs/{run}": Rule("records"),
    "GET /v1/usage": Rule(USAGE, "by=key"),
    "GET /v1/status": Rule(USAGE),
    "GET /v1/events": Rule("records"),
    "GET /v1/quality": Rule("records"),
    "GET /v1/quality/confusions": Rule("records", "schema=next-step"),
    "GET /v1/rollouts": Rule("records"),
    "POST /v1/rollouts/{schema}/stop": Rule("manage"),
    "POST /v1/rollouts/{schema}/resume": Rule("manage"),
    "GET /v1/handoffs": Rule("records"),
    "GET /v1/handoffs/{id}": Rule("decide records"),
    "POST /v1/handoffs/{id}/cancel": Rule("decide"),
    "POST /v1/reviews/claim": Rule(REVIEW),
    "POST /v1/reviews/{id}/release": Rule(REVIEW),
    "POST /v1/reviews/{id}/answer": Rule(REVIEW, body=VALUE),
    "POST /v1/labels/withdraw": Rule("manage", body={"author": "owner"}),
    "POST /v1/erasures": Rule(ADMINS, body={"subject": SECRET}),
    "GET /v1/keys": Rule("manage"),
    "POST /v1/keys": Rule("manage"),
    "POST /v1/keys/{key}/revoke": Rule("manage"),
}
QUESTION = "schema=next-step@1&question=step&model=jev-1.14.0"
PAGES = {
    "GET /": Rule(ANYONE),
    "GET /console/static/{file_path}": Rule(ANYONE),
    "GET /console/sign-in": Rule(ANYONE),
    "POST /console/sign-in": Rule(ANYONE),
    "GET /console/sign-in/oidc": Rule(ANYONE),
    "GET /console/sign-in/callback": Rule(ANYONE),
    "POST /console/sign-out": Rule(ANYONE),
    "GET /console": Rule("records"),
    "GET /console/decisions": Rule("records"),
    "GET /console/decisions/{decision_id}": Rule("records"),
    "GET /console/decisions/{decision_id}/record": Rule("records"),
    "GET /console/decisions/{decision_id}/state": Rule("records"),
    "GET /console/runs": Rule("records"),
    "GET /console/run": Rule("records", "id=run-1"),
    "GET /console/usage": Rule(USAGE, "by=key"),
    "GET /console/usage.csv": Rule(USAGE, "by=key"),
    "GET /console/review": Rule(REVIEW),
    "GET /console/review/backlog": Rule(REVIEW),
    "GET /console/review/{decision_id}/state": Rule(REVIEW),
    "POST /console/review/{decision_id}/keep": Rule(REVIEW),
    "POST /console/review/{decision_id}/answer": Rule(REVIEW, body={"0": "0"}),
    "POST /console/review/{decision_id}/undo": Rule(REVIEW),
    "POST /console/review/{decision_id}/skip": Rule(REVIEW),
    "POST /console/review/{decision_id}": Rule("records", body={"0": "0"}),
    "GET /console/review/team": Rule("records"),
    "GET /console/quality": Rule("records"),
    "GET /console/quality/question": Rule("records", QUESTION),
    "GET /console/quality/confusion": Rule("records", QUESTION),
    "POST /console/quality/confusion": Rule("records", QUESTION, {"decision": "{id}", "label": "0"}),
    "GET /console/rollouts": Rule("records"),
    "POST /console/rollouts/stop": Rule("records and manage", "schema=next-step"),
    "POST /console/rollouts/resume": Rule("records and manage", "schema=next-step"),
    "GET /console/schemas": Rule("records"),
    "GET /console/playground": Rule("records"),
    "POST /console/playground": Rule("records and decide", body={"schema": "triage@1", "state": "Hello"}),
    "GET /console/activity": Rule("records"),
    "POST /console/activity/send-again": Rule("records"),
    "GET /console/keys": Rule("manage"),
    "POST /console/keys": Rule("manage"),
    "POST /console/keys/revoke": Rule("manage", body={"id": "{key}"}),
    "GET /console/people": Rule("manage"),
    "POST /console/people/withdraw": Rule("manage", body={"author": "owner"}),
    "POST /console/people/end-sessions": Rule(ADMINS),
}
GUARDED = {route: rule for route, rule in (API | PAGES).items() if rule.scopes != ANYONE}
# Each key is its own name.
KEYS = {scope: [scope] for scope in ALL_SCOPES} | {f"all-but-{scope}": [*ALL_SCOPES - {scope}] for scope in ALL_SCOPES}


class Visitor:
    def __init__(self, gateway, key, ids):
        self._gateway, self._key, self._ids, self._browser = gateway, key, ids, Reader(gateway)
        self._token = re.search(r'name="_csrf_token" value="(\w+)"', self._browser.get(SIGN_IN).text)[1]
        if key not in (None, "decide", "feedback"):  # wrong guesses would make the others wait
            self._browser.sign_in(key)

    def send(self, route, workspace=None, parameter="workspace"):
        method, path = route.split()
        rule, named = GUARDED[route], f"&{parameter}={workspace}" if workspace else ""
        url = f"{path}?{rule.query}{named}".format(**self._ids)
        if route in API:
            headers = {"authorization": f"Bearer {self._key}"} | ({"decide-workspace": workspace} if workspace else {})
            return self._gateway.http.request(method, url, json=rule.body, headers=headers)
        fields = {name: value.format(**self._ids) for name, value in (rule.body or {}).items()}
        form = fields | {"_csrf_token": self._token} if method == "POST" else None
        return self._browser.http.request(method, url, data=form, follow_redirects=False)

    def is_let_in(self, route, *workspace):
        response = self.send(route, *workspace)
        assert response.status_code < 500, route
        sent_to = response.headers.get("location", "")
        is_sent_away = sent_to.startswith(SIGN_IN) or (route == "GET /console" and sent_to)
        return response.status_code not in (401, 403) and not is_sent_away


@pytest.fixture(scope="module")
def gateway(shared_site):
    everything = sorted(ALL_SCOPES)
    keys = [key_entry(name, scopes=scopes) for name, scopes in (KEYS | {"owner": everything}).items()]
    rollouts = {"next-step": {"mode": "canary", "share": 0, "model": "jev-1.14.0"}}
    features = {"issue_keys": True, "handoff": {}, "audit": {"rate": 1}, "record_state": True}
    others = {"sales": {"keys": [key_entry("rival", scopes=everything)], **features}}
    shared_site.configure(keys=keys, rollouts=rollouts, others=others, top={"admins": [key_entry("root")]}, **features)
    return shared_site.start(key="owner")


@pytest.fixture(scope="module")
def ids(gateway):
    """What `support` has: a key, and that key's decision, which is labelled in part and waits for a person."""
    key = gateway.post("/v1/keys", json={"name": SECRET}).json()
    named = {"decide-run-id": "run-1", "decide-subject": SECRET}
    decision = gateway.decide(f"unclear {SECRET}", key=key["key"], headers=named).json()["handoff"]["id"]
    gateway.post(f"/v1/decisions/{decision}/labels", json={"value": {"urgent": True}}).raise_for_status()
    return {
        "id": decision,
        "decision_id": decision,
        "key": key["id"],
        "run": "run-1",
        "schema": "next-step",
        "name": "triage",
    }


def test_the_table_has_every_route_and_page(gateway):
    documented = gateway.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in documented.items() for method in methods}
    console = inspect.getclosurevars(create_app(None, "secret")).nonlocals["app"]
    pages = {f"{method} {it.path_format}" for it in console.routes for method in it.methods - {"OPTIONS", "HEAD"}}
    differing = (routes | pages) ^ {route.replace("{key}", "{id}") for route in API | PAGES}
    assert not differing, f"Add or remove: {sorted(differing)}"


def test_another_workspace_sees_nothing_and_changes_nothing(gateway, ids):
    def support():
        paths = "/v1/decisions", "/v1/events?type=key.*&type=handoff.*&type=rollout.*&type=labels.*"
        return [gateway.get(path).json() for path in paths]

    rival, before = Visitor(gateway, "rival", ids), support()
    for route, rule in GUARDED.items():
        response = rival.send(route)
        assert SECRET not in response.text, route
        if re.search("{(id|decision_id|key|run)}", route + str(rule.body)):
            assert response.status_code == 404, route
        assert not rival.is_let_in(route, "support"), route
        assert route in API or SECRET not in rival.send(route, "support", "in").text, route
    assert support() == before
    assert gateway.post("/v1/reviews/claim").json()["id"] == ids["id"]  # nobody else holds it


@pytest.mark.parametrize("key", [None, *sorted(KEYS), "root"])
def test_a_key_is_let_in_exactly_where_its_scopes_say(gateway, ids, key):
    def may(scopes):
        held = set(KEYS.get(key, ()))
        return key == "root" or (
            held >= set(scopes.split(" and ")) if " and " in scopes else bool(held & set(scopes.split()))
        )

    if key not in ("review", "usage"):
        needs.slow("it calls every route")
    visitor = Visitor(gateway, key, ids)
    assert {route for route in GUARDED if visitor.is_let_in(route, "support")} == {
        route for route, rule in GUARDED.items() if may(rule.scopes)
    }
