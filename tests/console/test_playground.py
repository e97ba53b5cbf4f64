"""The playground answers as the call that it offers does, bills once, and loses nothing that was typed."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.reading import Reader, code_in, key_entry, text_of
from tests.support import needs
from tests.support.process import without_keys
from tests.support.site import KEY

PLAYGROUND = "/console/playground"
TRIAL = {
    "escalate": {"connection": "big"},
    "rollouts": {"next-step": {"mode": "shadow", "share": 0.000001, "connection": "new"}},
}


def fake(model, *rules):
    return {"provider": "fake", "model": model, "retries": 0, "options": {"rules": rules}}


@pytest.fixture(scope="module")
def browser(request):
    needs.slow("it clicks through several pages")  # here, so that no browser starts for a test that is skipped
    return request.getfixturevalue("browser")


@pytest.fixture(scope="module")
def gateway(shared_site):
    main = fake(
        "small",
        {"contains": "outage", "error": "unavailable"},
        {"contains": "vague", "value": {"step": "lookup"}, "confidence": 0.4},
        {"contains": "slow", "value": {"step": "refund"}, "delay": 0.4},
        {"value": {"step": "refund"}},
    )
    others = {"big": fake("large", {"value": {"step": "human"}}), "new": fake("small", {"value": {"step": "answer"}})}
    return shared_site.serve(
        {"main": main, **others},
        others={"shop": {"connections": ["main"]}, "trial": {"connections": ["main"], **TRIAL}},
        top={"admins": [key_entry("boss")]},
    )


def asked(gateway, workspace="support"):
    found = gateway.get(
        "/v1/decisions", params={"api": "console"}, headers={"authorization": f"Bearer key-of-{workspace}"}
    )
    return found.json()["items"]


def run(runner, snippet, key):
    environment = without_keys() | {"DECIDE_API_KEY": key, "NO_PROXY": "*"}
    return json.loads(subprocess.run([*runner, snippet], env=environment, capture_output=True, check=True).stdout)


def test_the_page_is_escalated_as_its_curl_is_and_names_its_version(gateway):
    needs.program("curl")
    page = Reader(gateway, "key-of-trial").submit(PLAYGROUND, schema="next-step", state="vague")
    assert "Answers next-step@1" in text_of(page) and "step human escalated to large" in text_of(page)
    assert run(["sh", "-c"], code_in(page)[0], "key-of-trial")["value"]["step"] == "human"


def test_a_candidate_answers_from_its_own_connection_and_leaves_the_cache_alone(gateway):
    reader = Reader(gateway, "key-of-trial")
    assert "the shadow's candidate" in reader.text(PLAYGROUND, schema="candidate:next-step")
    for schema, answer in [("candidate:next-step", "answer"), ("next-step@1", "refund")] * 2:
        assert f"step {answer}" in text_of(reader.submit(PLAYGROUND, schema=schema, state="Hello"))


def test_a_router_shows_its_default_while_the_provider_is_down(gateway):
    page = Reader(gateway, "key-of-shop").submit(PLAYGROUND, schema="support-desk@1", state="outage")
    assert "got no answer, and fell back to other" in text_of(page)


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"questions": '{\n  "a": {\n    "type": "yesNo",\n    "instructions" "A"}}'}, "line 4, column 20"),
        ({"questions": '{"a": {"type": "yesNo", "instructions": "A"}, "a": {}}'}, "'a' is given 2 times"),
        (
            {"questions": '{"a": {"type": "choice", "instructions": "A", "options": {"b": "", "b": ""}}}'},
            "'b' is given",
        ),
        ({"questions": '{"a": {"type": "yesNo", "instructions": "A", "critera": {}}}'}, "did you mean criteria?"),
        ({"schema": "next-step@1", "is_json": "1", "state": '{"ann@example.com": 1, "ann@example.com": 2}'}, "2 times"),
        ({"schema": "next-step@1", "is_json": "1", "state": "[" * 5000}, "nested more than"),
    ],
)
def test_a_slip_is_pointed_at_and_not_recorded(gateway, form, said):
    before = asked(gateway)
    assert said in text_of(Reader(gateway, KEY).submit(PLAYGROUND, **{"state": "Hello"} | form))
    assert asked(gateway) == before


def test_a_schema_in_the_address_is_chosen_or_named_as_unknown(gateway):
    reader = Reader(gateway, KEY)
    assert 'value="triage@1" selected' in reader.get(f"{PLAYGROUND}?schema=triage").text
    page = reader.get(f"{PLAYGROUND}?schema=traige")
    assert page.status_code == 404 and "No schema 'traige' here" in text_of(page)


def test_a_form_that_is_sent_twice_is_asked_once_and_only_its_sender_sees_it_again(gateway):
    reader, before = Reader(gateway, KEY), len(asked(gateway))
    with ThreadPoolExecutor() as pool:
        pages = [*pool.map(lambda _: reader.submit(PLAYGROUND, nonce="1", schema="next-step@1", state="slow"), "ab")]
    assert len(asked(gateway)) == before + 1 and text_of(pages[0]) == text_of(pages[1])
    again = re.search(r'data-sent="(.*?)"', pages[0].text)[1].replace("&amp;", "&")
    assert "slow" in reader.text(again) and "slow" not in Reader(gateway, "boss").text(again)


@pytest.mark.parametrize(
    "state",
    ['{"b": 12345678901234567890123, "2": 1.10, "1": 1e3, "__proto__": "\\u00e9"}', '"`${a}` \\\\n \' \\" $HOME é"'],
    ids=["numbers", "quotes"],
)
def test_each_copied_call_sends_the_same_bytes(gateway, open_console, state):
    needs.program("curl")
    page = open_console(gateway.url, KEY, permissions=["clipboard-read", "clipboard-write"])
    page.goto(PLAYGROUND)
    page.fill("[name=state]", state)
    page.check("[name=is_json]")
    ask(page)
    digest = asked(gateway)[0]["stateDigest"]
    runners = {"curl": ["sh", "-c"], "Python": [sys.executable, "-c"]}
    for language, runner in (runners | {"TypeScript": [needs.program("node"), "--input-type=module", "-e"]}).items():
        page.get_by_role("button", name=language).click()
        page.get_by_role("button", name="Copy").click()
        page.get_by_role("button", name="Copied").wait_for()
        printed = run(runner, page.evaluate("navigator.clipboard.readText()"), KEY)
        assert gateway.get(f"/v1/decisions/{printed['id']}").json()["stateDigest"] == digest, language


def ask(page, clicks=1):
    with page.expect_navigation():
        page.get_by_role("button", name="Ask").click(click_count=clicks)
    page.wait_for_url(re.compile("asked="))


def test_a_double_click_a_reload_and_back_ask_once_and_keep_the_answer(gateway, open_console):
    page, before = open_console(gateway.url, KEY), len(asked(gateway))
    page.goto(PLAYGROUND)
    page.fill("[name=state]", "slow and steady")
    ask(page, clicks=2)
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.reload()
    page.click("#answer header a")
    page.wait_for_url(re.compile("/decisions/"))
    page.go_back()
    assert page.input_value("[name=state]") == "slow and steady" and "step refund" in page.inner_text("#answer")
    assert "POST" not in methods and len(asked(gateway)) == before + 1
    ask(page)
    assert len(asked(gateway)) == before + 2


def test_back_shows_an_earlier_answer_with_its_own_state(gateway, open_console):
    page = open_console(gateway.url, KEY)
    page.goto(PLAYGROUND)
    for state in ("the first", "the second"):
        page.fill("[name=state]", state)
        ask(page)
    page.go_back()
    assert page.input_value("[name=state]") == "the first"


def test_a_draft_outlasts_another_workspace_and_an_ended_session_but_not_signing_out(gateway, open_console):
    page = open_console(gateway.url, "boss")

    def typed():
        return page.input_value("[name=schema]"), page.input_value("[name=questions]"), page.input_value("[name=state]")

    def sign_in():
        page.get_by_label("Key").fill("boss")
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto(PLAYGROUND)
    page.select_option("[name=schema]", "")
    page.fill("[name=questions]", "{half")
    page.fill("[name=state]", "Keep me")
    with page.expect_navigation():
        page.get_by_label("Workspace", exact=True).select_option("shop")
    assert typed() == ("", "{half", "Keep me") and page.is_visible("[name=questions]")

    page.context.clear_cookies(name=re.compile(r"^(?!.*-csrf$)"))
    page.get_by_role("button", name="Ask").click()
    sign_in()
    assert typed() == ("", "{half", "Keep me") and "/playground?workspace=shop" in page.url

    page.get_by_role("button", name="Sign out").click()
    sign_in()
    page.goto(PLAYGROUND)
    assert page.input_value("[name=state]") == ""
