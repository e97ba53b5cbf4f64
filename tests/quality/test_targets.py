"""Audits through a running gateway. Each test has a workspace of its own."""

import json

import pytest

from tests.quality.team import Team
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import connection
from tests.support.upstream import Says

AUDITED = {"audit": {"rate": 1}}


@pytest.fixture(scope="module")
def team(shared_site):
    schema = shared_site.schemas / "next-step.v1.yaml"
    schema.write_text("max_error: 0.2\n" + schema.read_text())
    others = dict.fromkeys(("counts", "breaks", "calibrates"), AUDITED | {"connections": ["main"]})
    others["escalates"] = others["counts"] | {"escalate": {"connection": "big"}}
    big = {"provider": "fake", "model": "big-model", "options": {"rules": [{"value": {"step": "human"}}]}}
    gateway = shared_site.serve({"main": connection(shared_site.upstream), "big": big}, others=others)
    return lambda name: Team(shared_site, gateway, name)


def test_only_labels_on_drawn_and_accepted_answers_count(team):
    counts, undrawn = team("counts"), team("support")
    for label in ("refund", "refund", "human", None):
        counts.decide("refund", step=label)
    counts.decide("unclear", step="human")
    complained = counts.decide("refund")["id"]
    feedback = {"value": {"step": "human"}}
    counts.gateway.post(f"/v1/decisions/{complained}/feedback", json=feedback, headers=counts.headers)
    undrawn.decide("refund", step="human")
    (item,) = counts.quality()
    assert (item["schema"], item["model"], item["maxError"]) == ("next-step@1", "jev-1.14.0", 0.2)
    assert [item[name] for name in ("labelled", "wrong", "waiting", "skipped", "status")] == [3, 1, 1, 1, "unknown"]
    assert (item["errorLow"], item["errorHigh"]) == pytest.approx((0.01695, 0.86465), abs=1e-5)
    assert undrawn.quality() == [] and "audit: {rate: 0.02}" in undrawn.run("quality").stdout
    assert counts.run("quality", "--json").json()["items"][0] == item
    assert f"unknown: about {item['moreLabels']} more labels" in counts.run("quality").stdout


def test_the_metric_follows_a_target_that_breaks_and_is_mended(team):
    needs.slow("it waits for the metric to be refreshed")
    breaks = team("breaks")

    def broken(workspace="breaks", question="step"):
        labels = {"workspace": workspace, "schema": "next-step@1", "question": question}
        return breaks.gateway.metric("decide_error_target_broken", **labels)

    assert broken() == 0
    for _ in range(6):
        breaks.decide("refund", step="human")
    assert breaks.quality()[0]["status"] == "broken"
    eventually(broken, 120)
    assert broken(question="urgent") == broken(workspace="support") == 0
    for _ in range(45):
        breaks.decide("refund", step="refund")
    assert breaks.quality()[0]["status"] == "holds"
    eventually(lambda: not broken(), 120)


def test_an_escalated_answer_counts_for_the_model_that_gave_it_but_calibrates_the_first(team):
    escalates = team("escalates")
    escalates.decide("refund", step="refund")
    assert "step" in escalates.decide("unclear refund", step="human")["escalated"]
    found = {item["model"]: (item["labelled"], item["wrong"]) for item in escalates.quality()}
    assert found == {"jev-1.14.0": (1, 0), "big-model": (1, 0)}
    assert "escalated to big-model on big: step" in escalates.run("ask", "next-step", "unclear").stdout
    (finding,) = escalates.run("calibrate", "next-step", "--audit", "--json").json()["results"]
    assert (finding["model"], finding["cases"], finding["accuracy"]) == ("jev-1.14.0", 2, 0.5)


def test_calibrate_gives_its_guarantee_from_audits_since_a_time(team):
    calibrates, command = team("calibrates"), ("calibrate", "next-step", "--audit", "--json")
    assert "no labelled audits of next-step@1" in calibrates.run(*command).stderr
    for _ in range(8):
        calibrates.decide("refund", step="human")
    decisions = [calibrates.decide("refund", step="refund") for _ in range(20)]
    for _ in range(5):
        calibrates.decide("unclear")
    since = calibrates.gateway.get(f"/v1/decisions/{decisions[0]['id']}", headers=calibrates.headers).json()["time"]
    assert calibrates.run(*command).json()["results"][0]["threshold"] is None
    report = calibrates.run(*command, "--since", since).json()
    (finding,) = report["results"]
    assert (report["guaranteed"], finding["cases"], finding["maxError"]) == (True, 20, 0.2)
    # Nobody labelled the unsure answers, so nothing is promised for them, and they are not counted as accepted.
    assert (finding["threshold"], finding["coverage"]) == (0.7, 0.8)
    assert "Thresholds below 0.7 were not tried" in finding["verdict"]


def _whole_answer(recorded, question):
    """The recordings keep only the winner's probability, so the rest is spread evenly."""
    if recorded["type"] == "noul":
        return recorded
    top, options = recorded["top_probability"], question["criteria"]
    shares = dict.fromkeys(options, (1 - top) / (len(options) - 1)) | {recorded["choice"]: top}
    return {
        "type": "choice",
        "choice": recorded["choice"],
        "confidence": recorded["confidence"],
        "probabilities": shares,
    }


@pytest.mark.parametrize(
    ("name", "error", "status"),
    [("recorded_jev_noul_sms", 0.006, "holds"), ("recorded_jev_choice_banking77", 0.136, "broken")],
)
def test_jevs_recorded_answers_with_their_gold_as_labels(site, upstream, name, error, status):
    needs.slow("it decides and labels 500 cases, one at a time")
    cases = [json.loads(line) for line in needs.data(f"labelled/{name}.jsonl").read_bytes().splitlines()]
    ((question_id, question),) = cases[0]["questions"].items()
    written = question | {"type": "yesNo"}
    if question["type"] == "choice":
        written = {"type": "choice", "instructions": question["instructions"], "options": question["criteria"]}
    schema = {"min_confidence": 0.7, "max_error": 0.05, "questions": {question_id: written}}
    (site.schemas / "replay.v1.yaml").write_text(json.dumps(schema))
    support = Team(site, site.serve(schemas=["replay@1"], cache={"ttl": 0}, **AUDITED), "support")
    for case in cases:
        answers = {question_id: _whole_answer(case["recorded"][question_id], question)}
        upstream.otherwise = Says(200, {"model": "jev-1.14.0", "answers": answers, "usage": {"input_tokens": 400}})
        support.decide(case["state"], "replay", **case["gold"])
    (item,) = support.quality(question_id)
    assert (item["status"], round(item["wrong"] / item["labelled"], 3)) == (status, error)
