"""Who gets into the console, for how long, and from where."""

import hashlib
import json
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.console.reading import SIGN_IN, Reader, key_entry, text_of
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import KEY


@pytest.fixture(scope="module")
def gateway(shared_site):
    others = {"shop": {"keys": [key_entry("decider"), key_entry("reader", scopes=["records"])]}}
    return shared_site.serve(others=others, top={"admins": [key_entry("boss")], "cors_origins": ["*"]})


def test_a_stranger_is_sent_to_sign_in_and_then_to_the_page_they_wanted(gateway):
    reader = Reader(gateway)
    assert reader.get("/").url.path == SIGN_IN
    form = reader.get("/console/decisions?unsure=true").url
    assert reader.sign_in(f" {KEY}\n", str(form)).url.raw_path == b"/console/decisions?unsure=true"


def test_a_form_sent_after_the_session_ended_leads_back_to_a_page(gateway):
    reader = Reader(gateway)
    form = reader.submit("/console/review/dec_1?queue=unsure", form_page=SIGN_IN).url
    assert reader.sign_in(KEY, str(form)).status_code == 200


@pytest.mark.parametrize("elsewhere", ["//127.0.0.1:1/console/", "/v1/status", "/console/%0d%0aa:b"])
def test_signing_in_leads_only_into_the_console(gateway, elsewhere):
    assert Reader(gateway).sign_in(KEY, f"{SIGN_IN}?next={elsewhere}").url == f"{gateway.url}/console"


def test_the_cookie_hides_the_key_and_opens_only_the_console(gateway):
    (cookie,) = Reader(gateway).sign_in(KEY).history[0].headers.get_list("set-cookie")
    assert all(attribute in cookie for attribute in ("HttpOnly", "SameSite=lax", "Path=/console"))
    assert KEY not in cookie and hashlib.sha256(KEY.encode()).hexdigest() not in cookie
    stranger, sealed = Reader(gateway), cookie.partition(";")[0]
    assert stranger.get("/console/runs", headers={"cookie": sealed}).url.path == "/console/runs"
    assert stranger.get("/v1/decisions", headers={"cookie": sealed}).status_code == 401
    assert stranger.get("/console/runs", headers={"cookie": sealed[:-30]}).url.path == SIGN_IN


def test_a_session_works_on_another_replica_until_it_is_signed_out(gateway, shared_site):
    here, there = Reader(gateway, KEY), Reader(shared_site.start())
    there.http.cookies = here.http.cookies
    assert there.is_signed_in
    here.submit("/console/sign-out")
    assert not here.is_signed_in and not there.is_signed_in


def test_a_signed_out_cookie_stays_out_while_the_ledger_cannot_commit(site):
    needs.slow("it waits for a commit to be late")
    gateway = site.serve()
    early, late, copies = Reader(gateway, KEY), Reader(gateway, KEY), [Reader(gateway), Reader(gateway)]
    copies[0].http.cookies, copies[1].http.cookies = early.http.cookies, late.http.cookies
    early.submit("/console/sign-out")
    with closing(sqlite3.connect(site.folder / "data" / "ledger.sqlite", timeout=30)) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        decision = gateway.decide().json()["id"]
        eventually(lambda: gateway.metric("decide_ledger_up") == 0, 60)
        assert copies[1].get(f"/console/decisions/{decision}").url.path != SIGN_IN
        late.submit("/console/sign-out", form_page=SIGN_IN)
        assert [copy.get(f"/console/decisions/{decision}").url.path for copy in copies] == [SIGN_IN] * 2
        ledger.rollback()
        eventually(lambda: not ledger.execute("SELECT id FROM console_sessions").fetchall())


def test_a_key_needs_the_scope_records_to_sign_in_and_decide_to_ask(gateway):
    refused = Reader(gateway).sign_in("decider")
    assert refused.status_code == 403 and "opens no page" in text_of(refused)
    asked = Reader(gateway, "reader").submit("/console/playground", schema="next-step@1", state="Hello")
    assert asked.status_code == 403 and "lacks the decide scope" in text_of(asked)


@pytest.mark.parametrize(
    "headers", [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}]
)
def test_a_form_from_another_origin_changes_nothing_even_with_its_token(gateway, headers):
    reader, decision = Reader(gateway, KEY), gateway.decide().json()["id"]
    assert reader.submit(f"/console/review/{decision}", headers=headers, **{"0": "0"}).status_code == 403
    assert gateway.get(f"/v1/decisions/{decision}").json()["labels"] == {}


def test_a_form_without_its_token_changes_nothing(gateway):
    reader, decision = Reader(gateway, KEY), gateway.decide().json()["id"]
    refused = reader.http.post(f"/console/review/{decision}", data={"0": "0"})
    assert refused.status_code == 403 and "load the page again" in text_of(refused)
    assert gateway.get(f"/v1/decisions/{decision}").json()["labels"] == {}


def test_other_sites_may_not_read_pages_and_no_inline_script_may_run(gateway):
    headers = Reader(gateway, KEY).get("/console", headers={"origin": "http://127.0.0.1:1"}).headers
    assert "access-control-allow-origin" not in headers and headers["cache-control"] == "no-store"
    policy = headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy


def test_an_admins_visits_are_logged_without_what_they_searched_for(gateway):
    Reader(gateway, "boss").get("/console/decisions?subject=customer-81")
    assert "GET /console/decisions" in [line["action"] for line in gateway.log("admin action")]
    assert "customer-81" not in gateway.stderr


@pytest.mark.parametrize("change", [{"sha256": "0" * 64}, {"expires": "2020-01-01"}, {"scopes": ["decide"]}], ids=str)
def test_a_session_ends_with_its_key(gateway, shared_site, change):
    def configure(text):
        reloads = len(gateway.log("config reloaded"))
        shared_site.config.write_text(text)
        gateway.signal(signal.SIGHUP)
        eventually(lambda: len(gateway.log("config reloaded")) > reloads)

    reader, before = Reader(gateway, "reader"), shared_site.config.read_text()
    config = json.loads(before)
    config["workspaces"]["shop"]["keys"][1] |= change
    configure(json.dumps(config))
    eventually(lambda: not reader.is_signed_in)
    assert "Your session has ended" in reader.text("/console")
    configure(before)
    eventually(lambda: reader.is_signed_in)


def test_guessing_is_slowed_even_for_the_right_key(site):
    gateway = site.serve()
    signed_in, guesser = Reader(gateway, KEY), Reader(gateway)
    statuses = []
    while 429 not in statuses:
        statuses.append(guesser.sign_in(f"guess-{len(statuses)}").status_code)
        assert len(statuses) < 20
    refused = guesser.sign_in(KEY)
    assert statuses[:5] == [401] * 5 and refused.status_code == 429 and int(refused.headers["retry-after"]) > 0
    assert signed_in.is_signed_in and "guess-" not in gateway.stderr


def test_the_console_can_be_turned_off(site):
    reader = Reader(site.serve(top={"console": False}))
    assert {reader.get(path).status_code for path in ("/console", SIGN_IN, "/console/static/console.css")} == {404}
