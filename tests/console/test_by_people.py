"""A decision's page tells what became of its hand-off, and of each label."""

import re

import pytest

from tests.console.reading import Reader, key_entry, links_in, text_of


@pytest.fixture(scope="module")
def gateway(shared_site):
    main = {"provider": "fake", "options": {"rules": [{"value": {"step": "lookup"}, "confidence": 0.4}]}}
    keys = [key_entry(name, scopes=["decide", "records", "manage"]) for name in ("ann", "bo")]
    return shared_site.configure({"main": main}, keys=keys, handoff={"within": 900}).start(key="ann")


def post(gateway, key, path, body=None):
    gateway.post(path, json=body, headers={"authorization": f"Bearer {key}"}).raise_for_status()


def test_a_hand_off_is_followed_to_its_end_from_each_decision_that_shares_it(gateway):
    first, second, other = (gateway.decide(state).json()["id"] for state in ("Hm", "Hm", "Well"))
    reader = Reader(gateway, "ann")
    assert "It waits for a person until" in reader.text(f"/console/decisions/{first}")
    post(gateway, "bo", f"/v1/decisions/{first}/labels", {"value": {"step": "refund", "urgent": True}})
    post(gateway, "ann", f"/v1/handoffs/{other}/cancel")
    page = reader.get(f"/console/decisions/{second}")
    assert "bo answered it" in text_of(page) and "caller gets: step refund" in text_of(page)
    assert f"/console/decisions/{first}" in links_in(page)
    assert "The caller cancelled it" in reader.text(f"/console/decisions/{other}")
    assert reader.text("/console/decisions").count("hand-off answered") == 2


def test_each_label_is_shown_with_its_author_and_whether_it_still_counts(gateway):
    decision = gateway.decide("Labelled thrice").json()["id"]
    for key, step in [("ann", None), ("ann", "human"), ("bo", "answer")]:
        post(gateway, key, f"/v1/decisions/{decision}/labels", {"value": {"step": step}})
    post(gateway, "ann", "/v1/labels/withdraw", {"author": "bo"})
    reader = Reader(gateway, "ann")
    page = reader.get(f"/console/decisions/{decision}")
    history = "step answer bo .* withdrawn by ann step human ann .* current step cannot tell ann .* replaced"
    assert re.search(history, text_of(page))
    assert "1 record" in reader.text(next(link for link in links_in(page) if "labelled_by=ann" in link))
