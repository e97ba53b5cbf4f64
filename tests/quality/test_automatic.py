"""Automatic thresholds through a running gateway. Each test has a workspace of its own."""

import pytest

from tests.console.reading import Reader
from tests.quality.team import FAKE, STEP, Team, manager
from tests.support import needs
from tests.support.process import eventually

AUTOMATIC = f"min_confidence: auto\nmax_error: 0.3\n{STEP}"
ROUTER = "{min_confidence: auto, max_error: 0.3, branches: [billing, other], default: other}"
WAITS = "it waits for the threshold to move"


@pytest.fixture(scope="module")
def team(shared_site):
    (shared_site.schemas / "auto.v1.yaml").write_text(AUTOMATIC)
    (shared_site.schemas / "fixed.v1.yaml").write_text(f"max_error: 0.3\n{STEP}")
    usual = {"audit": {"rate": 1}, "schemas": ["auto@1", "fixed@1"], "connections": ["main"]}
    others = {name: usual | {"keys": manager(name)} for name in ("new", "learns", "withdraws", "warns")}
    others["escalates"] = usual | {"escalate": {"connection": "big"}}
    others["draws"] = usual | {"audit": {"rate": 1e-9, "max_rate": 1}}
    others["narrows"] = others["escalates"] | {"audit": others["draws"]["audit"]}
    others["erases"] = usual | {"keys": manager("erases")}
    gateway = shared_site.serve({"main": FAKE, "big": FAKE | {"model": "big"}}, others=others)
    return lambda name: Team(shared_site, gateway, name)


def automatic(team, model="small"):
    return next(item for item in team.quality() if (item["schema"], item["model"]) == ("auto@1", model))


def test_every_answer_is_unsure_until_a_threshold_is_shown(team):
    new = team("new")
    item = automatic(new)
    assert (item["threshold"], item["tuning"], item["status"]) == (None, "learning", "unknown")
    assert new.gateway.decide("sure", "auto", headers=new.headers, minConfidence=0).json()["unsure"] == ["step"]
    assert automatic(new)["automated"] == 0 and 15 < automatic(new)["moreLabels"] < 40
    assert all("tuning" not in item for item in new.quality() if item["schema"] == "fixed@1")
    assert new.gateway.metric("decide_error_target_unproven", workspace="new", schema="auto@1") == 1


def test_a_listed_option_is_never_accepted(team):
    assert [team("new").decide(state, "fixed")["unsure"] for state in ("sure", "stolen")] == [[], ["step"]]
    described = team("new").gateway.get("/v1/schemas/auto", headers=team("new").headers).json()
    assert (described["automatic"], described["alwaysUnsure"]) == (["step"], {"step": ["human"]})


def test_the_threshold_comes_down_rises_and_comes_back(team):
    needs.slow(WAITS)
    learns = team("learns")
    for _ in range(30):
        learns.decide("sure", "auto", step="refund")
        learns.decide("doubt", "auto", step="human")
    assert learns.wait_for(threshold=0.95)["automated"] == 0.5
    assert [learns.decide(state, "auto", step=None)["unsure"] for state in ("sure", "doubt")] == [[], ["step"]]
    for asked, unsure in ((0.1, []), (0.96, ["step"])):
        answer = learns.gateway.decide("sure", "auto", headers=learns.headers, minConfidence=asked).json()
        learns.post(f"/v1/decisions/{answer['id']}/labels", json={"value": {"step": "refund"}})
        assert answer["unsure"] == unsure
    assert learns.gateway.metric("decide_threshold", workspace="learns", model="small") == 0.95
    assert learns.run("quality", "--json").json()["items"] == learns.items("/v1/quality")

    for _ in range(20):
        learns.decide("sure", "auto", step="human")
    learns.wait_for(threshold=None, tuning="recovering", status="broken")
    assert learns.decide("sure", "auto", step="refund")["unsure"] == ["step"]
    for _ in range(70):
        learns.decide("sure", "auto", step="refund")
    learns.wait_for(threshold=0.95, status="holds")

    moves = [event["data"] for event in learns.items("/v1/events", type="threshold.moved")]
    told = [(move["oldThreshold"], move["threshold"], move["cause"]) for move in moves]
    assert told == [(None, 0.95, "proven"), (0.95, None, "errors"), (None, 0.95, "proven")]
    eventually(lambda: len(learns.items("/v1/events", type="target.*")) == 3)
    assert [it["type"][7:] for it in learns.items("/v1/events", type="target.*")] == ["holds", "broken", "holds"]
    page = Reader(learns.gateway, "key-of-learns").text(
        "/console/quality/question", schema="auto@1", question="step", model="small"
    )
    assert "95% accepts nothing Recent labels showed too many errors." in page


def test_withdrawn_labels_take_their_threshold_with_them(team):
    needs.slow(WAITS)
    withdraws = team("withdraws")
    for _ in range(30):
        withdraws.decide("sure", "auto", step="refund")
    withdraws.wait_for(threshold=0.95)
    withdraws.post("/v1/labels/withdraw", json={"author": "lead"}).raise_for_status()
    assert withdraws.wait_for(schema="auto@1", threshold=None)["labelled"] == 0
    assert withdraws.items("/v1/events", type="threshold.moved")[-1]["data"]["cause"] == "evidence_changed"


