"""Signing in through an issuer, over HTTP."""

import re
from contextlib import closing

import pytest

from gateway.console.sessions import our_page
from tests.access.company import PEOPLE, Company, account
from tests.console.reading import SIGN_IN, Reader, key_entry, text_of
from tests.support import needs
from tests.support.process import eventually

LEAD = account("lead")


@pytest.fixture(scope="module")
def company(shared_site):
    with closing(Company(shared_site)) as made:
        yield made


@pytest.fixture
def changing(company):
    needs.slow("it reloads the config twice")
    yield company
    company.reconfigure()


def is_let_in(reader):
    return reader.get("/console").url.path != SIGN_IN


@pytest.mark.parametrize(
    ("who", "lands_on", "name"),
    [
        (LEAD, "/console", "lead@example.com"),
        (LEAD | {"forged": {"name": "only signed again"}}, "/console", "lead@example.com"),
        (account("lead", email="LEAD@Example.com", email_verified="true"), "/console", "lead@example.com"),
        (account("one", "reviewers", "finance"), "/console/review", "one@example.com"),
        (account("two", "finance"), "/console/usage", "two@example.com"),
        (account("three", "platform"), "/console", "three@example.com"),
        ({"sub": "entra", "token": {"email": "lead@example.com", "xms_edov": True}}, "/console", "lead@example.com"),
        (
            {"sub": "okta", "token": {"email": "a@example.com"}, "userinfo": account("a", "finance")["token"]},
            "/console/usage",
            "a@example.com",
        ),
        (
            account("lead", "finance", email_verified=False) | {"sub": "x"},
            "/console/usage",
            r"lead@example.com \(\w{8}\)",
        ),
    ],
)
def test_each_person_lands_on_their_own_page_under_a_name_that_is_theirs(company, who, lands_on, name):
    _, page = company.sign_in(who)
    assert (page.status_code, page.url.path) == (200, lands_on)
    assert re.fullmatch(name, company.events("person.signed_in")[-1]["actor"])


@pytest.mark.parametrize(
    ("who", "cause"),
    [
        (LEAD | {"forged": {"nonce": "another"}}, "nonce"),
        (LEAD | {"forged": {"aud": "another"}}, "aud"),
        (LEAD | {"forged": {"iss": "http://127.0.0.1:1"}}, "iss"),
        (LEAD | {"forged": {"exp": 1_000_000_000}}, "expired"),
        (LEAD | {"forged": {"signer": "another"}}, "signature"),
        (LEAD | {"forged": {"alg": "none"}}, "algorithm"),
        (LEAD | {"declines": True}, "access_denied"),
        (account("lead", email_verified=False), "does not vouch for your email"),
        ({"sub": "a", "token": {"email": "lead@example.com"}, "userinfo": {"email_verified": True}}, "does not vouch"),
        (account("guest", "visitors"), "lists you in: visitors"),
        (account("guest"), "no groups in the claim groups"),
        (account("guest", hasgroups=True), "too many groups"),
        (account("guest", "callers"), "open no page"),
    ],
)
def test_a_sign_in_is_refused_with_its_cause(company, who, cause):
    reader, page = company.sign_in(who)
    assert page.status_code == 403 and cause in text_of(page)
    assert not is_let_in(reader)


def test_a_callback_works_once_with_its_own_state_and_only_in_the_browser_that_began(company):
    reader, other = Reader(company.gateway), Reader(company.gateway)
    callback = company.callback_for(reader, LEAD, next="/console/runs?limit=5")
    company.callback_for(reader, LEAD)  # in another tab
    for browser, address in ((other, callback), (reader, callback.copy_set_param("state", "another"))):
        assert "did not begin in this browser" in text_of(browser.get(address)) and not is_let_in(browser)
    assert reader.get(callback).url == f"{company.url}/console/runs?limit=5"
    assert reader.get(callback).status_code == 403 and is_let_in(reader)
    assert company.sign_in(LEAD, next="//127.0.0.1:1/console")[1].url == f"{company.url}/console"


@pytest.mark.parametrize(
    "wanted",
    ["http://127.0.0.1:1", "/consoles", "/console/../x", "/console/%2e%2e/x", "/console/\\x", "/console?\n", SIGN_IN],
)
def test_the_page_to_return_to_is_one_of_ours(wanted):
    assert our_page(wanted) == "/console"


