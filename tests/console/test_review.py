"""The Review page in Chromium: colleagues on one queue, by keyboard and on a phone."""

import re
import sqlite3
import time
from contextlib import closing

import pytest

from tests.reviews import desk
from tests.reviews.test_page import hand_off, labels_of, serve
from tests.support import needs
from tests.support.process import eventually

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def open_review(open_console):
    def open_review(gateway, name="first", **settings):
        page = open_console(gateway.url, **settings)
        page.clock.install()
        page.goto("/console/review")
        sign_in(page, name)
        return page

    return open_review


def sign_in(page, name):
    page.get_by_label("Key").fill(f"key-{name}")
    press(page, "Enter")


def press(page, *keys):
    """The last of the keys leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def shown(page):
    return page.inner_text(".state")


def test_two_browsers_work_one_queue(site, open_review):
    needs.slow("it waits for answers to be sent")
    gateway = serve(site)
    tasks = [hand_off(gateway, f"ticket {number}") for number in range(6)]
    ann, bo = open_review(gateway), open_review(gateway)  # they share a key
    ann.reload()
    assert (shown(ann), shown(bo)) == ("ticket 0", "ticket 1")

    press(ann, "1")
    press(bo, "/", *"nothing", "Enter", "ControlOrMeta+a", *"INTENT 4", "ArrowDown", "Enter")
    assert (shown(ann), shown(bo)) == ("ticket 2", "ticket 3")
    press(ann, "2")
    press(ann, "u")
    assert shown(ann) == "ticket 2"
    press(ann, "0")
    press(bo, "s")
    ann.go_back()
    assert (shown(ann), shown(bo)) == ("ticket 4", "ticket 5")
    press(ann, "1")
    assert shown(ann) == "ticket 3"
    press(ann, "1")
    assert "Colleagues hold" in ann.inner_text("main")
    press(bo, "1")

    ends = [desk.handoff(gateway, task, wait=30) for task in tasks]
    answers = [end["value"] and end["value"]["intent"] for end in ends]
    assert answers == ["intent_60", "intent_14", None, "intent_60", "intent_60", "intent_60"]
    assert [len(gateway.get(f"/v1/decisions/{task}").json()["labelHistory"]) for task in tasks] == [1] * 6

    bo.close()
    hand_off(gateway, "ticket 6")
    ann.get_by_text("ticket 6").wait_for()  # with no key pressed


def test_a_double_click_on_a_phone_answers_one_task(site, open_review):
    needs.slow("it waits for an answer to be sent")
    gateway = serve(site)
    first, second = (hand_off(gateway, [{"role": "user", "content": f"ticket {n}"}]) for n in range(2))
    page = open_review(gateway, **PHONE)
    assert page.inner_text(".turn p") == "ticket 0" and page.evaluate("document.documentElement.scrollWidth") <= 360
    option = page.locator(".option").first
    option.tap(trial=True)
    box = option.bounding_box()
    with page.expect_navigation():
        page.mouse.dblclick(box["x"] + 100, box["y"] + 10, delay=60)
    assert desk.handoff(gateway, first, wait=30)["value"] == {"intent": "intent_60"}
    assert page.inner_text(".turn p") == "ticket 1" and labels_of(gateway, second) == {}
    with page.expect_navigation():
        page.get_by_text("Cannot tell").first.tap()
    assert "intent: cannot tell" in page.inner_text(".status")


def test_the_page_renews_its_claim_and_says_what_has_ended(site, open_review):
    needs.slow("it goes through several pages")
    gateway = serve(site)
    cancelled, held = hand_off(gateway, "ticket 0"), hand_off(gateway, "ticket 1")
    page = open_review(gateway)
    with page.expect_response(re.compile("/keep$")) as renewal:
        page.clock.fast_forward(10_000)
    assert renewal.value.ok

    gateway.post(f"/v1/handoffs/{cancelled}/cancel").raise_for_status()
    page.clock.fast_forward(10_000)
    with page.expect_navigation():
        page.get_by_role("link", name="Take the next one").click()
    assert shown(page) == "ticket 1"

    (session,) = (cookie["name"] for cookie in page.context.cookies() if "session" in cookie["name"])
    page.context.clear_cookies(name=session)
    page.clock.fast_forward(10_000)
    page.get_by_text("Your session has ended").wait_for()
    press(page, "1")
    sign_in(page, "first")
    assert shown(page) == "ticket 1"

    page.clock.fast_forward("16:00")
    page.get_by_text("You seem to be away").wait_for()

    def seconds_held():
        with closing(sqlite3.connect(site.folder / "data" / "ledger.sqlite")) as ledger:
            (ends,) = ledger.execute("SELECT lease_ends_us FROM review_claims WHERE id = ?", [held]).fetchone()
        return ends / 1e6 - time.time()

    assert seconds_held() > 30
    page.goto("/console/sign-in")
    eventually(lambda: seconds_held() <= 30)
    page.go_back()
    assert shown(page) == "ticket 1" and seconds_held() > 30


def test_a_long_state_is_scrolled_and_several_questions_are_answered_in_any_order(site, open_review):
    needs.slow("its page is very large")
    gateway = serve(site, audit={"rate": 1})
    desk.ask(gateway, "clear and long\n" * 20_000, "next-step")
    page = open_review(gateway)
    page.keyboard.press("Space")
    assert page.locator(".state").evaluate("state => state.scrollTop") > 0
    assert page.evaluate("document.body.scrollHeight") < 1000 and "only its beginning" in page.inner_text("main")
    press(page, "3", "u", "j", "2", "1")  # the first choice is taken back
    assert page.locator(".status .pill").all_inner_texts() == ["step: refund", "urgent: false"]


def test_a_conversation_opens_at_its_end_and_a_double_click_makes_one_choice(site, open_review):
    needs.slow("it goes through several pages")
    gateway = serve(site, audit={"rate": 1})  # so that both questions are asked
    hand_off(gateway, [{"role": "user", "content": f"message {number}"} for number in range(40)], "next-step")
    page = open_review(gateway)
    turn, box = page.get_by_text("message 39").bounding_box(), page.locator(".state").bounding_box()
    assert box["y"] < turn["y"] < box["y"] + box["height"]
    first, second = (page.locator(".ballot").nth(number).locator(".option").first for number in range(2))
    first.click()
    second.hover()
    page.mouse.down(click_count=2)  # where the second click lands if the first has scrolled the page
    page.mouse.up(click_count=2)
    assert page.locator(".ballot :checked").count() == 1
