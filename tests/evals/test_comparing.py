"""Comparing models, and what escalating from one to another would give."""

import json

from tests.support.site import DOLLAR_A_CALL, connection


def cases(site, text="state,step\nrefund,refund\nlookup,lookup\n", name="cases.csv"):
    (site.folder / name).write_text(text)
    return site.folder / name


def pin_model(site, model):
    schema = site.schemas / "next-step.v1.yaml"
    schema.write_text(f"model: {model}\n{schema.read_text()}")


def test_connections_that_would_all_be_asked_for_the_schemas_model_are_refused_before_paying(site, upstream):
    upstream.latest = "jev-1.15.0"
    pin_model(site, "jev-1.14.0")
    site.configure({"old": connection(upstream), "new": connection(upstream, model="jev-1.15.0")})
    for command in ("eval", "calibrate"):
        refused = site.run(command, "next-step", cases(site), "--connection", "old", "--connection", "new")
        assert (refused.code, upstream.calls) == (1, []) and "--model jev-1.14.0 --model jev-1.15.0" in refused.stderr
    compared = site.run("eval", "next-step", cases(site), "--model", "jev-1.14.0", "--model", "jev-1.15.0", "--json")
    tried = {standing["connection"]: standing["models"] for standing in compared.json()["ranking"]}
    assert tried == {"old": ["jev-1.14.0"], "new": ["jev-1.15.0"]}
    assert sorted(call.body["model"] for call in upstream.calls) == ["jev-1.14.0"] * 2 + ["jev-1.15.0"] * 2


def test_a_model_that_no_connection_serves_is_refused(site, upstream):
    refused = site.configure({"main": connection(upstream, "openai")}).run(
        "eval", "next-step", cases(site), "--model", "jev-1.14.0"
    )
    assert "No connection serves jev-1.14.0" in refused.stderr and upstream.calls == []


def test_escalation_is_shown_for_each_model_alone_and_for_both_at_each_threshold(site, upstream, fallback):
    # The first model is 0.88 sure of three cases and wrong on one of them, and unsure and wrong on the fourth.
    path = cases(site, "state,step\nrefund,refund\nlookup,lookup\nanswer,human\nunclear,human\n")
    always_human = {"type": "choice", "choice": "human", "confidence": 1}
    always_human["probabilities"] = {"refund": 0, "lookup": 0, "answer": 0, "human": 1}
    fallback.otherwise = lambda reply: reply | {"answers": reply["answers"] | {"step": always_human}}
    big = connection(fallback, price={"input_per_million": 0, "output_per_million": 500_000})
    site.configure({"main": connection(upstream, **DOLLAR_A_CALL), "big": big}, escalate={"connection": "big"})
    command = ("eval", "next-step", path, "--connection", "main", "--escalate")
    result = site.run(*command, "--json", "--report", site.folder / "r.html").json()
    found = {
        (row["models"], row["threshold"]): (row["accuracy"], row["escalated"], row["costPerThousandUsd"])
        for row in result["escalation"][0]["strategies"]
    }
    assert found["first", None] == (0.5, 0, 1000) and found["second", None] == (0.5, 1, 10_000)
    assert found["both", None] == found["both", 0.8] == (0.75, 0.25, 3500) and found["both", 0.9] == (0.5, 1, 11_000)
    assert (len(upstream.calls), len(fallback.calls), result["ranking"][0]["accuracy"]) == (4, 4, 0.5)
    assert "second alone" in (site.folder / "r.html").read_text()
    named = site.run("eval", "next-step", path, "--escalate", "big")  # `big` is ranked too, and paid for once
    assert "Escalating from next-step@1 on main to next-step@1 on big" in named.stdout and len(fallback.calls) == 8


def test_escalating_needs_a_second_model(site, upstream):
    assert "name a connection" in site.configure().run("eval", "next-step", cases(site), "--escalate").stderr
    assert "other than main" in site.run("eval", "next-step", cases(site), "--escalate", "main").stderr
    assert upstream.calls == []


def test_an_eval_is_recorded_as_one_and_is_never_drawn_for_audit(site):
    lines = [{"state": "refund", "gold": {"step": "refund"}}]
    site.configure(audit={"rate": 1}).run("eval", "next-step", cases(site, json.dumps(lines), "cases.json"))
    (record,) = site.run("decisions", "--json").json()["items"]
    assert (record["purpose"], record["audit"]) == ("eval", False)
