"""Lists keep their filters and point at mistakes in them, and each page leads to the next."""

import json
import re

import pytest

from tests.console.reading import Reader, code_in, key_entry, links_in, text_of
from tests.support import needs
from tests.support.site import KEY, connection
from tests.support.upstream import Says

PHONE = {"viewport": {"width": 360, "height": 740}}
YES_NO = {"type": "yesNo", "instructions": "It is urgent"}
LONG_NAME = "needs_a_specialist"


@pytest.fixture(scope="module")
def browser(request):
    needs.slow("it clicks through several pages")  # here, so that no browser starts for a test that is skipped
    return request.getfixturevalue("browser")


@pytest.fixture(scope="module")
def gateway(shared_site):
    versions = {
        "desk.v1": {"branches": {"billing": "Money", "other": "The rest"}, "default": "other"},
        "desk.v2": {"questions": {LONG_NAME: YES_NO}},
        "desk.v3": {"questions": {LONG_NAME: YES_NO | {"criteria": {"true": "A deadline is named"}}}},
    }
    for name, schema in versions.items():
        (shared_site.schemas / f"{name}.yaml").write_text(json.dumps(schema))
    rules = [{"contains": "parcel", "value": {"step": "lookup"}}, {"value": {"step": "refund"}}]
    main = {"provider": "fake", "price": {"input_per_million": 1.2345}, "options": {"rules": rules}}
    gateway = shared_site.serve({"main": main}, others={"shop": {}}, top={"admins": [key_entry("boss")]})
    for state, subject, run in [
        ("parcel", "ann", "ticket-4"),
        ("money", "ann", "ticket-41"),
        ("money", "bo", "chat_9"),
    ]:
        gateway.decide(state, headers={"decide-subject": subject, "decide-run-id": run})
    gateway.decide("money", key="key-of-shop", headers={"decide-subject": "ann"})
    return gateway


@pytest.fixture(scope="module")
def reader(gateway):
    return Reader(gateway, KEY)


def test_a_search_is_counted_and_forgives_pasted_spaces(reader):
    assert "3 records" in reader.text("/console/decisions")
    assert "2 records" in reader.text("/console/decisions", subject=" ann\t", schema="next-step ")


def test_a_decision_leads_to_others_like_it(gateway, reader):
    page = reader.get(f"/console/decisions/{gateway.records(subject='bo')[0]['id']}")
    for named, found in {"?schema=next-step@1": 3, "answer=step%3Drefund": 2, "subject=bo": 1}.items():
        assert f"{found} record" in reader.text(next(link for link in links_in(page) if link.endswith(named)))


@pytest.mark.parametrize(
    ("text", "found"), [(" ticket-4 ", ["ticket-4", "ticket-41"]), ("CHAT", ["chat_9"]), ("t_4", []), ("\0", [])]
)
def test_runs_are_found_by_a_part_of_their_id(reader, text, found):
    assert re.findall(r"run\?[^>]*>([^<]*)", reader.get("/console/runs", params={"search": text}).text) == found


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("decisions?subjet=ann", 400, "did you mean subject?"),
        ("decisions?since=2026-02-02&until=2026-01-01", 400, "since must be before until"),
        ("decisions?schema=nextstep", 200, "There is no schema “nextstep” here"),
        ("usage?first=2026-02-02&last=2026-01-01", 400, "is after the last"),
        ("usage.csv?first=2026-02-02&last=2026-01-01", 400, "is after the last"),
        ("usage?since=2026-02-02", 400, "no filter 'since'"),
    ],
)
def test_a_mistake_is_named(reader, path, status, said):
    page = reader.get(f"/console/{path}")
    assert page.status_code == status and said in text_of(page)


def test_the_changes_of_a_schema_are_those_that_were_made(gateway):
    admin = Reader(gateway, "boss")
    second = admin.text("/console/schemas", schema="desk@2")
    assert "kind router questions" in second and "no longer a router" in second
    assert "answer true absent A deadline is named" in admin.text("/console/schemas", schema="desk@3")


