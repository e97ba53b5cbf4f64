import re

import pytest

from gateway.pipeline.judge import interpret
from gateway.upstream.calling.checks import checked_answers
from providers import Choice, Score, YesNo
from providers.fake import Fake
from providers.testing import ProviderContract
from tests.providers.asking import ask, ask_each, connect, request
from tests.support.site import outcome

RULES = """
- {contains: refund, model: bigger, value: {step: human}}
- {contains: refund, value: {step: refund}, confidence: 0.4}
- {contains: refund, value: {urgent: yes, tone: {anger: 3}}}
- {contains: outage, error: unavailable}
- {contains: flood, error: rate_limited}
- {contains: stall, error: timeout, delay: 0.01}
- {contains: typo, value: {step: refnud}}
"""


class TestContract(ProviderContract):
    adapter = Fake

    def test_serves_its_own_model_and_no_stranger(self, provider):
        assert provider.model_for("some-other-model") == "some-other-model"  # the fake alone serves any model


@pytest.fixture(scope="module")
def gateway(shared_site):
    (shared_site.folder / "rules.yaml").write_text(RULES)
    return shared_site.start("--schemas", shared_site.schemas, "--fake", shared_site.folder / "rules.yaml", key=None)


def test_rules_give_values_and_confidence(gateway):
    answer = gateway.decide({"text": "A REFUND, please"}).json()
    assert (answer["value"], answer["unsure"]) == ({"step": "refund", "urgent": True}, ["step"])
    assert (answer["connection"], answer["costUsd"], answer["meta"]["step"]["confidence"]) == ("fake", 0, 0.4)
    assert gateway.decide("refund", "triage").json()["value"]["tone"]["anger"] == 3
    assert re.search("made up", gateway.stdout)


def test_it_answers_as_any_model_and_a_rule_may_be_for_one(gateway):
    answer = gateway.decide("refund", model="bigger").json()
    assert (answer["model"], answer["value"]["step"]) == ("bigger", "human")


@pytest.mark.parametrize(("state", "status"), [("outage", 502), ("flood", 429), ("stall", 504)])
def test_a_rules_errors_do_not_spill_into_the_next_test(gateway, state, status):
    assert [gateway.decide(state).status_code for _ in range(12)] == [status] * 12
    assert gateway.decide(f"all is well after a {state[::-1]}").status_code == 200


def test_a_value_that_the_question_lacks_is_named(gateway):
    assert "'refnud'" in gateway.decide("typo").json()["message"]


def test_a_config_keeps_its_workspaces_and_needs_no_provider_key(site):
    site.configure({"main": {"provider": "typesafe", "base_url": site.upstream.url}}, allow_questions=False)
    gateway = site.start("--config", site.config, "--fake")
    assert gateway.decide().json()["connection"] == "fake" and not site.upstream.calls
    assert outcome(gateway.decide(key="wrong"))[0] == 401


def test_made_up_answers_stay_out_of_the_configs_own_ledger(site):
    made_up = site.configure().start("--config", site.config, "--fake")
    assert made_up.decide().json()["id"] == made_up.records()[0]["id"]
    assert "fake-ledger.sqlite" in made_up.stdout
    assert site.start("--config", site.config).records() == []


def test_a_no_break_space_matches_an_ordinary_one():
    fake = connect(Fake, rules=[{"contains": "money\u00a0back", "confidence": 0.1}])
    assert ask(fake, state="My Money back").answers["q"].confidence == 0.1


@pytest.mark.parametrize(("rule", "named"), [("{contain: x}", "contains"), ("{value: {step: }}", "step")])
def test_a_mistake_in_the_rules_stops_the_start(site, rule, named):
    (site.folder / "rules.yaml").write_text(f"- {rule}")
    refused = site.launch("serve", "--port", "0", "--fake", site.folder / "rules.yaml").wait()
    assert refused.code == 1 and "rules.yaml" in refused.stderr and named in refused.stderr


def test_with_no_rule_the_answer_depends_on_the_state_alone():
    requests = [request(state=f"state {number}") for number in range(20)]
    first, second = (
        [reply.answers["q"].choice for reply in ask_each(connect(Fake, model=model), requests)] for model in "xy"
    )
    assert first == second and set(first) == {"a", "b"}


@pytest.mark.parametrize("confidence", [0, 0.01, 0.4, 0.7, 0.99, 1])
def test_any_rule_passes_the_answer_checks_with_its_value_and_confidence(confidence):
    asked = {"yes": (YesNo("?"), True), "no": (YesNo("?"), False)}
    for count in (1, 2, 3, 10):
        asked |= {f"score{count}_{level}": (Score(criteria=["x"] * count), level) for level in range(count)}
    for count in (1, 2, 255):
        asked[f"choice{count}"] = Choice(criteria=dict.fromkeys(map(str, range(count)))), str(count - 1)
    questions = {name: question for name, (question, _) in asked.items()}
    rule = {"value": {name: value for name, (_, value) in asked.items()}, "confidence": confidence}
    for name, answer in checked_answers(questions, ask(connect(Fake, rules=[rule]), questions).answers).items():
        value, meta = interpret(answer, {str(level): level for level in range(10)})
        assert value == asked[name][1] and meta.confidence in (None, confidence), name
