import json
import signal

import pytest

from tests.support.needs import ROOT
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection
from tests.support.upstream import Says

CLEAN = 'state,step,urgent\nurgent refund,refund,true\n"lookup, please",lookup,false\nhuman,answer,false\n'
VERSION_2 = "questions:\n  step: {type: choice, instructions: Next?, options: [answer, lookup, refund]}\n"


def cases(site, text, name="cases.csv"):
    (site.folder / name).write_bytes(text.encode())
    return site.folder / name


def numbered(site, count):
    return cases(site, "state,step\n" + "".join(f"refund {number},refund\n" for number in range(count)))


def test_connections_are_ranked_on_score_and_then_cost(site, upstream, fallback):
    fallback.choose = lambda call: Says(501) if "lookup, please" in call.text else None
    dear, flaky = connection(upstream, **DOLLAR_A_CALL), connection(fallback)
    site.configure({"flaky": flaky, "dear": dear, "cheap": connection(upstream, "openrouter")})
    ranking = site.run("eval", "next-step", cases(site, CLEAN), "--json").json()["ranking"]
    assert [(it["connection"], round(it["accuracy"], 2)) for it in ranking] == [
        ("cheap", 0.67),
        ("dear", 0.67),
        ("flaky", 0.33),
    ]
    dear = ranking[1]
    assert dear["accuracyInterval"] == pytest.approx([0.2077, 0.9385], abs=1e-4)  # Wilson's, for 2 of 3
    assert (dear["costUsd"], dear["accuracyByQuestion"]["urgent"], dear["models"]) == (3, 1, ["jev-1.14.0"])
    assert dear["latencyIntervalMs"][0] <= dear["latencyMs"] <= dear["latencyIntervalMs"][1]
    assert sum(ranking[2]["failures"].values()) == 1
    assert site.run("usage", "--json").json()["items"][0]["decisions"] == 9


def test_min_accuracy_is_a_gate(site):
    gate = ("eval", "next-step", cases(site.configure(), CLEAN), "--min-accuracy")
    passed, failed = site.run(*gate, "0.6"), site.run(*gate, "0.7")
    assert (passed.code, failed.code) == (0, 1) and "main scored 0.667" in failed.stderr
    assert "66.7% (20.8% to 93.9%)" in passed.stdout and "3/3" in passed.stderr


def test_a_routers_pause_is_a_failed_case(site):
    conversation = [{"role": "assistant", "content": "Which?"}, {"role": "user", "content": "delivery"}]
    lines = [(conversation, "delivery"), ("billing, unclear", "billing")]
    text = "\n".join(json.dumps({"state": state, "gold": {"branch": branch}}) for state, branch in lines)
    (result,) = site.configure().run("eval", "support-desk", cases(site, text, "a.jsonl"), "--json").json()["ranking"]
    assert (result["accuracy"], result["paused"]) == (0.5, 1)


def test_two_versions_are_compared_before_one_is_published(site):
    (site.schemas / "next-step.v2.yaml").write_text(VERSION_2)
    path = cases(site.configure(), "state,step\nrefund,refund\nhuman,answer\n")
    result = site.run("eval", "next-step@2", path, "--against", "next-step@1", "--json").json()
    assert [(it["schema"], it["accuracy"]) for it in result["ranking"]] == [("next-step@2", 1), ("next-step@1", 0.5)]
    assert [(it["row"], it["before"], it["after"]) for it in result["changes"]] == [(3, "human", "answer")]


def test_it_waits_out_a_rate_limit_rather_than_count_it_as_wrong(site, upstream):
    site.configure({"main": connection(upstream, requests_per_second=50)}, rate_limit={"requests_per_second": 5})
    assert site.run("eval", "next-step", numbered(site, 10), "--json").json()["ranking"][0]["accuracy"] == 1
    assert len(upstream.calls) == 10


def test_it_stops_at_the_budget_and_resumes_without_paying_twice(site, upstream):
    def run(usd):
        site.configure(
            {"main": connection(upstream, max_concurrency=1, **DOLLAR_A_CALL)}, budget={"usd": usd, "per": "day"}
        )
        return site.run("eval", "next-step", numbered(site, 10), "--json")

    assert "resumes where it stopped" in run(4).stderr and len(upstream.calls) == 4
    assert (run(100).json()["ranking"][0]["costUsd"], len(upstream.calls)) == (10, 10)


