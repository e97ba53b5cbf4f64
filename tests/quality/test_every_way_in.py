"""Thresholds, stops and options that are never accepted hold wherever a decision is made."""

import json

from tests.quality.team import FAKE, STEP, Team, manager
from tests.support.needs import slow
from tests.support.process import eventually

WRONG = {
    "provider": "fake",
    "model": "small",
    "options": {"rules": [{"value": {"step": "lookup"}, "confidence": 0.99}]},
}


def team_with_canary(site, schema, share):
    (site.schemas / "auto.v1.yaml").write_text(f"min_confidence: auto\nmax_error: 0.3\n{STEP}")
    (site.schemas / "fixed.v1.yaml").write_text(STEP)
    canary = {schema: {"mode": "canary", "share": share, "connection": "other"}}
    settings = {"schemas": ["auto@1", "fixed@1"], "audit": {"rate": 1}, "keys": manager(), "rollouts": canary}
    config = json.loads(site.configure({"main": FAKE, "other": WRONG}, **settings).config.read_text())
    config["workspaces"]["support"]["connections"] = ["main"]
    site.config.write_text(json.dumps(config))
    return Team(site, site.start())


def batch(site, schema, state):
    (site.folder / "in.jsonl").write_text(json.dumps({"state": state}))
    return site.run("batch", schema, site.folder / "in.jsonl", "--output", site.folder / f"{schema}.jsonl")


def test_commands_go_by_the_tuned_threshold_and_the_stop(site):
    slow("it waits for a threshold, and runs four commands")
    team = team_with_canary(site, "fixed", 1)
    team.post("/v1/rollouts/fixed/stop").raise_for_status()
    for _ in range(30):
        team.decide("sure", "auto", step="refund")
    team.wait_for(threshold=0.95)
    for schema in ("auto", "fixed"):
        asked = site.run("ask", schema, "sure", "--json").json()
        assert (asked["value"], asked["unsure"], batch(site, schema, "sure").code) == ({"step": "refund"}, [], 0)
        row = (site.folder / f"{schema}.jsonl").read_text()
        assert '"refund"' in row and '"unsure":[]' in row.replace(" ", "")


def test_a_canary_on_another_connection_accepts_nothing_while_its_own_labels_break_the_target(site):
    slow("it waits for a threshold")
    team = team_with_canary(site, "auto", 0.5)
    for number in range(160):
        team.decide(f"sure {number}", "auto", step="refund")
    assert team.wait_for(status="broken", connection="other")["threshold"] is None

    def unsure_by_connection():
        decisions = [team.decide(f"sure again {number}", "auto") for number in range(20)]
        return {(decision["connection"], bool(decision["unsure"])) for decision in decisions}

    eventually(lambda: unsure_by_connection() == {("main", False), ("other", True)}, 60)


def test_a_batch_does_not_carry_on_with_answers_that_are_now_never_accepted(site):
    schema = site.schemas / "fixed.v1.yaml"
    schema.write_text(STEP.replace(", always_unsure: [human]", ""))
    assert batch(site.configure({"main": FAKE}, schemas=["fixed@1"]), "fixed", "stolen").code == 0
    schema.write_text(STEP)
    assert "The schema has changed" in batch(site, "fixed", "stolen").stderr
