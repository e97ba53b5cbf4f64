"""The console in Chromium: labelling, and what its scripts add to the pages."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest

from tests.console.reading import Reader
from tests.support import needs
from tests.support.site import KEY

MARKUP = "\"'></textarea></pre><img src=x onerror=alert(1)><script>alert(1)</script>"


@pytest.fixture(scope="module")
def gateway(shared_site):
    schemas = {
        "markup": {"questions": {"pick": {"type": "choice", "instructions": MARKUP, "options": {MARKUP: MARKUP}}}},
    }
    for name, schema in schemas.items():
        (shared_site.schemas / f"{name}.v1.yaml").write_text(json.dumps(schema))
    rules = [{"contains": "vague", "value": {"step": "human"}, "confidence": 0.4}, {"value": {"step": "refund"}}]
    return shared_site.serve(
        {"main": {"provider": "fake", "options": {"rules": rules}}},
        schemas=["next-step@1", "triage@1", "markup@1"],
        audit={"rate": 1},
        others={"undrawn": {"record_state": True}},
    )


def labels_of(gateway, decision, key=KEY):
    record = gateway.get(f"/v1/decisions/{decision}", headers={"authorization": f"Bearer {key}"}).json()
    return {name: label["value"] for name, label in record["labels"].items()}


def press(page, *keys):
    """The last of the keys leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def test_the_unsure_queue_asks_only_what_was_unsure_and_shows_the_answer(gateway, open_console):
    key = "key-of-undrawn"
    unsure, _ = (gateway.decide(state, key=key).json()["id"] for state in ("vague", "clear"))
    page = open_console(gateway.url, key)
    page.goto("/console/review?queue=unsure")
    assert page.locator(".ballot").count() == 1 and "human" in page.inner_text(".option:has(.pill)")
    press(page, "1")
    assert labels_of(gateway, unsure, key) == {"step": "human"}


def test_labels_are_changed_from_a_decisions_page_also_without_scripts(gateway, open_console):
    needs.slow("it clicks through several pages")
    decision = gateway.decide("hello", "triage").json()["id"]
    gateway.post(f"/v1/decisions/{decision}/labels", json={"value": {"topic": "bug"}})
    page = open_console(gateway.url, KEY, java_script_enabled=False)
    page.goto(f"/console/decisions/{decision}")
    page.get_by_role("link", name="Change the labels").click()
    for option in ("A charge, an invoice", "furious", "false"):
        page.get_by_label(option).check()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url(f"/console/decisions/{decision}")
    assert labels_of(gateway, decision) == {"topic": "billing", "tone.anger": 3, "tone.leaving": False}


def test_markup_stays_text_on_every_page(gateway, open_console):
    needs.slow("it opens every page in a browser")
    headers = {"decide-run-id": MARKUP, "decide-subject": MARKUP, "decide-tags": f"<b>={quote(MARKUP)}"}
    decision = gateway.decide({MARKUP: MARKUP}, "markup", headers=headers, model=MARKUP).json()["id"]
    gateway.post(f"/v1/decisions/{decision}/labels", json={"value": {"pick": MARKUP}}).raise_for_status()
    page = open_console(gateway.url, KEY)
    for path in (
        f"decisions/{decision}",
        f"decisions?subject={quote(MARKUP)}",
        "runs",
        f"run?id={quote(MARKUP)}",
        f"review?only={decision}",
        "quality",
        f"quality/question?schema=markup@1&question=pick&model={quote(MARKUP)}",
        "schemas?schema=markup",
    ):
        page.goto(f"/console/{path}")
        assert MARKUP[:30] in page.inner_text("main") and page.locator("main :is(img, script, b)").count() == 0, path
    page.goto("/console/playground")
    page.get_by_role("textbox", name="State").fill(MARKUP)
    press(page, "Control+Enter")
    assert page.input_value("[name=state]") == MARKUP and page.locator("main :is(img, script)").count() == 0
    assert not any(
        "<img src=x" in it.text for it in Reader(gateway, KEY).crawl() if "html" in it.headers["content-type"]
    )


def test_a_form_on_another_port_of_the_same_host_changes_nothing(gateway, open_console):
    needs.slow("it opens two sites in a browser")
    decision = gateway.decide("forged", "triage").json()["id"]
    page = open_console(gateway.url, KEY)
    token = page.input_value("[name=_csrf_token]")
    form = f"""<form method=post action="{gateway.url}/console/review/{decision}">
        <input name=_csrf_token value="{token}"><input name=0 value=0><button>Send</button></form>"""

    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{form}".encode())

    with HTTPServer(("127.0.0.1", 0), OtherSite) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{server.server_port}")
        with other.expect_navigation():
            other.click("button")
    assert "came from another site" in other.content() and labels_of(gateway, decision) == {}


def test_times_are_in_the_readers_zone_and_filters_in_the_address(gateway, open_console):
    decision = gateway.decide("timed", "triage", headers={"decide-subject": "clock"}).json()["id"]
    made_at = datetime.fromisoformat(gateway.get(f"/v1/decisions/{decision}").json()["time"])
    page = open_console(gateway.url, KEY, timezone_id="Asia/Kolkata", locale="en-GB")
    page.goto("/console/decisions")
    page.get_by_text("More filters").click()
    page.get_by_label("Since").fill("2020-01-01T05:30")
    page.get_by_label("Subject").fill("clock")
    press(page, "Enter")
    assert sorted(page.url.partition("?")[2].split("&")) == ["since=2020-01-01T00%3A00%3A00Z", "subject=clock"]
    assert page.input_value("[name=since]") == "2020-01-01T05:30"
    assert f"{made_at.astimezone(ZoneInfo('Asia/Kolkata')):%H:%M:%S}" in page.inner_text("tbody")
    page.click("tbody .notes")
    page.wait_for_url(f"/console/decisions/{decision}?list=*")


def test_the_playground_asks_your_own_questions_and_copies_the_call(gateway, open_console):
    page = open_console(gateway.url, KEY, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/console/playground")
    assert page.is_hidden("[name=questions]")
    page.select_option("[name=schema]", "")
    assert page.is_visible("[name=questions]")
    page.get_by_role("textbox", name="State").fill("My parcel is late")
    press(page, "Control+Enter")
    assert "Which desk should answer?" in page.inner_text("#answer")
    page.get_by_role("button", name="Python").click()
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    assert "'state': 'My parcel is late'" in page.evaluate("navigator.clipboard.readText()")