def test_what_the_empty_pages_offer_works_as_it_is(site):
    needs.slow("it starts two gateways")
    reader = Reader(site.serve(schemas=[]), KEY)
    ((schema,), (header,)) = (code_in(reader.get(f"/console/{page}")) for page in ("schemas", "runs"))
    (site.schemas / "urgency.v1.yaml").write_text(schema)
    gateway = site.serve(schemas=["urgency@1"])
    gateway.decide("Help", "urgency", headers=dict([header.split(": ")])).raise_for_status()
    assert "ticket-4410" in Reader(gateway, KEY).text("/console/runs")


def test_filters_outlast_a_decision_and_another_workspace(gateway, open_console):
    page = open_console(gateway.url, "boss")

    def switch_to(workspace):
        with page.expect_navigation():
            page.get_by_label("Workspace", exact=True).select_option(workspace)

    page.goto("/console/decisions?since=2020-01-01&answer=step=refund")
    page.get_by_role("link", name="ann").first.click()
    page.get_by_role("heading", name="2 records").wait_for()
    page.locator("tbody time").first.click()
    page.get_by_role("link", name="← Decisions").click()
    page.get_by_role("heading", name="2 records").wait_for()
    page.locator("tbody time").first.click()
    page.wait_for_url(re.compile("/dec_"))
    switch_to("support")
    assert page.get_by_role("heading", name="1 record").is_visible() and page.locator("a.pill.accent").count() == 3

    page.goto("/console/usage?by=model&by=month&first=2020-01-01")
    switch_to("shop")
    assert page.input_value("[name=first]") == "2020-01-01" and "By model, month" in page.inner_text("main")


def test_an_ended_session_downloads_nothing_and_comes_back_to_the_report(gateway, open_console):
    page = open_console(gateway.url, KEY)
    page.goto("/console/usage?by=model")
    page.context.clear_cookies()
    page.get_by_role("link", name="Download CSV").click()
    page.get_by_label("Key").fill(KEY)
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text().startswith("model,decisions")


def test_a_page_that_is_not_for_this_key_lets_its_holder_sign_out(gateway, open_console):
    page = open_console(gateway.url, KEY)
    assert page.goto("/console/usage?workspace=shop").status == 403
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/console/sign-in")


def test_a_phone_cuts_no_cost_and_breaks_no_name(gateway, open_console):
    page = open_console(gateway.url, "boss", **PHONE)
    for path in ("run?in=support&id=ticket-4", "runs", "usage", "schemas?schema=desk@3"):
        page.goto(f"/console/{path}")
        assert page.locator(".scroll").evaluate("table => table.scrollWidth <= table.clientWidth"), path
    lines = "cell => { const text = new Range(); text.selectNodeContents(cell); return text.getClientRects().length }"
    assert page.get_by_role("rowheader", name=LONG_NAME).evaluate(lines) == 1


def test_a_failover_is_shown_and_found_also_once_the_first_connection_is_benched(site, upstream, fallback):
    needs.slow("it starts a gateway of its own")
    upstream.otherwise = Says(503)
    gateway = site.serve({"main": connection(upstream, retries=0), "spare": connection(fallback)})
    for number in range(8):
        gateway.decide(f"state {number}", headers={"decide-run-id": "r"})
    reader, failed = Reader(gateway, KEY), sum(len(record["attempts"]) == 2 for record in gateway.records())
    assert 0 < failed < 8
    assert reader.text("/console/run", id="r").count("failed over: main → spare") == 8
    assert "8 records" in reader.text("/console/decisions", failed_over="true")
    overview = reader.get("/console")
    assert "Calls to main are failing" in text_of(overview)
    assert f"{failed} records" in reader.text(next(link for link in links_in(overview) if "connection=main" in link))
