"""Proxies, certificates and sockets. Every server here is this file's own, on loopback."""

import asyncio
import gzip
import json
import os
import ssl
import subprocess

import httpx
import pytest

from providers import Reply, SettingsError
from providers.network import proxy_for
from providers.typesafe import TypeSafe
from tests.providers.asking import ask, connect, outcome_of
from tests.support import needs
from tests.support.servers import free_port
from tests.support.upstream import KEY

ANSWER = json.dumps({"model": "jev-1.14.0", "answers": {"q": {"type": "noul", "noul": 0.5}}}).encode()
LOOPBACK_TLS = "https://127.0.0.1:1"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT"):
            monkeypatch.delenv(name)
    return monkeypatch.setenv


async def read_call(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    await reader.readexactly(int(head.lower().partition("content-length:")[2].partition("\r")[0] or 0))
    return head


def http_reply(status=200, body=ANSWER, headers=""):
    return f"HTTP/1.1 {status} X\r\n{headers}content-length: {len(body)}\r\n\r\n".encode() + body


def replying(reply, heads):
    async def handle(reader, writer):
        heads.append(await read_call(reader))
        writer.write(reply)
        writer.close()

    return handle


def against(handle, provider_for, scenario=outcome_of, tls=None):
    async def run():
        async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls) as server:
            provider = provider_for(f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
            try:
                return await scenario(provider)
            finally:
                await provider.close()

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("url", "exempting", "not_exempting"),
    [
        (
            "https://api.example.com",
            "* a,* example.com .example.com *.example.com API.Example.COM. api.example.com:443 https://api.example.com",
            "ample.com example.com:8443 http://api.example.com other.example.com 10.0.0.0/8 . :",
        ),
        ("http://127.0.0.1:8080", "127.0.0.1 127.0.0.1:8080 127.0.0.0/8 all://127.0.0.1", "127.0.0.1:80 10.0.0.0/8"),
        ("http://[::1]:8080", "::1 [::1] [::1]:8080 ::/64", "::2 [::1]:80 127.0.0.0/8"),
    ],
)
def test_no_proxy_in_every_form(environment, url, exempting, not_exempting):
    environment("ALL_PROXY", "127.0.0.1:3128")
    for entry in exempting.split() + not_exempting.split():
        environment("NO_PROXY", f"first, {entry} ,,last")
        assert (proxy_for(httpx.URL(url)) is None) == (entry in exempting.split()), entry


def test_calls_go_through_the_proxy_unless_exempt(environment, shared_upstream, fallback):
    environment("http_proxy", fallback.url)
    assert ask(connect(TypeSafe, shared_upstream.url)).answers
    assert (len(shared_upstream.calls), len(fallback.calls)) == (0, 1)
    environment("NO_PROXY", f"127.0.0.1:{shared_upstream.port}")
    assert ask(connect(TypeSafe, shared_upstream.url)).answers
    assert (len(shared_upstream.calls), len(fallback.calls)) == (1, 1)


@pytest.mark.parametrize(
    "proxy", ["socks5://me:secret@127.0.0.1:1", "socks4://127.0.0.1:1", "http://me:secret@127.0.0.1:port"]
)
def test_an_unusable_proxy_is_refused_by_name_unless_exempt(environment, proxy):
    environment("ALL_PROXY", proxy)
    with pytest.raises(SettingsError, match=r"ALL_PROXY.*SOCKS") as raised:
        connect(TypeSafe, LOOPBACK_TLS)
    assert "secret" not in str(raised.value)
    environment("NO_PROXY", "127.0.0.1")
    connect(TypeSafe, LOOPBACK_TLS)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_credentials_is_named_and_nothing_is_billed(environment, scheme):
    def behind_proxy(address):
        environment("ALL_PROXY", f"http://me:secret@{address}")
        return connect(TypeSafe, f"{scheme}://127.0.0.1:{free_port()}")

    heads = []
    error = against(replying(http_reply(407, b""), heads), behind_proxy)
    assert "407" in error.hint and not error.possibly_billed and "secret" not in error.hint + error.said
    assert "bWU6c2VjcmV0" in heads[0] and (KEY in heads[0]) == (scheme == "http")  # a tunnel hides the key


def test_an_unusable_certificate_file_is_refused_by_name_where_it_is_needed(environment, tmp_path, shared_upstream):
    environment("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert ask(connect(TypeSafe, shared_upstream.url)).answers
    with pytest.raises(SettingsError, match="SSL_CERT_FILE"):
        connect(TypeSafe, LOOPBACK_TLS)
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(SettingsError, match="SSL_CERT_FILE"):
        ask(connect(TypeSafe, LOOPBACK_TLS))


def test_a_certificate_is_checked_against_the_named_authority(environment, tmp_path):
    command = (
        "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([needs.program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    def call():
        return against(replying(http_reply(), []), lambda address: connect(TypeSafe, f"https://{address}"), tls=tls)

    untrusted = call()
    assert "SSL_CERT_FILE" in untrusted.hint and not untrusted.possibly_billed
    environment("SSL_CERT_FILE", str(tmp_path / "cert"))
    assert call().answers


def test_a_reply_that_is_compressed_unasked_is_read():
    reply = http_reply(body=gzip.compress(ANSWER), headers="content-encoding: gzip\r\n")
    assert against(replying(reply, []), lambda address: connect(TypeSafe, f"http://{address}")).answers


def test_the_retry_after_a_dead_socket_gets_a_new_one():
    async def answer_once(reader, writer):
        await read_call(reader)
        writer.write(http_reply())
        await reader.read(1)
        writer.transport.abort()

    async def scenario(provider):
        await asyncio.gather(*(outcome_of(provider) for _ in range(5)))
        return await outcome_of(provider), await outcome_of(provider)

    dead, retried = against(answer_once, lambda address: connect(TypeSafe, f"http://{address}"), scenario)
    assert dead.stale_socket and isinstance(retried, Reply)