def test_an_interrupted_run_does_not_pay_again(site, upstream):
    upstream.delay = 0.1
    command = ("eval", "next-step", numbered(site.configure(), 200), "--json")
    interrupted = site.launch(*command, "--config", site.config)
    eventually(lambda: len(upstream.calls) > 10)
    interrupted.signal(signal.SIGINT)
    assert interrupted.wait().code == 1 and len(upstream.calls) < 200
    upstream.delay = 0
    assert (site.run(*command).json()["ranking"][0]["cases"], len(upstream.calls)) == (200, 200)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffState;STEP;Urgent\r\nurgent refund;Refund;TRUE\r\n;;\r\n"
        "lookup, please;LOOKUP;no\r\nhuman;answer;0\r\n\r\n",
        "Tickets, March\n\nurgent\tnotes\tstate\tstep\nyes\tok\turgent refund\trefund\nN\t\tlookup, please\t lookup \n"
        "false\t\thuman\tanswer",
        '{"state": "urgent refund", "gold": {"step": "refund", "urgent": "yes"}}\r\n\r\n'
        '{"state": "lookup, please", "gold": {"step": "lookup", "urgent": false}}\n'
        '{"state": "human", "gold": {"step": "Answer", "urgent": false}}',
    ],
)
def test_files_as_people_save_them(site, upstream, saved):
    (result,) = site.configure().run("eval", "next-step", cases(site, saved), "--json").json()["ranking"]
    assert result["accuracyByQuestion"] == {"step": pytest.approx(2 / 3), "urgent": 1}
    assert {call.body["state"] for call in upstream.calls} == {"urgent refund", "lookup, please", "human"}


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("state,step\na,refund\nb,maybe\n", "row 3: 'maybe' is not an answer to 'step'"),
        ("state,step\nwell, hello,refund\n", "row 2 has more cells than the header"),
        ("state,step,Step\na,refund,human\n", "row 1: the column 'Step' is ambiguous"),
        ("state,step\n,refund\n", "row 2 has no state"),
        ('state,step\n"never closed,refund\nb,human\n', "row 2 has a quotation mark out of place"),
        ('{"state": null, "gold": {"step": "refund"}}', "line 1: There is no state"),
        ("state,step\na,maybe\nb,perhaps\n", "row 3: 'perhaps'"),
        ("text,step\na,refund\n", "needs a `state` column"),
        ('{"state": "a", "gold": {"step": "refund"}}\n{"state": "b"}', "line 2: The case: Object missing required"),
    ],
)
def test_a_doubtful_file_is_refused_by_row_before_anything_is_paid(site, upstream, saved, said):
    refused = site.configure().run("eval", "next-step", cases(site, saved))
    assert (refused.code, upstream.calls) == (1, []) and said in refused.stderr


def test_the_report_is_self_contained_and_keeps_text_as_text(site):
    path, report = cases(site.configure(), CLEAN + "<script>alert(1)</script>,human,true\n"), site.folder / "r.html"
    for command in ("eval", "calibrate"):
        assert site.run(command, "next-step", path, "--report", report).code == 0
        page = report.read_text()
        for part in ("Ranking", "Reliability", "Error against coverage", "Confusion matrix", "Confidently wrong"):
            assert part in page
        assert "&lt;script&gt;" in page and not any(it in page for it in ("<script", "src=", "href=", "url("))


@pytest.mark.parametrize("name", ["next-step.csv", "support-desk.jsonl"])
def test_the_example_cases_fit_the_example_schemas(site, name):
    result = site.configure().run("eval", name.partition(".")[0], ROOT / "config" / "evals" / name, "--json").json()
    assert result["ranking"][0]["cases"] >= 12


def test_an_automatic_router_is_judged_at_the_default_threshold_and_keeps_its_unsure_branches(site, upstream):
    router = site.schemas / "support-desk.v1.yaml"
    automatic = "min_confidence: auto\nmax_error: 0.05\nalways_unsure: [billing]"
    router.write_text(router.read_text().replace("min_confidence: 0.5", automatic))
    site.configure({"main": connection(upstream), "big": connection(upstream, "openrouter")}, audit={"rate": 0.1})
    path = cases(site, "state,branch\ndelivery,delivery\nbilling,billing\n")
    done = site.run("eval", "support-desk", path, "--connection", "main", "--escalate", "big", "--json")
    assert "the default threshold stands in" in done.stderr and done.json()["ranking"][0]["accuracy"] == 0.5
    assert max(it["accuracy"] for it in done.json()["escalation"][0]["strategies"]) == 0.5
