"""axe on every page, full and empty: wide and light, and as narrow as a phone and dark."""

import pytest

from tests.support import needs

MENU = ("", "/decisions", "/runs", "/usage", "/review", "/quality", "/rollouts", "/schemas", "/playground")
SCREENS = {
    "wide": {"viewport": {"width": 1360, "height": 800}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"},
}
on_each_screen = pytest.mark.parametrize("screen", SCREENS.values(), ids=SCREENS)


@pytest.fixture(scope="module", autouse=True)
def check():
    needs.slow("axe takes a second for each page")
    axe = needs.ROOT / "tests" / "node" / "node_modules" / "axe-core" / "axe.min.js"
    if not axe.exists():
        needs.missing("axe is not installed: run `npm ci` in tests/node")

    def check(page):
        page.evaluate(axe.read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        assert [(it["id"], it["nodes"][0]["html"], it["nodes"][0]["failureSummary"]) for it in found] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    return check


@on_each_screen
def test_full_pages(example, open_console, check, screen):
    escalated = example.get("/v1/decisions?escalated=true").json()["items"][0]
    check(open_console(example.url, **screen))  # the sign-in
    page = open_console(example.url, "demo", **screen)
    for path in (
        *MENU[:-1],
        f"/decisions/{escalated['id']}",
        f"/run?in=support&id={escalated['run']}",
        "/decisions?tag=wrong",
        "/quality/question?in=support&schema=next-step@1&question=step&model=fake-small",
        "/schemas?schema=next-step",
        "/review/team",
        "/review?queue=unsure",
        f"/review?only={escalated['id']}",
    ):
        page.goto(f"/console{path}")
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        check(page)

    page.goto("/console/review?schema=support-desk@1")
    with page.expect_navigation():
        page.keyboard.press("1")
    check(page)
    page.goto("/console/playground")
    page.fill("[name=state]", "Is anyone there?")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    check(page)


@on_each_screen
def test_empty_pages(site, open_console, check, screen):
    page = open_console(site.start("--fake", key=None).url, **screen)
    for path in (*MENU, "/nowhere"):
        page.goto(f"/console{path}")
        check(page)
