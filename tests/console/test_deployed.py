"""The console as it is deployed: from the built wheel, and behind nginx with TLS, at the root or under a path."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.console.reading import Reader
from tests.support import needs
from tests.support.process import eventually, without_keys
from tests.support.servers import free_port, is_listening
from tests.support.site import KEY


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_from_the_wheel(site):
    needs.slow("it builds a wheel")
    installed = site.folder / "installed"
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, needs.ROOT], check=True)
    options = {"cwd": installed, "env": without_keys() | site.environment, "stdout": subprocess.PIPE, "text": True}
    # `-m` looks in the current folder first, so this is the installed copy.
    with running(sys.executable, "-m", "gateway", "serve", "--fake", "--port", "0", **options) as server:
        url = next(found[1] for line in server.stdout if (found := re.search(r"listening on (\S+),", line)))
        reader = Reader(SimpleNamespace(url=url))
        reader.submit("/console/playground", state="Hello")
        assert {page.status_code for page in reader.crawl()} == {200}
        for file in (needs.ROOT / "gateway" / "console" / "static").iterdir():
            assert reader.get(f"/console/static/{file.name}").content == file.read_bytes()
    ours, theirs = ({it.name for it in root.glob("gateway/console/**/*.html")} for root in (needs.ROOT, installed))
    assert ours == theirs


@contextmanager
def behind_nginx(site, port, location):
    nginx, openssl = needs.program("nginx"), needs.program("openssl")
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run([openssl, *certificate.split()], cwd=site.folder, check=True, capture_output=True)
    temporary = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (site.folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {temporary} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; {location}
        }} }}""")
    with running(nginx, "-p", site.folder, "-c", site.folder / "nginx.conf", "-e", "stderr"):
        eventually(lambda: is_listening(port))
        yield


@pytest.mark.parametrize(
    ("path", "passed_on"), [("/decide", "/"), ("/decide", ""), ("", "")], ids=["stripped", "left on", "root"]
)
def test_behind_the_tls_proxy_of_the_docs(site, open_console, path, passed_on):
    needs.slow("it starts nginx and a browser")
    port, curl = free_port(), needs.program("curl")
    public = f"https://127.0.0.1:{port}{path}"
    gateway = site.serve(audit={"rate": 1}, top={"public_url": public} if path else {})
    gateway.decide(headers={"decide-run-id": "ticket-4"})
    location = re.search(r"```nginx\n(.*?)```", (needs.ROOT / "docs" / "console.md").read_text(), re.DOTALL)[1]
    location = location.replace("/decide", path).replace("http://127.0.0.1:8400/", gateway.url + passed_on)

    with behind_nginx(site, port, location):
        page, failed = open_console(f"https://127.0.0.1:{port}", ignore_https_errors=True), []
        page.on("response", lambda response: response.status < 400 or failed.append(response.url))
        page.goto(f"{public}/console/usage?by=month")
        page.get_by_label("Key").fill(KEY)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{public}/console/usage?by=month")
        cookies = {(cookie["secure"], cookie["httpOnly"], cookie["path"]) for cookie in page.context.cookies()}
        assert cookies == {(True, True, f"{path}/console")}

        for section in [f"{public}/", *page.locator(".menu a").evaluate_all("links => links.map(link => link.href)")]:
            page.goto(section)
            addresses = re.findall(r'="(/[^"]*)"', page.content())
            assert addresses and all(address.startswith(f"{path}/") for address in addresses), section

        page.get_by_role("link", name="Playground", exact=True).click()
        page.fill("[name=state]", "Hello")
        page.get_by_role("button", name="Ask").click()
        page.wait_for_url(re.compile(f"^{public}/console/playground.*asked="))
        call = page.inner_text("[data-panel] pre").replace("curl", f"{curl} --insecure --noproxy '*'", 1)
        printed = subprocess.check_output(call, shell=True, env=without_keys() | {"DECIDE_API_KEY": KEY})
        assert f" {public}/v1/decide/" in call and "value" in json.loads(printed)
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url(f"{public}/console/sign-in")
        assert not failed
