"""Each scope opens its own sections of the console, and no others."""

import re
from contextlib import closing

import pytest

from gateway.console.menu import section_at
from tests.access.company import Company, account
from tests.console.reading import Reader, key_entry, links_in, text_of
from tests.support import needs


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
    keys = [key_entry(name, scopes=name.split("-")) for name in ("decide", "review", "usage", "usage-review", "manage")]
    gateway = shared_site.configure(keys=keys, issue_keys=True).start(key="decide")
    gateway.decide("Hello", "triage")
    return gateway


@pytest.mark.parametrize(
    ("key", "start", "sections"),
    [
        ("review", "review", {"review"}),
        ("usage", "usage", {"usage"}),
        ("usage-review", "review", {"review", "usage"}),
        ("manage", "keys", {"keys", "people"}),
    ],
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


def test_a_person_switches_among_their_workspaces_and_has_each_ones_own_scopes(site):
    needs.slow("it starts an issuer")
    with closing(Company(site)) as company:
        reader, page = company.sign_in(account("ann", "reviewers", "sellers"))
        action, choices = re.search(r'"switcher".*?action="(.*?)"(.*?)</form>', page.text, re.DOTALL).groups()
        assert page.url.path == "/console/review" and re.findall(r'value="(.*?)"', choices) == ["support", "sales"]
        assert "/console/decisions?workspace=sales" in links_in(reader.get(action, params={"workspace": "sales"}))
        assert reader.get("/console/decisions").raise_for_status().url.params["workspace"] == "sales"
        for path in ("decisions?workspace=support", "playground?workspace=sales&in=support"):
            assert reader.get(f"/console/{path}").status_code == 403
