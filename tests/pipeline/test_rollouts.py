"""Shadows and canaries: who gets the candidate's answer, and what trying it may cost the others."""

import itertools
import signal
from contextlib import closing

import pytest

from gateway.pipeline.traffic_split import position
from tests.support.load import ask_all
from tests.support.needs import slow
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection
from tests.support.upstream import HANG, Says, Upstream


def add_version_2(site):
    first = (site.schemas / "next-step.v1.yaml").read_text()
    (site.schemas / "next-step.v2.yaml").write_text(
        first.replace("      human:", "      cancel: They leave\n      human:")
    )


def rolling_out(mode, share=1, **candidate):
    return {"rollouts": {"next-step": {"mode": mode, "share": share, **candidate}}}


@pytest.fixture(scope="module")
def other():
    with closing(Upstream()) as fake:
        yield fake


@pytest.fixture(scope="module")
def gateway(shared_site, other):
    add_version_2(shared_site)
    workspaces = {
        "shadow": rolling_out("shadow", version=2) | {"rate_limit": {"requests_per_second": 0.001, "burst": 2}},
        "troubled": rolling_out("shadow", connection="new"),
        "poor": rolling_out("shadow", version=2) | {"budget": {"usd": 10, "per": "day"}},
        "version": rolling_out("canary", version=2),
        "model": rolling_out("canary", model="jev-1.13.0"),
        "connection": rolling_out("canary", 0.5, connection="new"),
        "limited": {"rate_limit": {"requests_per_second": 0.001, "burst": 4}},
        "audited": {"audit": {"rate": 0.25}},
    }
    connections = {"main": connection(shared_site.upstream, **DOLLAR_A_CALL), "new": connection(other)}
    return shared_site.serve(
        connections, others={name: {"connections": ["main"]} | own for name, own in workspaces.items()}
    )


def records(gateway, workspace, **filters):
    headers = {"authorization": f"Bearer key-of-{workspace}"}
    return gateway.get("/v1/decisions", params={"limit": 1000, **filters}, headers=headers).json()["items"]


def test_a_shadow_is_recorded_and_billed_but_takes_neither_the_answer_nor_the_rate_limit(gateway):
    answer = gateway.decide("cancel", key="key-of-shadow").json()
    assert (answer["schema"], answer["value"]["step"], answer["costUsd"]) == ("next-step@1", "refund", 1)
    (shadow,) = eventually(lambda: records(gateway, "shadow", purpose="shadow"))
    assert (shadow["parent"], shadow["variant"], shadow["value"]["step"]) == (answer["id"], "candidate", "cancel")
    assert [record["variant"] for record in records(gateway, "shadow")] == ["baseline"]
    assert gateway.metric("decide_cost_usd_total", workspace="shadow") == 2
    assert gateway.metric("decide_requests_total", workspace="shadow") == 1
    for variant in ("baseline", "candidate"):
        assert gateway.metric("decide_rollout_decisions_total", workspace="shadow", variant=variant, outcome="ok") == 1
    assert not [
        sample
        for sample in gateway.samples()
        if sample.labels.get("answer") == "cancel" and sample.labels["workspace"] == "shadow"
    ]
    assert gateway.decide("again", key="key-of-shadow").status_code == 200


@pytest.mark.parametrize("step", [Says(503), Says(429), HANG])
def test_a_candidate_that_fails_or_hangs_troubles_no_caller(gateway, other, step):
    other.otherwise = step
    try:
        answered = ask_all(gateway, (f"{step} {number}" for number in range(30)), at_once=5, key="key-of-troubled")
        assert {answer.status for answer in answered} == {200} and other.calls
        assert gateway.metric("decide_connection_up", connection="new") == 1
    finally:
        other.otherwise = None


def test_shadows_stop_when_a_tenth_of_the_budget_is_left(gateway):
    statuses = []
    for number in range(7):
        statuses.append(gateway.decide(f"poor {number}", key="key-of-poor").status_code)
        eventually(lambda number=number: len(records(gateway, "poor", purpose="shadow")) == min(number + 1, 4))
    assert statuses == [200] * 6 + [402]


def test_a_canary_answers_only_callers_that_left_the_version_open(gateway):
    def answered_by(schema="next-step", **fields):
        return gateway.decide("cancel", schema, key="key-of-version", **fields).json()["schema"]

    pinned = gateway.get("/v1/schemas/next-step").json()["questions"]
    assert (answered_by(), answered_by(model="jev-1.14.0")) == ("next-step@2", "next-step@2")
    assert (answered_by("next-step@1"), answered_by(questions=pinned)) == ("next-step@1", "next-step@1")
    assert [record["variant"] for record in records(gateway, "version")] == [None, None, "candidate", "candidate"]


