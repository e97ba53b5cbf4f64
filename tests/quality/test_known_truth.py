"""A seeded ledger whose true error rates are known, as every route, command and page reports it.

Half of the answers are sure, and 2% of those are wrong, until a drift makes it 30%. The others have 40% wrong.
People also label what they noticed was wrong, and tend to agree with an answer that they can see.
"""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import Raw

from gateway.console.formatting import percent
from gateway.domain.records import AnswerMeta
from gateway.quality.calibration import rounded_up
from gateway.store.labels import add_labels
from gateway.store.rows.storing import store
from gateway.workspaces.rollouts import RolloutName
from tests.console.reading import Reader, links_in, text_of
from tests.quality.team import FAKE, Team
from tests.support import needs
from tests.support.process import eventually
from tests.support.records import MIDNIGHT, opened, row

SURE, DOUBTFUL = 0.99, 0.75
CANARY = RolloutName("canary", "next-step@1", "next-step@1", "new", None)
QUESTIONS = {
    "step": {"type": "choice", "instructions": "Which?", "options": ["refund", "lookup", "a=b"], "max_error": 0.1},
    "tone.urgent": {"type": "yesNo", "instructions": "Is it urgent?"},
}


class World:
    def __init__(self, site):
        self.site, self.chance = site, random.Random(7)
        self.hour = (datetime.now(UTC) - timedelta(hours=10) - MIDNIGHT) / timedelta(hours=1)
        self.require(0.9)
        rollouts = {"next-step": {"mode": "canary", "share": 0.5, "model": "new"}}
        self.team = Team(site, site.serve({"main": FAKE}, audit={"rate": 0.5}, rollouts=rollouts))
        self.reader = Reader(self.team.gateway, "key-of-support")

    def require(self, threshold):
        schema = {"min_confidence": threshold, "questions": QUESTIONS}
        (self.site.schemas / "next-step.v1.yaml").write_text(json.dumps(schema))

    def decide(self, count, sure_error, model="jev", unsure_labelled=1.0):
        rows, labels = [], []
        for _ in range(count):
            self.hour += 1 / 3600
            certainty, is_drawn = self.chance.choice((SURE, DOUBTFUL)), self.chance.random() < 0.5
            is_wrong = self.chance.random() < (sure_error if certainty == SURE else 0.4)
            judged = {
                "meta": {"step": AnswerMeta(confidence=certainty), "tone.urgent": AnswerMeta(probability=0.0)},
                "thresholds": {"step": 0.9, "tone.urgent": 0.9},
                "unsure": [] if certainty == SURE else ["step"],
            }
            side = {"rollout": CANARY.identity, "variant": "candidate" if model == "new" else "baseline"}
            rows.append(row(self.hour, model=model, audit=is_drawn, state=Raw(b'"hello"'), **judged, **side))
            if is_drawn and self.chance.random() < (1 if certainty == SURE else unsure_labelled):
                labels.append((rows[-1].id, "lookup" if is_wrong else "refund", True))
            if is_wrong and self.chance.random() < 0.5:
                labels.append((rows[-1].id, "refund", False) if is_drawn else (rows[-1].id, "lookup", True))
        with opened(f"sqlite:///{self.site.folder}/data/ledger.sqlite") as ledger:
            store(ledger, rows)
            for decision_id, value, blind in labels:
                add_labels(ledger, "support", decision_id, {"step": value}, "reviewer", blind)
            ledger.commit()

    def agreed_item(self, model, truth, status):
        """The route's item, once it is checked against the truth, the command and the pages."""
        item = next(item for item in self.team.quality() if item["model"] == model)
        assert item["errorLow"] < truth < item["errorHigh"] and item["status"] == status
        assert item in self.team.run("quality", "--json").json()["items"]
        bounds = f"{percent(item['errorLow'])} to {rounded_up(item['errorHigh'])}"
        assert f"{bounds} 10% {item['labelled']} {item['wrong']} {item['waiting']}" in self.reader.text(
            "/console/quality"
        )
        address = f"/console/quality/question?schema=next-step@1&question=step&model={model}"
        page = self.reader.text(address)
        assert f"Recent error {bounds}" in page
        assert f"in use {percent(item['automated'])} {item['recentWrong']} of {item['recent']} {bounds}" in page
        assert len(self.wrong_answers(address)) == item["wrong"]
        return item

    def wrong_answers(self, address):
        links = links_in(self.reader.get(address))
        older = next((link for link in links if "cursor=" in link and "threshold=" not in link), None)
        return [link for link in links if "/decisions/dec_" in link] + (self.wrong_answers(older) if older else [])

    def is_broken(self):
        return self.team.gateway.metric("decide_error_target_broken", question="step")


@pytest.fixture
def world(site):
    needs.slow("it labels a thousand decisions, and waits for edits of the config")
    return World(site)


def test_biased_labels_a_threshold_change_and_a_drift(world):
    world.decide(1000, 0.02, unsure_labelled=0.5)
    world.decide(400, 0.25, model="new")
    baseline, candidate = world.agreed_item("jev", 0.02, "holds"), world.agreed_item("new", 0.25, "broken")

    (report,) = world.team.items("/v1/rollouts")
    assert [report] == world.team.run("rollouts", "--json").json()["items"] and report["verdict"] == "worse"
    for side, item in ((report["baseline"], baseline), (report["candidate"], candidate)):
        assert (side["audited"], side["auditedWrong"]) == (item["labelled"], item["wrong"])
        assert side["wrong"] > item["wrong"] + 20
        assert f"{item['wrong']} wrong of {item['labelled']}" in world.reader.text("/console/rollouts")
    assert (report["baseline"]["error"]["low"], report["baseline"]["error"]["high"]) == (
        baseline["errorLow"],
        baseline["errorHigh"],
    )

    world.require(0.7)
    world.team.wait_for(threshold=0.7)
    world.agreed_item("jev", (0.02 + 0.4) / 2, "broken")

    world.require(0.9)
    world.team.wait_for(threshold=0.9)
    world.decide(400, 0.3)
    world.agreed_item("jev", 0.3, "broken")


def test_a_broken_version_that_is_replaced_is_unproven_and_its_last_report_stays(world):
    world.decide(200, 0.3)
    eventually(world.is_broken, 120)
    (report,) = world.team.items("/v1/rollouts")
    (world.site.schemas / "next-step.v2.yaml").write_text(json.dumps({"questions": QUESTIONS}))
    world.site.configure({"main": FAKE}, audit={"rate": 0.5}, schemas=["next-step@2"])
    assert world.team.wait_for(schema="next-step@2")["status"] == "unknown" and not world.is_broken()
    assert world.team.gateway.metric("decide_error_target_unproven", schema="next-step@2") == 1
    assert "unproven" in world.reader.text("/console/quality") and world.team.items("/v1/rollouts") == []
    assert world.team.items("/v1/rollouts", ended=True) == [report | {"share": 0}]
    assert "This is its last report" in text_of(world.reader.get("/console/rollouts"))
