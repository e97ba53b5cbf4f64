"""The whole way in, in a real browser: the issuer, a key from its issue to its revocation, and a reviewer's labels."""

import json
import subprocess
from contextlib import closing

import pytest

from tests.access.company import Company, account
from tests.console.conftest import browser  # noqa: F401
from tests.console.test_accessibility import check  # noqa: F401
from tests.support import needs
from tests.support.process import eventually

MESSAGES = {"messages": [{"role": "user", "content": "A refund, please"}]}


@pytest.fixture(scope="module")
def company(shared_site):
    needs.slow("it starts an issuer and a browser")
    with closing(Company(shared_site, "/gateway")) as made:
        yield made


@pytest.fixture
def sign_in(company, browser):  # noqa: F811
    contexts, problems = [], []

    def sign_in(who, path=""):
        contexts.append(browser.new_context())
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
        page.goto(f"{company.url}/console{path}")
        page.get_by_role("link", name="Sign in with your organisation").click()
        page.get_by_label("Account").fill(json.dumps(who))
        page.get_by_role("button", name="Continue").click()
        page.wait_for_url(f"{company.url}/**")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert not problems


def test_labels_name_their_person_and_an_admin_withdraws_them_and_ends_the_session(company, sign_in):
    def authors():
        return {label["author"] for label in company.gateway.get(f"/v1/decisions/{decision}").json()["labels"].values()}

    company.gateway.post("/v1/route/support-desk", json=MESSAGES, headers={"decide-workspace": "support"})
    decision = company.gateway.records()[0]["id"]
    reviewer = sign_in(account("reviewer", "reviewers"))
    assert reviewer.url == f"{company.url}/console/review"
    reviewer.keyboard.press("1")
    assert eventually(authors) == {"reviewer@example.com"}

    admin = sign_in(account("boss", "platform"), "/people")
    row = admin.get_by_role("row").filter(has_text="reviewer@example.com")
    row.get_by_text("Withdraw labels…").click()
    row.get_by_role("button", name="Withdraw them all").click()
    admin.get_by_text("Withdrew 1 label.").wait_for()
    with admin.expect_navigation():
        row.get_by_role("button", name="End sessions").click()
    reviewer.reload()
    assert not authors() and "Your session has ended" in reviewer.get_by_role("alert").inner_text()


def test_a_lead_issues_a_key_whose_first_call_runs_as_it_is_and_revokes_it(company, sign_in):
    def first_call():
        return json.loads(subprocess.run(["sh", "-c", call], capture_output=True, check=True).stdout)

    needs.program("curl")
    page = sign_in(account("lead"), "/keys")
    page.get_by_label("Name", exact=True).fill("shop")
    page.get_by_label("Budget in $").fill(".5")
    page.goto(page.url)  # as after an ended session, what was typed is still there
    page.get_by_role("button", name="Issue").dblclick()
    page.get_by_text("Copy it now").wait_for()
    key, call = page.locator("pre").all_inner_texts()
    assert first_call()["schema"] == "next-step@1"

    page.reload()
    assert page.get_by_label("Name", exact=True).input_value() == ""
    row = page.get_by_role("row").filter(has_text="shop")
    assert (
        key not in page.content()
        and "by lead@example.com" in row.inner_text()
        and "of $0.50 a month" in row.inner_text()
    )
    row.get_by_text("Revoke…").click()
    row.get_by_role("button").click()
    page.get_by_text("is revoked").wait_for()
    assert first_call()["reason"] == "bad_key"
    assert [event["actor"] for event in company.events("key.*")] == ["lead@example.com"] * 2


def test_someone_whom_nothing_matches_is_told_so_and_sees_nothing(company, sign_in):
    page = sign_in(account("guest", "visitors"))
    assert "gives no access" in page.get_by_role("alert").inner_text()
    page.goto(f"{company.url}/console/decisions")
    assert page.get_by_role("heading").inner_text() == "Sign in"


def test_the_pages_are_accessible_and_fit_a_phone(company, sign_in, check):  # noqa: F811
    company.gateway.post("/v1/keys?workspace=support", json={"name": "a" * 57, "expires": "2999-01-01"})
    page = sign_in(account("boss", "platform"))
    for width in (1360, 360):
        page.set_viewport_size({"width": width, "height": 800})
        for path in ("keys", "people", "sign-in"):
            page.goto(f"{company.url}/console/{path}")
            page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
            check(page)
