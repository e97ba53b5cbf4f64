"""One workspace's callers and reviewers, over HTTP."""

from tests.support.process import eventually

# The fake answers refund, unless a word of the state says otherwise.
RULES = [
    {"contains": "fail", "model": "bad", "error": "unavailable"},
    {"contains": "stolen", "value": {"step": "human"}, "confidence": 0.99},
    {"model": "big", "value": {"step": "refund"}, "confidence": 0.97},
    {"contains": "lost", "value": {"step": "lookup"}, "confidence": 0.98},
    {"contains": "doubt", "value": {"step": "refund"}, "confidence": 0.6},
    {"value": {"step": "refund"}, "confidence": 0.95},
]
FAKE = {"provider": "fake", "model": "small", "retries": 0, "options": {"rules": RULES}}
STEP = """\
questions:
  step: {type: choice, instructions: Which?, options: [refund, lookup, human], always_unsure: [human]}
"""


class Team:
    def __init__(self, site, gateway, name="support"):
        self.site, self.gateway, self.name = site, gateway, name
        self.headers = {"authorization": f"Bearer key-of-{name}"}

    def decide(self, state, schema="next-step", **label):
        decision = self.gateway.decide(state, schema, headers=self.headers).json()
        if label:
            self.post(f"/v1/decisions/{decision['id']}/labels", json={"value": label}).raise_for_status()
        return decision

    def post(self, path, **arguments):
        return self.gateway.post(path, headers=self.headers, **arguments)

    def items(self, path, **parameters):
        return self.gateway.get(path, params=parameters, headers=self.headers).json()["items"]

    def quality(self, question="step"):
        items = self.items("/v1/quality")
        assert {item["workspace"] for item in items} <= {self.name}
        return [item for item in items if item["question"] == question]

    def wait_for(self, **fields):
        """The quality item that comes to have these."""
        return eventually(lambda: [item for item in self.quality() if fields.items() <= item.items()], 120)[0]

    def run(self, *arguments):
        return self.site.run(*arguments, "--workspace", self.name)


def manager(name="support"):
    return [{"name": "lead", "key_file": f"{name}.key", "scopes": ["decide", "records", "manage"]}]
