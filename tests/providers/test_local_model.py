"""A few real answers. The model is downloaded at the first run; `benchmarks.accuracy` measures it."""

import json
import re
import subprocess

import pytest

from providers.local import Local
from providers.testing import ProviderContract
from tests.support.needs import program, slow
from tests.support.process import eventually
from tests.support.servers import free_port
from tests.support.site import outcome

URGENT = {"q": {"type": "yesNo", "instructions": "The customer says the problem is urgent"}}


@pytest.fixture(scope="module")
def gateway(shared_site):
    return shared_site.start("--schemas", shared_site.schemas, key=None)


class TestContract(ProviderContract):
    adapter = Local

    def test_answers_each_kind_of_question(self, provider):
        slow("it loads the model a second time")
        super().test_answers_each_kind_of_question(provider)


def test_with_no_config_and_no_key_the_printed_command_gets_a_real_answer(gateway):
    program("curl")
    command = eventually(lambda: re.search(r"curl .*", gateway.stdout))[0]
    answer = json.loads(subprocess.run(command, shell=True, capture_output=True, check=True).stdout)
    assert (answer["value"]["step"], answer["connection"], answer["costUsd"]) == ("refund", "local", 0)
    assert answer["unsure"] == [] and "deberta" in answer["model"] and "warnings" not in answer


def test_each_kind_of_question(gateway):
    assert gateway.decide("Production is down. We need someone right now.", questions=URGENT).json()["value"]["q"]
    assert not gateway.decide({"user": "No rush, whenever you can."}, questions=URGENT).json()["value"]["q"]
    ticket = gateway.decide("I am FURIOUS. The app crashes with an error. Cancel my account today!", "triage").json()
    assert ticket["value"] == {"topic": "bug", "tone": {"anger": 3, "leaving": True}}


def test_text_that_is_cut_is_reported_from_the_cache_too(gateway):
    for cache in ("miss", "hit"):
        answer = gateway.decide("It is urgent. " * 1000, questions=URGENT).json()
        assert (answer["cache"], answer["warnings"][0]["code"]) == (cache, "truncated")


def test_too_much_work_is_refused(gateway):
    options = {f"option {number}": "a long description " * 10 for number in range(255)}
    refused = gateway.decide(questions={"q": {"type": "choice", "instructions": "Which?", "options": options}})
    assert outcome(refused) == (413, "invalid_request", "too_large") and "max_tokens" in refused.json()["message"]


def test_a_failed_download_says_what_to_do(site):
    site.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_OFFLINE": "1"}
    site.environment["HF_HUB_CACHE"] = str(site.folder / "empty")
    refused = site.launch("serve", "--port", "0").wait()
    assert refused.code == 1 and "could not be downloaded" in refused.stderr and "options.folder" in refused.stderr
