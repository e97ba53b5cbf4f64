"""What a newcomer tries first: the demo, and the guide's example."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.support import needs


def test_in_the_demo_the_models_take_over_and_the_visitors_answer_reaches_its_caller():
    needs.slow("the models need a few hundred labels")
    command = [sys.executable, "-m", "examples.demo.run", "--port", "0", "--per-second", "100"]
    with subprocess.Popen(command, cwd=needs.ROOT, stdout=subprocess.PIPE, text=True) as demo:

        def printed(pattern):
            return next(filter(None, (re.search(pattern, line) for line in demo.stdout)))

        def shares():
            tickets, *percents = map(int, printed(r"(\d+) +(\d+)% +(\d+)% +(\d+)%").groups())
            assert tickets < 2000
            return percents

        try:
            url = printed(r"(http://\S+)/console")[1]
            assert shares() == [0, 0, 100]
            small, large, reviewers = next(it for it in iter(shares, None) if it[0] > 30 and it[1] and it[2] < 30)
            assert small + large + reviewers == 100
            with httpx.Client(base_url=url, headers={"authorization": "Bearer demo"}, timeout=30) as visitor:
                assert visitor.get("/v1/events?type=threshold.moved").json()["items"]
                task = visitor.post("/v1/reviews/claim", json={"schema": "chat-desk"}).json()
                visitor.post(f"/v1/reviews/{task['id']}/answer", json={"value": {"branch": "account"}})
            assert printed("was told: (.*)")[1] == "account"
        finally:
            demo.terminate()
    assert demo.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)


@pytest.mark.parametrize("is_fake", [False, True], ids=["as written", "serve --fake"])
def test_the_guides_config_brings_an_answer_back(site, is_fake):
    needs.slow("the docs' own test checks the config")
    site.config.write_text(
        re.search(r"```yaml\n(.*?)```", (needs.ROOT / "docs" / "reviews.md").read_text(), re.DOTALL)[1]
    )
    (rules := site.folder / "rules.yaml").write_text("- confidence: 0.3")
    fake = ["--fake", rules] if is_fake else []
    site.environment |= {"APP_KEY": "the-key-of-the-app", "REVIEW_KEY": "the-key-of-the-reviewers"}
    gateway = site.start("--config", site.config, *fake, key="the-key-of-the-app")
    decision, value = gateway.decide("Hello?").json(), {"step": "human", "urgent": False}
    assert decision["unsure"] == ["step", "urgent"]
    reviewer = {"authorization": "Bearer the-key-of-the-reviewers"}
    gateway.post(f"/v1/reviews/{decision['handoff']['id']}/answer", json={"value": value}, headers=reviewer)
    end = gateway.get(f"/v1/handoffs/{decision['handoff']['id']}?wait=30").json()
    assert (end["value"], end["by"]) == (value, "reviewers")
