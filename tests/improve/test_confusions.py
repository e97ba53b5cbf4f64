"""Confusions from live audits, over the API and in the console."""

import pytest

from tests.console.conftest import browser, open_console  # noqa: F401
from tests.support import needs
from tests.support.site import KEY

OTHER = {"authorization": "Bearer key-of-other"}
SCRIPT = "<script>alert(1)</script>"


def labelled(gateway, state, **label):
    decided = gateway.decide(state, "next-step").json()["id"]
    gateway.post(f"/v1/decisions/{decided}/labels", json={"value": label}).raise_for_status()
    return decided


def counts(gateway):
    items = gateway.get("/v1/quality/confusions?schema=next-step").json()["items"]
    return [tuple(it[name] for name in ("question", "label", "answer", "count", "confident")) for it in items]


@pytest.fixture
def audited(site):
    return site.serve(audit={"rate": 1}, others={"other": {"audit": {"rate": 1}}})


def test_confusions_are_ranked_and_stay_in_their_workspace(audited):
    labelled(audited, "lookup", step="answer", urgent=False)
    unsure = labelled(audited, "unclear refund", step="human")
    sure = [labelled(audited, f"refund {number}", step="human", urgent=number < 2) for number in range(3)]
    labelled(audited, "refund", step="refund")
    labelled(audited, "refund", step=None)
    assert counts(audited) == [
        ("step", "human", "refund", 4, 3),
        ("urgent", True, False, 2, 2),
        ("step", "answer", "lookup", 1, 1),
    ]
    everything = audited.get("/v1/quality/confusions").json()
    assert everything["items"][0]["examples"] == [*reversed(sure), unsure]
    assert audited.get("/v1/quality/confusions?schema=next-step@1").json() == everything
    assert [it["wrong"] for it in audited.get("/v1/quality").json()["items"]] == [3 + 1, 2]
    assert audited.get("/v1/quality/confusions?schema=triage").json() == {"items": []}
    assert audited.get("/v1/quality/confusions", headers=OTHER).json() == {"items": []}
    assert audited.get("/v1/quality/confusions?shema=triage").status_code == 400


def test_a_person_reads_a_confusion_and_corrects_a_label(request):
    needs.slow("it opens three browser sessions")
    audited, open_console = map(request.getfixturevalue, ("audited", "open_console"))  # noqa: F811
    ids = [labelled(audited, f"refund {number} {SCRIPT}", step="human") for number in range(12)]
    labelled(audited, "refund", step="refund")
    page = open_console(audited.url, KEY)
    page.goto("/console/quality")
    page.get_by_role("link", name="step", exact=True).click()
    assert "12 of 13" in page.get_by_role("group", name="Error by option").inner_text()
    page.get_by_role("link", name="human taken for refund").click()
    page.get_by_role("link", name="Older").click()
    page.get_by_text(f"refund 0 {SCRIPT}").wait_for()
    stale = open_console(audited.url, KEY)
    stale.goto(page.url)
    for person in (page, stale):
        person.get_by_label("The right label").last.select_option(label="lookup")
        person.get_by_role("button", name="Correct it").last.click()
        person.get_by_text("The label is now lookup").wait_for()
    assert counts(audited) == [("step", "human", "refund", 11, 11), ("step", "lookup", "refund", 1, 1)]
    history = audited.get(f"/v1/decisions/{ids[0]}").json()["labelHistory"]
    assert [(it["value"], it["blind"]) for it in history] == [("human", True), ("lookup", False)]
    assert open_console(audited.url, "key-of-other").goto(page.url).status in (403, 404)
