"""The console as it is deployed: from the built wheel, and behind nginx with TLS."""

import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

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


def test_behind_the_tls_proxy_of_the_docs(site, open_console):
    needs.slow("it starts nginx and a browser")
    nginx, openssl, port = needs.program("nginx"), needs.program("openssl"), free_port()
    gateway = site.serve(audit={"rate": 1})
    decision = gateway.decide().json()["id"]
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run([openssl, *certificate.split()], cwd=site.folder, check=True, capture_output=True)
    location = re.search(r"```nginx\n(.*?)```", (needs.ROOT / "docs" / "console.md").read_text(), re.DOTALL)[1]
    temporary = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (site.folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {temporary} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            {location.replace("http://127.0.0.1:8400", gateway.url)}
        }} }}""")

    with running(nginx, "-p", site.folder, "-c", site.folder / "nginx.conf", "-e", "stderr"):
        eventually(lambda: is_listening(port))
        page = open_console(f"https://127.0.0.1:{port}", KEY, ignore_https_errors=True)
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [(True, True)] * 2
        page.goto("/console/review")
        with page.expect_navigation():
            page.keyboard.type("12")
        assert gateway.get(f"/v1/decisions/{decision}").json()["labels"].keys() == {"step", "urgent"}
        page.goto("/console/playground")
        page.fill("[name=state]", "Hello")
        page.get_by_role("button", name="Ask").click()
        assert f"curl https://127.0.0.1:{port}/v1/decide/" in page.inner_text("[data-panel]")
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("/console/sign-in")