def test_a_caller_that_names_a_model_keeps_it(gateway):
    assert gateway.decide("a", "next-step@1", key="key-of-model").json()["model"] == "jev-1.13.0"
    assert gateway.decide("a", key="key-of-model", model="jev-1.14.0").json()["model"] == "jev-1.14.0"


def test_a_side_follows_the_subject_then_the_run_and_is_never_served_the_others_answer(gateway):
    def side(**headers):
        return gateway.decide("the same state", key="key-of-connection", headers=headers).json()["connection"]

    by_subject = {name: side(**{"decide-subject": name, "decide-run-id": "run"}) for name in "abcdefghij"}
    assert set(by_subject.values()) == {"main", "new"}
    assert by_subject == {name: side(**{"decide-run-id": name}) for name in by_subject}


def test_positions_are_even_and_differ_between_rollouts():
    subjects = [f"customer-{number}" for number in range(10_000)]
    tenth, fifth = ({name for name in subjects if position("support", "triage", name) < share} for share in (0.1, 0.2))
    assert tenth < fifth and abs(len(tenth) - 1000) < 100 and abs(len(fifth) - 2000) < 100
    assert sum(position("support", "next-step", name) < 0.1 for name in tenth) < 150


def test_two_replicas_put_ten_thousand_subjects_on_the_same_sides(site):
    slow("it makes twenty thousand calls")
    add_version_2(site)
    site.configure(**rolling_out("canary", 0.1, version=2))

    def candidates(gateway):
        def is_in(number):
            return gateway.decide(headers={"decide-subject": f"customer-{number}"}).json()["schema"] == "next-step@2"

        return list(filter(is_in, range(10_000)))

    first, second = candidates(site.start()), candidates(site.start())
    assert first == second and abs(len(first) - 1000) < 100


def test_editing_the_share_needs_no_restart(site):
    add_version_2(site)
    gateway = site.serve(**rolling_out("canary", 0, version=2))
    assert gateway.decide().json()["schema"] == "next-step@1"
    site.configure(**rolling_out("canary", 1, version=2))
    eventually(lambda: gateway.decide().json()["schema"] == "next-step@2")


def test_a_backlog_leaves_half_of_the_rate_limits_burst_to_live_calls(gateway):
    def statuses(**headers):
        return [gateway.decide(key="key-of-limited", headers=headers).status_code for _ in range(3)]

    assert statuses(**{"decide-priority": "low"}) == statuses() == [200, 200, 429]
    assert gateway.metric("decide_requests_total", workspace="limited", reason="low_priority") == 1


def test_audits_draw_their_share_of_hits_and_unsure_answers_and_keep_those_states(gateway):
    ask_all(gateway, itertools.islice(itertools.cycle(["refund", "unclear"]), 800), at_once=8, key="key-of-audited")
    gateway.decide(questions={"own": {"type": "yesNo", "instructions": "Own"}}, key="key-of-audited")
    own, *pinned = records(gateway, "audited")
    drawn = [record for record in pinned if record["audit"]]
    assert 130 < len(drawn) < 270 and not own["audit"]
    assert {record["state"] for record in drawn} == {"refund", "unclear"}
    assert not any("state" in record for record in pinned if not record["audit"])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (rolling_out("canary", version=2), "next-step@2 can answer in ways that callers of next-step@1 do not expect"),
        ({"schemas": ["next-step@1", "next-step@2"]}, "'step' can now be cancel"),
        (rolling_out("canary"), "needs a candidate"),
        (rolling_out("canary", version=1), "next-step@1 is already the version that callers get"),
        (rolling_out("shadow", version=3), "next-step@3 is not defined"),
        (rolling_out("shadow", model="llama"), "needs the model llama"),
        ({"rollouts": {"nextstep": {"mode": "shadow", "share": 1}}}, "did you mean next-step?"),
    ],
)
def test_check_names_what_changes_and_what_is_wrong(site, settings, said):
    add_version_2(site)
    checked = site.configure(**settings).run("check")
    assert said in checked.stdout + checked.stderr


def test_a_candidates_questions_cannot_be_edited_while_it_is_tried(site):
    add_version_2(site)
    gateway, file = site.serve(**rolling_out("canary", version=2)), site.schemas / "next-step.v2.yaml"
    file.write_text(file.read_text().replace("cancel:", "leave:"))
    gateway.signal(signal.SIGHUP)
    eventually(lambda: gateway.log("reloaded"))
    assert "cancel" in gateway.decide().json()["meta"]["step"]["probabilities"]
    assert "next-step@2: its questions have changed" in gateway.log("not reloaded")[0]["problems"][0]
