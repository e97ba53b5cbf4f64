import json
import subprocess

from tests.support import needs
from tests.support.site import KEY, outcome
from tests.support.upstream import Says

APP = "https://app.example.com"


def run_input(decision):
    return {"threadId": "t1", "runId": "r1", "messages": [], "forwardedProps": {"hashbrown": {"decision": decision}}}


def events(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "text/event-stream")
    return [json.loads(block.removeprefix("data: ")) for block in response.text.split("\n\n") if block]


def test_a_pinned_run_ignores_the_browsers_questions(shared_gateway):
    decision = {"state": "lookup", "questions": {"sneaky": 1}}
    started, finished = events(shared_gateway.post("/v1/ag-ui/next-step", json=run_input(decision)))
    assert started == {"type": "RUN_STARTED", "threadId": "t1", "runId": "r1"}
    assert (finished["type"], finished["result"]["value"]) == ("RUN_FINISHED", {"step": "lookup", "urgent": False})


def test_the_callers_mistakes_come_before_the_stream(shared_gateway):
    own = run_input({"state": "x", "questions": {"q": {"type": "yesNo", "instructions": "x"}}})
    for body in ({}, run_input({}), run_input({"state": "x"})):
        assert outcome(shared_gateway.post("/v1/ag-ui", json=body)) == (400, "invalid_request", "malformed")
    for key, status in (("wrong", 401), ("key-of-pinned", 403)):
        assert (
            shared_gateway.post("/v1/ag-ui", json=own, headers={"authorization": f"Bearer {key}"}).status_code == status
        )


def test_a_rejected_provider_key_is_a_run_error_that_names_no_provider(gateway, upstream):
    upstream.otherwise = Says(401)
    response = gateway.post("/v1/ag-ui/next-step", json=run_input({"state": "x"}))
    assert events(response)[1]["code"] == "hashbrown.decision.unauthorized" and "main" not in response.text
    assert gateway.metric("decide_requests_total", api="ag_ui", outcome="unauthorized") == 1


def test_ag_uis_own_client(gateway, upstream):
    def run(state):
        command = [*needs.node_script("ag-ui.js"), f"{gateway.url}/v1/ag-ui/triage", KEY, json.dumps({"state": state})]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    result = run("a bug")["result"]
    assert (result["kind"], result["version"]) == ("hashbrown.decision", 1)
    assert result["value"] == {"topic": "bug", "tone": {"anger": 3, "leaving": False}}
    upstream.otherwise = Says(501)
    failed = run("another")
    assert (failed["result"], failed["error"]["code"]) == (None, "hashbrown.decision.upstream")
    assert len(gateway.get("/v1/runs/run-from-node").json()["steps"]) == 2


def test_cors_is_for_the_configured_origins_alone(site):
    gateway = site.serve(top={"cors_origins": [f"{APP}/"]})
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    preflight = gateway.http.options("/v1/ag-ui/next-step", headers={"origin": APP, "authorization": "", **asking})
    assert (preflight.status_code, preflight.headers["access-control-allow-headers"]) == (200, "authorization")
    for response in (
        preflight,
        gateway.decide(headers={"origin": APP}),
        gateway.decide(key="x", headers={"origin": APP}),
    ):
        assert response.headers["access-control-allow-origin"] == APP
        assert "Decide-Cost-Usd" in response.headers["access-control-expose-headers"]
    assert "access-control-allow-origin" not in gateway.decide(headers={"origin": f"{APP}.evil.test"}).headers