def test_an_escalated_answer_is_judged_by_its_own_models_threshold(team):
    needs.slow(WAITS)
    escalates = team("escalates")
    for _ in range(30):
        escalates.decide("lost", "auto", step="refund")
    escalates.wait_for(model="big", threshold=0.97)
    answer = escalates.decide("lost", "auto")
    assert (answer["escalated"], answer["unsure"], automatic(escalates)["threshold"]) == (["step"], [], None)
    answer = escalates.decide("stolen", "auto")
    assert (answer["escalated"], answer["unsure"]) == (["step"], ["step"])


def test_the_escalations_model_is_not_proven_on_easy_cases_that_it_no_longer_gets(team):
    needs.slow(WAITS)
    narrows = team("narrows")
    narrows.decide("stolen", "auto", step="human")
    for _ in range(40):
        narrows.decide("sure", "auto", step="refund")
    narrows.wait_for(model="small", threshold=0.95)
    narrows.wait_for(model="big", threshold=None, labelled=0)
    for _ in range(30):  # these are still drawn and escalated, so they count
        answer = narrows.gateway.decide("sure", "auto", headers=narrows.headers, minConfidence=0.96).json()
        narrows.post(f"/v1/decisions/{answer['id']}/labels", json={"value": {"step": "refund"}})
    narrows.wait_for(model="big", threshold=0.97)


def test_drawn_answers_that_were_erased_do_not_count_as_wrong(team):
    needs.slow(WAITS)
    erases = team("erases")
    for _ in range(30):
        erases.gateway.decide("sure", "auto", headers=erases.headers | {"decide-subject": "gone"})
        erases.decide("sure", "auto", step="refund")
    erases.run("erase", "--subject", "gone")
    erases.decide("sure", "auto", step="refund")
    assert erases.wait_for(threshold=0.95)["waiting"] == 0


def test_it_draws_more_only_while_it_learns(team):
    needs.slow(WAITS)
    draws = team("draws")
    for _ in range(30):
        draws.decide("sure", "auto", step="refund")
    draws.wait_for(threshold=0.95, tuning="steady")
    draws.decide("sure", "auto")
    draws.decide("sure", "fixed")
    drawn = [record["audit"] for record in draws.items("/v1/decisions")]
    assert drawn[:2] == [False, False] and all(drawn[-15:])


def test_an_answer_that_is_accepted_while_its_target_is_broken_says_so(team):
    needs.slow(WAITS)
    warns = team("warns")
    for _ in range(10):
        warns.decide("sure", "fixed", step="human")
    (warning,) = eventually(lambda: warns.decide("sure", "fixed").get("warnings"), 120)
    assert warning["code"] == "error_target_broken" and "step" in warning["message"]
    assert "warnings" not in warns.decide("doubt", "fixed") | team("new").decide("sure", "fixed")
    assert len(warns.items("/v1/events", type="target.broken")) == 1


def test_earlier_audits_count_and_an_edited_schema_inherits_no_threshold(site):
    needs.slow(WAITS)
    file = site.schemas / "auto.v1.yaml"
    file.write_text(AUTOMATIC.replace("auto", "0.99"))
    support = Team(site, site.serve({"main": FAKE}, schemas=["auto@1"], audit={"rate": 1}))
    for _ in range(30):
        support.decide("sure", "auto", step="refund")
    file.write_text(AUTOMATIC)
    support.wait_for(threshold=0.95)
    file.write_text(AUTOMATIC.replace("0.3", "0.01"))
    assert support.wait_for(maxError=0.01)["threshold"] is None
    assert support.decide("sure", "auto")["unsure"] == ["step"]


@pytest.mark.parametrize(
    ("schema", "settings", "code", "said"),
    [
        (f"min_confidence: auto\n{STEP}", {"audit": {"rate": 0.1}}, 1, "give step a `max_error`"),
        (AUTOMATIC, {}, 1, "add `audit: {rate: 0.02}`"),
        (AUTOMATIC, {"audit": {"rate": 0.1, "max_rate": 0.05}}, 1, "must be at least `rate`"),
        (AUTOMATIC.replace("[human]", "[humans]"), {"audit": {"rate": 0.1}}, 1, "humans is not one of the options"),
        (AUTOMATIC.replace("auto", "automatic"), {"audit": {"rate": 0.1}}, 1, "min_confidence"),
        (AUTOMATIC, {"audit": {"rate": 0.1}}, 0, "nothing here takes those"),
        (ROUTER, {"audit": {"rate": 0.1}, "handoff": {}}, 0, "with `ask_human`"),
    ],
)
def test_check_says_what_an_automatic_threshold_lacks(site, schema, settings, code, said):
    (site.schemas / "auto.v1.yaml").write_text(schema)
    checked = site.configure({"main": FAKE}, schemas=["auto@1"], **settings).run("check")
    assert bool(checked.code) == bool(code) and said in checked.stdout + checked.stderr
