"""The packages as a newcomer installs them, away from the checkout."""

import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.support.needs import ROOT, program, slow
from tests.support.process import without_keys


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], check=True)


def new_environment(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pinned = ("--constraint", ROOT / "constraints.txt")
    pip("--python", folder / "bin" / "python", "install", "--quiet", "--no-compile", *pinned, requirement)
    return folder / "bin"


@contextmanager
def serving(command, folder, environment):
    arguments = [command, "serve", "--port", "0"]
    with subprocess.Popen(arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"listening on (\S+),", server.stdout.readline())[1]
        finally:
            server.kill()


@pytest.fixture
def environment(site):
    slow("it installs every dependency afresh")
    return without_keys() | site.environment


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_with_the_local_extra_it_answers_with_no_key(site, environment, source):
    if source == "wheel":
        pip("wheel", "--quiet", "--no-deps", "--wheel-dir", site.folder, ROOT)
        url = next(site.folder.glob("*.whl")).as_uri()
    else:
        program("git")
        url = f"git+{ROOT.as_uri()}"
    commands = new_environment(site.folder / "venv", f"decide-gateway[local] @ {url}")
    with serving(commands / "decide-gateway", site.folder, environment) as gateway:
        answer = httpx.post(f"{gateway}/v1/decide/next-step", json={"state": "Refund me"}, timeout=30).json()
    assert (answer["value"]["step"], answer["connection"]) == ("refund", "local")


def test_without_extras_it_says_what_to_install(site, environment):
    command = new_environment(site.folder / "venv", ROOT) / "decide-gateway"

    def refusal(*arguments):
        return subprocess.run(
            [command, *arguments], env=environment, cwd=site.folder, capture_output=True, text=True
        ).stderr

    assert all(fix in refusal("serve") for fix in ("TYPESAFE_API_KEY", "onnxruntime", "serve --fake"))
    environment["REDIS_URL"] = "redis://127.0.0.1:1"
    config = site.configure(top={"redis": {"url_env": "REDIS_URL"}}).config
    assert 'pip install "redis>=' in refusal("check", "--config", config)


def test_the_client_works_without_the_gateways_package(site, environment, gateway):
    python = new_environment(site.folder / "venv", ROOT / "client") / "python"
    script = "import decide_client.testing, sys; print(decide_client.Client(*sys.argv[1:]).tools()[0]['name'])"
    ran = subprocess.run([python, "-c", script, gateway.url, gateway.key], cwd=site.folder, capture_output=True)
    assert (ran.stdout, ran.stderr) == (b"decide\n", b"")
    assert not list((site.folder / "venv").glob("lib/*/site-packages/gateway"))