def test_an_admin_ends_a_persons_sessions_and_a_manager_sees_only_their_own_people(company):
    leaver, seller = account("leaver", "finance"), company.sign_in(account("seller", "sellers"))[0]
    browsers = [company.sign_in(leaver)[0] for _ in range(2)]
    admin, lead = company.sign_in(account("boss", "platform"))[0], company.sign_in(LEAD)[0]
    assert "leaver@" in lead.text("/console/people") and "leaver@" not in seller.text("/console/people")
    person = re.search(r'leaver@.*?name="id" value="(\w+)"', admin.get("/console/people").text, re.DOTALL)[1]
    assert lead.submit("/console/people/end-sessions", id=person).status_code == 403 and is_let_in(browsers[0])
    admin.submit("/console/people/end-sessions", id=person).raise_for_status()
    assert not any(map(is_let_in, browsers)) and is_let_in(lead)
    (event,) = company.events("person.signed_out")
    assert (event["actor"], event["workspace"]) == ("boss@example.com", "support")
    assert event["data"] == {"person": "leaver@example.com", "sessions": 2}


def test_leaving_a_group_ends_open_sessions_at_the_next_sign_in(company):
    earlier, _ = company.sign_in(account("mover", "finance"))
    assert company.sign_in(account("mover"))[1].status_code == 403 and not is_let_in(earlier)


def test_taking_a_line_out_of_the_file_ends_its_access_and_is_an_event(changing):
    (reviewer, _), (lead, _) = changing.sign_in(account("one", "reviewers")), changing.sign_in(LEAD)
    changing.reconfigure(people=PEOPLE[1:])
    assert not is_let_in(reviewer) and is_let_in(lead)
    (event,) = eventually(lambda: changing.events("access.changed"))
    assert (event["workspace"], event["data"]) == ("support", {"added": [], "removed": ["group reviewers: review"]})


@pytest.mark.parametrize(
    ("claim", "claims"), [("hd", {"hd": "finance"}), ("realm_access.roles", {"realm_access": {"roles": ["finance"]}})]
)
def test_groups_may_be_one_text_or_a_nested_claim(changing, claim, claims):
    changing.reconfigure(groups_claim=claim)
    assert changing.sign_in(account("one", "platform", **claims))[1].url.path == "/console/usage"


def test_keys_stop_signing_in_when_that_is_turned_off_and_still_call(changing):
    admin, late = Reader(changing.gateway, "root"), Reader(changing.gateway)
    token = re.search(r'name="_csrf_token" value="(\w+)"', late.get(SIGN_IN).text)[1]
    changing.reconfigure(keys=False)
    assert not is_let_in(admin) and 'name="key"' not in admin.get(SIGN_IN).text
    assert late.http.post(SIGN_IN, data={"_csrf_token": token, "key": "root"}).status_code == 403
    assert changing.gateway.get("/v1/status").status_code == 200
    eventually(lambda: any("never by key" in str(it["data"]["added"]) for it in changing.events("access.changed")))


def test_another_issuer_ends_the_sessions_of_the_old_one(changing):
    lead, _ = changing.sign_in(LEAD)
    changing.reconfigure(issuer=f"{changing.issuer_url}/elsewhere")
    assert not is_let_in(lead)
    assert "status 404" in text_of(lead.get(f"{SIGN_IN}/oidc"))


def test_an_issuer_that_is_down_stops_only_new_sign_ins_through_it(site, request):
    needs.slow("it starts an issuer, a gateway and PostgreSQL of its own")
    site.keep_ledger_in(request.getfixturevalue("postgres").url)
    with closing(Company(site)) as company:
        lead, late = company.sign_in(LEAD)[0], Reader(company.gateway)
        callback = company.callback_for(late, LEAD)
    page = late.get(callback)
    assert page.status_code == 502 and "The issuer gave no usable answer" in text_of(page)
    assert "lead@example.com" in lead.text("/console/people") and is_let_in(Reader(company.gateway, "root"))
    assert "app" in lead.text("/console/keys")
    assert company.gateway.decide(key="key-of-support").status_code == 200


def test_mistakes_in_the_config_are_named(site):
    people = [{"group": "a", "email": "b@example.com", "scopes": ["review"]}, {"email": "*@example.com", "scopes": []}]
    sign_in = {"issuer": "http://login.example.com", "client_id": "decide"}
    site.configure(people=people, top={"sign_in": sign_in, "admins": [key_entry("root", group="platform")]})
    said = site.run("check").stderr
    for cause in ("exactly one of group and email", "whole address", "https address", "public_url: is", "takes no key"):
        assert cause in said
