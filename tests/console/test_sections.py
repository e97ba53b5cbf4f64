"""Each scope opens its own sections of the console, and no others."""

import pytest

from gateway.console.menu import section_at
from tests.console.reading import Reader, key_entry, links_in, text_of


@pytest.mark.parametrize(
    ("path", "scope"),
    [
        ("", "records"),
        ("/usage", "usage"),
        ("/usage.csv", "usage"),
        ("/review/{id}/undo", "review"),
        ("/keys/{id}/revoke", "manage"),
        ("/reviewers", "records"),
        ("/decisions/review", "records"),
    ],
)
def test_a_path_is_guarded_by_its_sections_scope_or_else_by_records(path, scope):
    assert section_at(path).scope == scope


@pytest.fixture(scope="module")
def gateway(shared_site):
    keys = [key_entry(name, scopes=name.split("-")) for name in ("decide", "review", "usage", "usage-review")]
    gateway = shared_site.configure(keys=keys).start(key="decide")
    gateway.decide("Hello", "triage")
    return gateway


@pytest.mark.parametrize(
    ("key", "start", "sections"),
    [("review", "review", {"review"}), ("usage", "usage", {"usage"}), ("usage-review", "review", {"review", "usage"})],
)
def test_a_person_starts_on_their_own_page_and_no_link_leads_to_anothers(gateway, key, start, sections):
    reader = Reader(gateway)
    assert reader.sign_in(key).url.path == f"/console/{start}"
    pages = reader.crawl()
    assert {page.status_code for page in pages} == {200}
    assert {page.url.path.removesuffix(".csv").split("/")[2] for page in pages} == sections
    refused = reader.get("/console/decisions")
    assert refused.status_code == 403 and "needs the scope records" in text_of(refused)
    assert f"/console/{start}" in links_in(refused) and "Sign out" in refused.text


def test_someone_who_only_reads_costs_sees_them_by_calendar_month(gateway):
    assert "By month" in text_of(Reader(gateway).sign_in("usage"))
