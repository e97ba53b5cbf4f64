import shutil

import pytest

from examples.console import traffic
from tests.support import needs

_WITHOUT_NETWORK = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


@pytest.fixture(scope="module")
def example(shared_site):
    """The example's gateway, filled by its script. The keys are demo (an admin's), support and forum."""
    folder = shutil.copytree(needs.ROOT / "examples" / "console", shared_site.folder / "example")
    gateway = shared_site.start("--config", folder / "gateway.yaml", key="demo")
    traffic.main(["--url", gateway.url, "--tickets", "240"], standalone_mode=False)
    return gateway


@pytest.fixture(scope="module")
def browser():
    needs.slow("it starts a browser")
    chromium = needs.program("chromium")
    needs.module("playwright")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_WITHOUT_NETWORK)


@pytest.fixture
def open_console(browser):
    """Gives a signed-in page. A script's error, a breach of the policy or a request to another host fails the test."""
    contexts, problems = [], []

    def open_console(url, key=None, **settings):
        contexts.append(browser.new_context(base_url=url, **settings))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.goto("/")
        if key:
            page.get_by_label("Key").fill(key)
            page.keyboard.press("Enter")
            page.wait_for_url("/console")
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert not problems
