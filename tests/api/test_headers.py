"""The `Decide-*` headers mean the same on every way in."""

import json

import pytest

from tests.api.ways_in import FORMATS, request
from tests.support.site import KEY, connection

WAYS_IN = [*FORMATS, "route", "tools", "mcp"]
ADMIN = "key-of-the-admin"


@pytest.fixture(scope="module")
def gateway(shared_site):
    shared_site.environment["ADMIN_KEY"] = ADMIN
    connections = {
        "main": connection(shared_site.upstream),
        "big": {"provider": "fake", "options": {"rules": [{"confidence": 0.99}]}},
    }
    own = {"connections": ["main"]}
    others = {"support": own, "escalating": own | {"escalate": {"connection": "big"}}}
    top = {"admins": [{"name": "platform", "key_env": "ADMIN_KEY"}], "cors_origins": ["https://app.example"]}
    return shared_site.serve(connections, others=others, top=top)


def ask(gateway, api, *headers, state="hello", key=KEY, meta=None):
    """Each way in asks one question that the word "unclear" makes unsure."""
    arguments = {"context": state, "question": "It is urgent"}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    others = {
        "route": ("/v1/route/support-desk", {"messages": [{"role": "user", "content": state}]}),
        "tools": ("/v1/tools/decide", arguments),
        "mcp": ("/mcp", call | {"params": {"name": "decide", "arguments": arguments, "_meta": meta or {}}}),
    }
    path, body, *_ = others.get(api) or request(api, state, {"q": {"type": "noul", "instructions": "It is urgent"}})
    usual = [("authorization", f"Bearer {key}"), ("accept", "application/json")]
    return gateway.post(path, json=body, headers=[*usual, *headers])


def record(gateway, response):
    path = f"/v1/decisions/{response.headers['decide-id']}"
    return gateway.get(path, headers={"authorization": f"Bearer {ADMIN}"}).json()


@pytest.mark.parametrize("api", WAYS_IN)
def test_subject_tags_run_and_priority_are_recorded_and_are_not_in_the_cache_key(gateway, api):
    ask(gateway, api)
    tags = [("decide-tags", "ticket=4410, note=a%2Cb%3D%C3%A9"), ("decide-tags", "region=eu")]
    others = [(b"decide-subject", "Zoë 81".encode()), ("decide-priority", "Low"), ("decide-run-id", "run-1")]
    found = record(gateway, ask(gateway, api, *tags, *others))
    assert (found["subject"], found["run"], found["purpose"], found["cache"]) == ("Zoë 81", "run-1", "batch", "hit")
    assert (found["api"], found["tags"]) == (api, {"ticket": "4410", "note": "a,b=é", "region": "eu"})


@pytest.mark.parametrize("api", WAYS_IN)
def test_unsure_and_escalated_answers_are_counted(gateway, api):
    def counts(**options):
        headers = ask(gateway, api, **options).headers
        return headers["decide-unsure"], headers["decide-escalated"]

    assert counts() == counts(key="key-of-escalating") == ("0", "0")
    assert counts(state="unclear") == ("1", "0")
    assert counts(state="unclear", key="key-of-escalating") == ("0", "1")


@pytest.mark.parametrize("api", WAYS_IN)
def test_the_escalated_answer_is_the_one_in_the_reply(gateway, api):
    response = ask(gateway, api, state="unclear", key="key-of-escalating")
    (meta,) = record(gateway, response)["meta"].values()
    number = meta.get("probability", meta.get("confidence"))
    assert number in (0.01, 0.99) and f":{number}" in response.text and '"escalated":["' in response.text


@pytest.mark.parametrize("api", WAYS_IN)
def test_an_admin_names_a_workspace_and_a_workspaces_key_cannot(gateway, api):
    named = ("decide-workspace", "escalating")
    found = record(gateway, ask(gateway, api, named, key=ADMIN))
    assert (found["workspace"], found["key"]) == ("escalating", "admin:platform")
    assert "Decide-Workspace" in ask(gateway, api, key=ADMIN).text and ask(gateway, api, named).status_code == 403


@pytest.mark.parametrize("api", WAYS_IN)
def test_repeated_cache_control_headers_combine(gateway, api):
    ask(gateway, api)
    for lines in (["no-store", "max-age=0"], ["max-age=0", "No-Store"]):
        assert ask(gateway, api, *(("cache-control", line) for line in lines)).headers["decide-cache"] == "bypass"


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ([("decide-subject", "x" * 201)], "subject"),
        ([(b"decide-subject", b"\xff")], "subject"),
        ([("decide-subject", "ann"), ("decide-subject", "bob")], "Decide-Subject"),
        ([("decide-run-id", "a"), ("decide-run-id", "b")], "Decide-Run-Id"),
        ([("decide-tags", "ticket")], "Decide-Tags"),
        ([("decide-tags", "a=1, a=2")], "two values"),
        ([("decide-tags", "a=%0A")], "printable"),
        ([("decide-tags", ",".join(f"t{number}=1" for number in range(17)))], "16"),
        ([("decide-priority", "high")], "Decide-Priority"),
    ],
)
def test_a_wrong_header_is_refused_by_name(gateway, shared_upstream, lines, named):
    for api in WAYS_IN:
        response = ask(gateway, api, *lines, ("cache-control", "no-store"))
        assert response.status_code == 400 or response.json()["result"]["isError"]
        assert named in response.text and not shared_upstream.calls


def test_a_header_that_a_proxy_repeats_still_means_one_thing(gateway):
    lines = [("decide-subject", "ann"), ("decide-priority", "low"), ("authorization", f"Bearer {KEY}")]
    assert record(gateway, ask(gateway, "decide", *lines, *lines))["subject"] == "ann"
    assert ask(gateway, "decide", ("authorization", "Bearer key-of-escalating")).status_code == 401


def test_meta_goes_before_headers_over_mcp(gateway):
    meta = {"subject": "ann", "tags": {"ticket": "4410"}}
    found = record(gateway, ask(gateway, "mcp", ("decide-subject", "bob"), ("decide-run-id", "r"), meta=meta))
    assert (found["subject"], found["tags"], found["run"]) == ("ann", {"ticket": "4410"}, "r")
    result = ask(gateway, "mcp", meta={"tags": ["ticket"]}).json()["result"]
    assert result["isError"] and "tags" in json.loads(result["content"][0]["text"])["message"]


@pytest.mark.parametrize("api", WAYS_IN)
def test_a_listed_page_may_read_every_decide_header(gateway, api):
    headers = ask(gateway, api, ("origin", "https://app.example")).headers
    exposed = headers["access-control-expose-headers"].lower().split(", ")
    assert {name for name in headers if name.startswith("decide-")} <= set(exposed)
