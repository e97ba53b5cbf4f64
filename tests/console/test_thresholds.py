"""Pages say when a threshold is automatic, why a confident answer was unsure, and that a canary is stopped."""

import json

import pytest

from tests.console.reading import Reader, key_entry, text_of
from tests.support import needs

DESK = {"type": "choice", "instructions": "Which desk?", "options": ["billing", "fraud"]}


@pytest.fixture(scope="module")
def reader(shared_site):
    needs.slow("it starts a gateway of its own")
    first = {"min_confidence": 0.8, "questions": {"desk": DESK}}
    second = {"max_error": 0.05, "min_confidence": "auto", "questions": {"desk": DESK | {"always_unsure": ["fraud"]}}}
    for version, schema in enumerate((first, second), 1):
        (shared_site.schemas / f"desk.v{version}.yaml").write_text(json.dumps(schema))
    rules = [{"contains": "stolen", "value": {"desk": "fraud"}}, {"value": {"desk": "billing"}}]
    gateway = shared_site.serve(
        {"main": {"provider": "fake", "options": {"rules": rules}}},
        schemas=["desk@1", "desk@2", "triage@1"],
        audit={"rate": 0.1},
        rollouts={"triage": {"mode": "canary", "share": 0.1, "model": "other"}},
        top={"admins": [key_entry("boss")]},
    )
    return Reader(gateway, "boss")


def test_a_schema_and_its_changes_name_what_the_gateway_chooses_and_what_it_never_accepts(reader):
    page = reader.text("/console/schemas", schema="desk@2")
    assert "automatic threshold" in page and "fraud always unsure" in page
    assert "min_confidence 0.8 auto" in page and "always_unsure absent fraud" in page


@pytest.mark.parametrize(("state", "why"), [("stolen", "never accepts this option"), ("bill", "had not proven any")])
def test_a_confident_answer_says_why_it_was_unsure(reader, state, why):
    assert why in text_of(reader.submit("/console/playground", schema="desk@2", state=state))


def test_the_overview_says_that_a_canary_is_stopped(reader):
    assert "is stopped" not in reader.text("/console")
    headers = {"authorization": "Bearer boss", "decide-workspace": "support"}
    reader.http.post("/v1/rollouts/triage/stop", headers=headers).raise_for_status()
    assert "The canary of triage is stopped in support" in reader.text("/console")
