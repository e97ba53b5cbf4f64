"""The ledger through its routes and commands, on SQLite and on PostgreSQL. Each test has a workspace of its own."""

import csv
import hashlib
import io
import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from click.testing import CliRunner

from gateway.cli import main
from gateway.cli.display import dollars
from gateway.config import ConfigSource
from gateway.config.load import load_schemas_alone
from gateway.evals.cases.cases import read_cases
from gateway.store.reading.usage_csv import write_usage_csv
from tests.support.answers import jev_reply
from tests.support.process import eventually
from tests.support.servers import Postgres
from tests.support.site import DOLLAR_A_CALL, Site, connection, outcome
from tests.support.upstream import DROP, Says, Upstream

OWN = {"q": {"type": "choice", "instructions": "Which?", "options": ["zebra", "apple", "mango"]}}
ADMIN = {"authorization": "Bearer key-of-admin"}
WORKSPACES = {
    **{
        name: {}
        for name in ("records", "pages", "feedback", "slashes", "empty", "twin-a", "twin-b", "models", "large", "odd")
    },
    **{name: {"record_state": True} for name in ("private", "labels")},
    "usage": {"connections": ["main", "free"]},
    "trace": {"connections": ["failing", "spare"]},
    "flood": {"rate_limit": {"requests_per_second": 0.001, "burst": 1}},
    "shadow": {"rollouts": {"next-step": {"mode": "shadow", "share": 1, "version": 2}}},
    "escalating": {
        "rollouts": {"next-step": {"mode": "shadow", "share": 1, "version": 2}},
        "escalate": {"connection": "strong"},
    },
    "canary": {"rollouts": {"next-step": {"mode": "canary", "share": 0.5, "version": 2}}},
    "scopes": {
        "keys": [
            {"name": "app", "key_file": "scopes.key"},
            {"name": "reporter", "sha256": hashlib.sha256(b"key-of-reporter").hexdigest(), "scopes": ["feedback"]},
        ]
    },
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared(request, tmp_path_factory):
    with (
        closing(Upstream()) as upstream,
        closing(Upstream()) as failing,
        closing(Site(tmp_path_factory.mktemp("site"), upstream)) as site,
    ):
        if request.param == "postgresql":
            site.keep_ledger_in(Postgres().url)
        first = (site.schemas / "next-step.v1.yaml").read_text()
        (site.schemas / "next-step.v2.yaml").write_text(first.replace("  human:", "  cancel: To leave\n      human:"))
        failing.otherwise = Says(529)
        connections = {
            "main": connection(upstream),
            "free": connection(upstream, "systemone", model="open-model"),
            "failing": connection(failing, retries=0),
            "spare": connection(upstream, retries=0),
            "strong": connection(upstream, model="jev-1.13.0", **DOLLAR_A_CALL),
        }
        others = {name: {"connections": ["main"]} | settings for name, settings in WORKSPACES.items()}
        admins = [{"name": "platform", "sha256": hashlib.sha256(b"key-of-admin").hexdigest()}]
        yield site, site.serve(connections, others=others, top={"admins": admins})


class Tenant:
    """The shared gateway and its commands, as one workspace uses them."""

    def __init__(self, site, gateway, name):
        self.site, self.gateway, self.name = site, gateway, name
        self._key = {"authorization": f"Bearer key-of-{name}"}

    def decide(self, *arguments, run=None, subject=None, tags=None, **fields):
        given = {"decide-run-id": run, "decide-subject": subject, "decide-tags": tags}
        headers = {name: value for name, value in given.items() if value}
        return self.gateway.decide(*arguments, headers=headers | self._key, **fields).json()

    def get(self, path, **query):
        return self.gateway.get(path, params=query, headers=self._key)

    def post(self, path, body):
        return self.gateway.post(path, json=body, headers=self._key)

    def items(self, path, **query):
        return self.get(path, **query).json()["items"]

    def ids(self, **query):
        return [record["id"] for record in self.items("/v1/decisions", **query)]

    def run(self, *arguments, everywhere=False):
        self.get("/v1/runs")  # a read stores what is waiting
        where = [] if everywhere else ["--workspace", self.name]
        command = [*arguments, *where, "--config", str(self.site.config)]
        return CliRunner().invoke(main, command, env=self.site.environment, catch_exceptions=False)


@pytest.fixture
def tenant(shared):
    shared[0].upstream.choose = None
    return lambda name: Tenant(*shared, name)


def test_a_record_is_the_answer_and_what_became_of_it(tenant):
    team = tenant("records")
    team.site.upstream.script.append(DROP)
    answer = team.decide("apple", questions=OWN, run="r1", subject="customer-81", tags="ticket=4410")
    record = team.get(f"/v1/decisions/{answer['id']}").json()
    assert {name: record[name] for name in answer} == answer
    assert (record["workspace"], record["key"], record["run"], record["api"]) == ("records", "app", "r1", "decide")
    assert (record["subject"], record["tags"], record["thresholds"]) == ("customer-81", {"ticket": "4410"}, {"q": 0.7})
    assert record["stateDigest"] == hashlib.sha256(b'"apple"').hexdigest() and "state" not in record
    attempts = [(attempt["outcome"], attempt.get("possiblyBilled")) for attempt in record["attempts"]]
    assert attempts == [("unavailable", True), ("ok", None)]
    assert list(record["meta"]["q"]["probabilities"]) == [*record["questions"]["q"]["options"]] == OWN["q"]["options"]
    assert json.loads(team.run("decisions", answer["id"], "--json").stdout) == record
    shown = team.run("decisions", answer["id"]).stdout
    assert "q: apple" in shown and "subject: customer-81" in shown and "tags: ticket=4410" in shown


def test_failures_and_hits_are_seen_at_once_and_only_by_their_workspace(tenant):
    team, stranger = tenant("private"), tenant("empty")
    state = {"b": 2**70, "a": "\0"}
    team.decide(state)
    hit, failed = team.decide(state, run="r", subject="ann", tags="a=b"), team.decide(schema="absent")
    path = f"/v1/decisions/{hit['id']}"
    assert list(team.get(path).json()["state"].items()) == [("b", 2**70), ("a", "\0")]
    assert team.get(f"/v1/decisions/{failed['id']}").json()["error"]["reason"] == "not_found"

    assert stranger.get(path).status_code == stranger.get("/v1/runs/r").status_code == 404
    for kind in ("feedback", "labels"):
        assert stranger.post(f"{path}/{kind}", {"value": {"step": "human"}}).status_code == 404
    assert team.post(f"{path}/labels", {"value": {"urgent": True}}).json()["feedback"] is None
    for query in ({"subject": "ann"}, {"tag": "a=b"}, {"run": "r"}, {"answer": "step=refund"}, {"labelled": "true"}):
        assert (hit["id"] in team.ids(**query), stranger.ids(**query)) == (True, [])
    for route in ("/v1/decisions", "/v1/runs", "/v1/usage", "/v1/rollouts"):
        assert stranger.get(route).json() == {"items": [], "next": None}
        assert stranger.get(route, workspace="private").status_code == 403
    assert stranger.run("decisions", hit["id"]).exit_code == 1
    for key in (stranger, team):  # only an admin erases
        assert key.post("/v1/erasures", {"subject": "ann"}).status_code == 403
    assert team.ids(subject="ann") == [hit["id"]]


def test_lists_are_paged_newest_first_and_filtered(tenant):
    team = tenant("pages")
    ids = [team.decide(n, run=f"run-{n // 2}", tags=f"n={n}, odd={n % 2}")["id"] for n in range(5)]
    pages, cursor = [], ""
    while cursor is not None:
        page = team.get("/v1/decisions", limit=2, cursor=cursor).json()
        pages.append([record["id"] for record in page["items"]])
        cursor = page["next"]
    assert pages == [[ids[4], ids[3]], [ids[2], ids[1]], [ids[0]]]
    times = [record["time"] for record in reversed(team.items("/v1/decisions"))]
    assert team.ids(since=times[1], until=times[3]) == [ids[2], ids[1]]
    assert [(run["id"], run["decisions"]) for run in team.items("/v1/runs", limit=2)] == [("run-2", 1), ("run-1", 2)]
    assert team.ids(tag=["odd=1", "n=3"], schema="next-step", unsure="false") == [ids[3]]
    listed = json.loads(team.run("decisions", "--tag", "odd=0", "--no-unsure", "--limit", "2", "--json").stdout)
    assert ([record["id"] for record in listed["items"]], listed["next"]) == ([ids[4], ids[2]], ids[2])
    mistakes = {"limit": 0, "since": "yesterday", "cursor": "x' OR 1=1", "shema": "triage", "subject": "", "audit": "?"}
    for name, value in mistakes.items():
        refused = team.get("/v1/decisions", **{name: value})
        assert refused.status_code == 400 and name in refused.json()["message"]


def test_usage(tenant):
    team = tenant("usage")
    costs = [team.decide(*asked)["costUsd"] for asked in (["a"], ["a"], ["b", "triage"])]
    team.decide("c", model="open-model")
    totals = {"decisions": 4, "costUsd": round(sum(costs), 12), "savedUsd": costs[0], "unpriced": 1}
    today = datetime.now(UTC)
    assert team.items("/v1/usage") == [{"day": f"{today:%F}", **totals}]
    recently = (today - timedelta(minutes=5)).isoformat()
    assert team.items("/v1/usage", by="key", since=recently) == [{"key": "app", **totals}]
    by_schema = [(item["schema"], item["decisions"]) for item in team.items("/v1/usage", by="schema")]
    assert by_schema == [("next-step@1", 3), ("triage@1", 1)]
    assert [item["unpriced"] for item in team.items("/v1/usage", by="model")] == [0, 1]
    several = team.items("/v1/usage", by=["connection,schema", "purpose"])
    assert [[*item.values()][:4] for item in several] == [
        ["free", "next-step@1", "live", 1],
        ["main", "next-step@1", "live", 2],
        ["main", "triage@1", "live", 1],
    ]
    assert team.items("/v1/usage", until=f"{today:%F}") == team.items("/v1/usage", since=today.isoformat()) == []
    assert json.loads(team.run("usage", "--json").stdout)["items"] == [{"workspace": "usage", **totals}]
    assert outcome(team.get("/v1/usage", by="subject")) == (400, "invalid_request", "malformed")


def test_models_that_a_caller_makes_up_make_no_usage_rows(tenant):
    team = tenant("models")
    team.site.upstream.choose = lambda call: (
        Says(200, jev_reply(call.body, call.body["model"])) if "echo" in call.text else None
    )
    for minor in range(4):
        team.decide("echo" if minor % 2 else "refused", model=f"jev-2.{minor}.0")
    items = team.items("/v1/usage", by="model")
    assert sum(item["decisions"] for item in items) == 4 and "jev-2." not in json.dumps(items)
    assert len(team.ids(model="jev-2.1.0")) == 1


def test_a_flood_of_refusals_is_totalled(tenant):
    team = tenant("flood")
    for number in range(130):
        team.decide(run=f"run-{number}")
    assert team.items("/v1/usage")[0]["decisions"] == 130
    records = team.items("/v1/decisions", limit=1000)
    assert sum(record.get("repeats", 1) for record in records) == 130


def test_feedback_is_checked_against_the_questions(tenant):
    team = tenant("feedback")
    path = f"/v1/decisions/{team.decide('x', 'triage')['id']}"
    for wrong in ({"topic": "weather"}, {"tone": {"anger": 4}}, {"tone.leaving": 1}, {"mood": True}, {}):
        assert team.post(f"{path}/feedback", {"value": wrong}).status_code == 400
    assert team.get(path).json()["feedback"] is None
    right = {"value": {"topic": "bug", "tone": {"anger": 2}}}
    assert team.post(f"{path}/feedback", right).json()["feedback"] == team.get(path).json()["feedback"] == right
    assert team.get(path).json()["labels"] == {} and team.ids(labelled="true") == []


def test_labelled_decisions_become_a_case_file_that_eval_reads(tenant):
    team = tenant("labels")
    assert team.run("decisions", "--cases").exit_code == 1
    wrong, unclear, _ = (team.decide(state)["id"] for state in ({"text": "refund 注文"}, "unclear", "lookup"))
    team.post(f"/v1/decisions/{unclear}/labels", {"value": {"step": None}})
    team.post(f"/v1/decisions/{wrong}/labels", {"value": {"step": "human"}})
    labelled = team.gateway.post(f"/v1/decisions/{wrong}/labels", json={"value": {"urgent": False}}, headers=ADMIN)
    authors = {name: label["author"] for name, label in labelled.json()["labels"].items()}
    assert authors == {"step": "app", "urgent": "admin:platform"}
    assert (team.ids(labelled="true"), team.ids(disagrees="true")) == ([unclear, wrong], [wrong])

    cases = team.site.folder / "cases.jsonl"
    cases.write_text(team.run("decisions", "--cases", "--schema", "next-step").stdout)
    expected = {"state": {"text": "refund 注文"}, "gold": {"step": "human", "urgent": False}, "id": wrong}
    assert json.loads(cases.read_text()) == expected
    (case,) = read_cases(cases, load_schemas_alone(ConfigSource(team.site.config), "labels")[0]["next-step@1"], print)
    assert case.gold == expected["gold"]


def test_an_admin_reads_every_workspace_and_is_logged(tenant):
    twins = tenant("twin-a"), tenant("twin-b")
    ids = [twin.decide(run="same", subject="twin")["id"] for twin in twins]
    gateway = twins[0].gateway

    def read(path, **query):
        return gateway.get(path, params=query, headers=ADMIN).json()

    assert [record["id"] for record in read("/v1/decisions", subject="twin")["items"]] == ids[::-1]
    assert [record["id"] for record in read("/v1/decisions", workspace="twin-a")["items"]] == ids[:1]
    assert read(f"/v1/decisions/{ids[1]}")["workspace"] == "twin-b"
    assert read(f"/v1/decisions/{ids[1]}", workspace="twin-a")["reason"] == "not_found"
    assert "twin-a, twin-b" in read("/v1/runs/same")["message"]
    assert read("/v1/runs/same", workspace="twin-b")["steps"][0]["id"] == ids[1]
    by_key = {(item["key"], item["workspace"]): item["decisions"] for item in read("/v1/usage", by="key")["items"]}
    assert by_key["app", "twin-a"] == by_key["app", "twin-b"] == 1
    header = twins[0].run("usage", "--by", "key", "--csv", everywhere=True).stdout.splitlines()[0]
    assert header == "key,decisions,costUsd,savedUsd,unpriced,workspace"
    eventually(lambda: [line for line in gateway.log("admin") if line["action"] == "GET /v1/usage"])


def test_reading_and_labelling_need_the_records_scope(tenant):
    app, reporter = tenant("scopes"), tenant("reporter")
    path, right = f"/v1/decisions/{app.decide(subject='customer-81')['id']}", {"value": {"step": "human"}}
    for key in (app, reporter):
        for route in ("/v1/decisions", path, "/v1/runs", "/v1/runs/x", "/v1/usage", "/v1/rollouts"):
            assert outcome(key.get(route)) == (403, "unauthorized", "scope")
        assert key.post(f"{path}/labels", right).status_code == 403
    assert app.post(f"{path}/feedback", right).status_code == 403
    receipt = reporter.post(f"{path}/feedback", right)
    assert receipt.json()["feedback"] == right and "refund" not in receipt.text and "customer" not in receipt.text


def test_a_trace_shows_each_step_its_fallbacks_and_the_total(tenant):
    team, run = tenant("trace"), "[bold]ticket 7"
    cost = team.decide("lookup", run=run)["costUsd"]
    team.site.upstream.choose = lambda call: Says(501)
    headers = {"authorization": "Bearer key-of-trace", "decide-run-id": run}
    team.gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": "x"}]}, headers=headers)
    served = team.get(f"/v1/runs/{run}").json()
    assert len(served["steps"]) == 2 and json.loads(team.run("trace", run, "--json").stdout) == served
    trace = team.run("trace", run).stdout
    for expected in ("step: lookup  confidence 0.88", "██████████████████·· 0.91", "failing failed: overloaded"):
        assert expected in trace
    assert "fell back to the branch other (unavailable)" in trace and f"Total: 2 decisions, {dollars(cost)}" in trace
    assert run in team.run("runs").stdout and "step=lookup" in team.run("decisions").stdout


def test_text_stays_text_in_csv():
    written, name = io.StringIO(), '=HYPERLINK("x", "y")'
    item = {"model": name, "decisions": 1, "costUsd": 1e-07, "savedUsd": 0.0, "unpriced": 1}
    write_usage_csv(written, ["model"], None, [item])
    assert list(csv.reader(io.StringIO(written.getvalue()))) == [[*item], [f"'{name}", "1", "0.0000001", "0", "1"]]


def test_slashes_in_a_runs_id_are_kept(tenant):
    team, runs = tenant("slashes"), ["a", "a/", "/a", "a//b", "a/b", "a%41", "https://host/runs/1"]
    for run in runs:
        team.decide(run=run)
    assert [team.get(f"/v1/runs/{quote(run, '')}").json()["id"] for run in runs] == runs


def test_a_shadow_is_compared_with_its_parent_and_scored_by_its_labels(tenant):
    team = tenant("shadow")
    ids = [team.decide(state)["id"] for state in ("cancel", "lookup", "unclear lookup", "human")]
    eventually(lambda: len(team.ids(purpose="shadow")) == 4)
    for decision, step in zip(ids, ("refund", "lookup", None), strict=False):
        team.post(f"/v1/decisions/{decision}/labels", {"value": {"step": step}})
    (report,) = team.items("/v1/rollouts")
    assert [report[name] for name in ("workspace", "schema", "mode", "share")] == ["shadow", "next-step", "shadow", 1]
    assert report["agreement"] == {"step": 0.75, "urgent": 1}
    for name, schema, wrong in (("baseline", "next-step@1", 0), ("candidate", "next-step@2", 1)):
        side = report[name]
        assert [side[field] for field in ("schema", "decisions", "failures", "labelled")] == [schema, 4, 0, 2]
        assert (side["wrong"], side["error"], side["unsureShare"]["value"]) == (wrong, None, 0.25)  # none was drawn
        assert side["costPerDecisionUsd"]["value"] == pytest.approx(side["costUsd"] / 4) and side["costUsd"] > 0
        assert side["latencyMs"]["low"] <= side["latencyMs"]["value"] <= side["latencyMs"]["high"]
    (differing,) = team.items("/v1/decisions", purpose="shadow", disagrees="true")
    assert differing["parent"] == ids[0]
    assert team.post(f"/v1/decisions/{differing['id']}/labels", {"value": {"step": "refund"}}).status_code == 400
    assert json.loads(team.run("rollouts", "--json").stdout)["items"] == [report]
    assert "agree on step in 75.0%" in team.run("rollouts").stdout


def test_a_shadow_is_compared_with_its_baseline_before_escalation(tenant):
    team = tenant("escalating")
    assert "no data" in team.run("rollouts").stdout
    sure = {"model": "jev-1.13.0", "state": "lookup"}
    team.site.upstream.choose = lambda call: (
        (lambda _: jev_reply(call.body | sure, sure["model"], 300)) if call.body["model"] == sure["model"] else None
    )
    assert [team.decide(state).get("escalated") for state in ("unclear refund", "human")] == [["step", "urgent"], None]
    eventually(lambda: len(team.ids(purpose="shadow")) == 2)
    (report,) = team.items("/v1/rollouts")
    baseline, candidate = report["baseline"], report["candidate"]
    assert baseline["unsureShare"] == candidate["unsureShare"] and baseline["unsureShare"]["value"] == 0.5
    assert baseline["costUsd"] > 1 and baseline["costPerDecisionUsd"]["high"] < 0.001
    assert max(map(len, team.run("rollouts").stdout.splitlines())) <= 100
    assert "did you mean escalating?" in team.run("rollouts", "--workspace", "escalatin", everywhere=True).stderr


def test_large_questions_are_stored_only_if_they_were_answered_or_paid_for(tenant):
    team = tenant("large")
    team.site.upstream.script.append(Says(422, {"detail": [{"type": "type", "loc": ["body", "state"], "msg": "Bad"}]}))
    large = [{"q": {"type": "yesNo", "instructions": word * 10_000}} for word in ("one ", "two ")]
    records = [team.get(f"/v1/decisions/{team.decide(questions=asked)['id']}").json() for asked in large]
    assert [(bool(record["error"]), "questions" in record) for record in records] == [(True, False), (False, True)]


def test_no_name_that_a_caller_chooses_keeps_a_record_from_being_stored_and_found(tenant):
    team, question = tenant("odd"), {"type": "noul", "instructions": "Is it so?"}
    ids = []
    for names in (["a", "a.b"], ["a.b.c", "a.b"], [".", "a..b"], ["\0", "%s", "?"], ["注文", "=", "x" * 5000]):
        body = {"model": "jev-latest", "state": "\0%s", "questions": dict.fromkeys(names, question)}
        headers = {"authorization": "Bearer key-of-odd", "decide-run-id": "'%s\\", "decide-tags": "a=%25s"}
        for model in ("jev-latest", "jev-\0", "x" * 5000):
            response = team.gateway.post("/v1/systemone", json=body | {"model": model}, headers=headers)
            ids.append(response.headers["decide-id"])
    assert team.ids(run="'%s\\", tag="a=%s") == ids[::-1] and team.ids(answer="a.b=false") + team.ids(answer="a.b=true")
    assert team.gateway.metric("decide_ledger_set_aside_total") == 0


def test_a_canarys_sides_are_counted_apart(tenant):
    team = tenant("canary")
    schemas = [team.decide(subject=f"customer-{number}")["schema"] for number in range(12)]
    (report,) = team.items("/v1/rollouts")
    counts = [report[side]["decisions"] for side in ("baseline", "candidate")]
    assert counts == [schemas.count("next-step@1"), schemas.count("next-step@2")] and min(counts) > 0
    assert (report["agreement"], report["candidate"]["error"]) == (None, None)


def test_a_paid_record_survives_a_kill_and_a_changed_version_gets_a_warning_at_start(site):
    gateway = site.serve()
    answer = gateway.decide().json()
    gateway.kill()
    gateway = site.start()
    assert gateway.get(f"/v1/decisions/{answer['id']}").json()["costUsd"] == answer["costUsd"]
    assert not gateway.log("other questions")
    schema = site.schemas / "next-step.v1.yaml"
    schema.write_text(schema.read_text().replace("right away", "today"))
    restarted = site.start()
    eventually(lambda: "next-step@1 has other questions" in json.dumps(restarted.log()))
