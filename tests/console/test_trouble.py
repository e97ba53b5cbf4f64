"""What the console says when there is nothing to show, and when something is wrong."""

import signal
from datetime import UTC, datetime, timedelta

from tests.console.reading import Reader, key_entry, text_of
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, KEY, connection
from tests.support.upstream import Says


def test_an_open_gateway_needs_no_sign_in_and_each_empty_page_says_how_to_fill_it(site):
    reader = Reader(site.start("--fake", key=None))
    assert reader.get("/").url.path == "/console"
    for page, advice in {
        "": "Open the playground",
        "/decisions": "Open the playground",
        "/runs": "Decide-Run-Id:",
        "/usage": "make a decision in the playground",
        "/review": "audit: {rate:",
        "/review?queue=unsure": "record_state: true",
        "/quality": "max_error:",
        "/rollouts": "mode: shadow",
        "/schemas": "type: yesNo",
    }.items():
        text = reader.text(f"/console{page}")
        assert advice in text and "Made-up answers" in text
    assert "made up" in text_of(reader.submit("/console/playground", state="With the example's questions"))


def test_the_overview_starts_with_what_needs_attention(site, upstream, fallback):
    soon = str(datetime.now(UTC).date() + timedelta(days=5))
    upstream.otherwise = Says(503)
    gateway = site.serve(
        {"main": connection(upstream, retries=0), "spare": connection(fallback, **DOLLAR_A_CALL)},
        budget={"usd": 6.5, "per": "month"},
        top={"admins": [key_entry("boss", expires=soon)]},
    )
    admin, member = Reader(gateway, "boss"), Reader(gateway, KEY)
    for number in range(6):
        gateway.decide(f"state {number}")
    site.config.write_text("workspace: {}")
    gateway.signal(signal.SIGHUP)
    eventually(lambda: gateway.log("not reloaded"))

    notices, _, rest = admin.text("/console").partition("Decisions 6")
    for_admins = ["The new config was refused", "The connection main is benched", f"admin:boss expires on {soon}"]
    assert all(said in notices for said in [*for_admins, "nearly spent. Of $6.50 a month, $0.50 is left"])
    assert "did you mean workspaces?" in rest and "Made-up" not in notices
    seen_by_member = member.text("/console")
    assert "nearly spent" in seen_by_member and not any(said in seen_by_member for said in for_admins)


def test_pages_work_on_postgresql_and_say_what_to_do_while_it_is_down(site, postgres):
    needs.slow("it stops and starts PostgreSQL")
    site.keep_ledger_in(postgres.url)
    gateway = site.serve(
        audit={"rate": 1}, rollouts={"next-step": {"mode": "shadow", "share": 1, "model": "jev-1.13.0"}}
    )
    reader, decision = Reader(gateway, KEY), gateway.decide(headers={"decide-run-id": "../a?b"}).json()["id"]
    assert "Saved step: refund" in text_of(reader.submit(f"/console/review/{decision}", **{"0": "0"}))
    assert {page.status_code for page in reader.crawl()} == {200}

    postgres.stop()
    page = reader.get("/console/decisions")
    assert page.status_code == 503 and "check the ledger's database" in text_of(page)
    assert "The ledger cannot be reached" in text_of(reader.get("/console"))
    postgres.start()
    eventually(lambda: decision in reader.get("/console/decisions").text)
