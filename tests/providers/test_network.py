"""Proxies, certificates and sockets. Every server here is this file's own, on loopback."""

import asyncio
import base64
import gzip
import json
import os
import socket
import ssl
import struct
import subprocess

import certifi
import httpx
import pytest

from providers import Fault, Reply, SettingsError
from providers.network import proxy_for
from providers.typesafe import TypeSafe
from tests.providers.asking import ask, connect, outcome_of
from tests.support import needs
from tests.support.servers import free_port
from tests.support.upstream import KEY

ANSWER = json.dumps({"model": "jev-1.14.0", "answers": {"q": {"type": "noul", "noul": 0.5}}}).encode()
SAN = "subjectAltName="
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


def openssl(folder, command):
    subprocess.run([needs.program("openssl"), *command.split()], cwd=folder, check=True, capture_output=True)


def certified(folder, key="ed25519", name="IP:127.0.0.1", signer=""):
    """A server's TLS context. Its certificate is the folder's `cert`."""
    openssl(folder, f"req -x509 -newkey {key} -nodes -keyout key -out cert -subj /CN=test {signer} -addext {SAN}{name}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")
    return tls


def plainly(address):
    return connect(TypeSafe, f"http://{address}")


def call_over(tls):
    return against(replying(http_reply(), []), lambda address: connect(TypeSafe, f"https://{address}"), tls=tls)


@pytest.mark.parametrize("key", ["ed25519", "rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-521"])
def test_a_certificate_is_checked_against_the_named_authority(environment, tmp_path, key):
    tls = certified(tmp_path, key)
    untrusted = call_over(tls)
    assert "SSL_CERT_FILE" in untrusted.hint and not untrusted.possibly_billed
    environment("SSL_CERT_FILE", str(tmp_path / "cert"))
    assert call_over(tls).answers


def test_an_authority_in_a_folder_vouches_only_for_the_name_that_it_signed(environment, tmp_path):
    (tmp_path / "trusted").mkdir()
    openssl(tmp_path, "req -x509 -newkey ed25519 -nodes -keyout ca-key -out trusted/ca.pem -subj /CN=authority")
    openssl(tmp_path, "rehash trusted")
    environment("SSL_CERT_DIR", str(tmp_path / "trusted"))
    signer = "-CA trusted/ca.pem -CAkey ca-key"
    assert call_over(certified(tmp_path, signer=signer)).answers
    assert "not trusted" in call_over(certified(tmp_path, name="IP:127.0.0.2", signer=signer)).hint


def test_a_named_host_that_offers_http_2_is_called_over_http_1_with_a_bundle_of_authorities(environment, tmp_path):
    tls, agreed = certified(tmp_path, name="DNS:localhost"), []
    tls.set_alpn_protocols(["h2", "http/1.1"])
    tls.sni_callback = lambda _socket, name, _context: agreed.append(name)
    (tmp_path / "bundle").write_text(certifi.contents() + (tmp_path / "cert").read_text())
    environment("SSL_CERT_FILE", str(tmp_path / "bundle"))

    async def handle(reader, writer):
        agreed.append(writer.get_extra_info("ssl_object").selected_alpn_protocol())
        await replying(http_reply(), [])(reader, writer)

    def by_name(address):
        return connect(TypeSafe, f"https://{address.replace('127.0.0.1', 'localhost')}")

    assert against(handle, by_name, tls=tls).answers and agreed == ["localhost", "http/1.1"]


def test_a_tunnel_carries_the_call_with_the_proxys_password_as_it_was_meant(environment, tmp_path):
    tls, heads = certified(tmp_path), []
    environment("SSL_CERT_FILE", str(tmp_path / "cert"))

    async def proxy_and_provider(reader, writer):
        heads.append(await read_call(reader))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await writer.start_tls(tls)
        await replying(http_reply(), heads)(reader, writer)

    def behind_proxy(address):
        environment("HTTPS_PROXY", f"http://me:p%40ss@{address}")
        return connect(TypeSafe, LOOPBACK_TLS)

    assert against(proxy_and_provider, behind_proxy).answers
    password = base64.b64encode(b"me:p@ss").decode()
    assert [(password in head, KEY in head) for head in heads] == [(True, False), (False, True)]


async def reset(reader, writer):
    await reader.read(1)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


@pytest.mark.parametrize(
    ("scheme", "handle", "possibly_billed"),
    [
        ("https", reset, False),
        ("http", reset, True),
        ("http", replying(b"", []), True),
        ("http", replying(b"not HTTP\r\n\r\n", []), True),
        ("http", replying(http_reply()[:-1], []), True),
        ("http", replying(http_reply(headers="content-encoding: gzip\r\n"), []), True),
    ],
)
@pytest.mark.parametrize("is_proxy", [False, True])
def test_only_a_call_that_was_sent_is_possibly_billed(environment, scheme, handle, possibly_billed, is_proxy):
    def provider_for(address):
        if is_proxy:
            environment("ALL_PROXY", f"http://me:secret@{address}")
        return connect(TypeSafe, f"{scheme}://{address}")

    error = against(handle, provider_for)
    assert (error.fault, error.possibly_billed, error.retryable) == (Fault.UNAVAILABLE, possibly_billed, True)
    assert not any(secret in error.said for secret in ("secret", "bWU6c2VjcmV0", KEY))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_reply_past_the_limit_is_not_read_to_its_end(compressed):
    body = b" " * (33 * 1024 * 1024)
    reply = http_reply(body=gzip.compress(body, 1), headers="content-encoding: gzip\r\n") if compressed else None
    error = against(replying(reply or http_reply(body=body), []), plainly)
    assert "32 MiB" in error.hint and error.possibly_billed


def test_a_redirect_is_not_followed_with_the_key():
    heads = []
    error = against(replying(http_reply(307, b"", "location: /elsewhere\r\n"), heads), plainly)
    assert "307" in error.hint and len(heads) == 1


def test_a_plugin_sets_and_reads_headers_in_any_case():
    async def scenario(provider):
        return (await provider.post(b"{}", {"Authorization": "Token own"})).headers

    heads = []
    headers = against(replying(http_reply(headers="X-A: 1\r\nx-a: 2\r\n"), heads), plainly, scenario)
    assert "Token own" in heads[0] and KEY not in heads[0] and "application/json" in heads[0]
    assert (headers["X-A"], headers.get("no such"), len(headers)) == ("1, 2", None, len(dict(headers)))


def test_a_call_that_is_given_up_closes_its_socket():
    received, closed = asyncio.Event(), asyncio.Event()

    async def never_answer(reader, writer):
        await read_call(reader)
        received.set()
        await reader.read()
        writer.close()
        closed.set()

    async def scenario(provider):
        call = asyncio.create_task(outcome_of(provider))
        await received.wait()
        call.cancel()
        async with asyncio.timeout(30):
            return await closed.wait()

    assert against(never_answer, plainly, scenario)


def test_a_reply_that_is_compressed_unasked_is_read():
    reply = http_reply(body=gzip.compress(ANSWER), headers="content-encoding: gzip\r\n")
    assert against(replying(reply, []), plainly).answers


def test_the_retry_after_a_dead_socket_gets_a_new_one():
    async def answer_once(reader, writer):
        await read_call(reader)
        writer.write(http_reply())
        await reader.read(1)
        writer.transport.abort()

    async def scenario(provider):
        await asyncio.gather(*(outcome_of(provider) for _ in range(5)))
        return await outcome_of(provider), await outcome_of(provider)

    dead, retried = against(answer_once, plainly, scenario)
    assert dead.stale_socket and isinstance(retried, Reply)


def test_closing_lets_a_call_in_flight_end_and_then_closes_its_socket():
    received, may_answer, closed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def answer_late(reader, writer):
        await read_call(reader)
        received.set()
        await may_answer.wait()
        writer.write(http_reply())
        await reader.read()
        writer.close()
        closed.set()

    async def scenario(provider):
        call = asyncio.create_task(outcome_of(provider))
        await received.wait()
        await provider.close()
        may_answer.set()
        async with asyncio.timeout(20):
            await closed.wait()
        return await call

    assert against(answer_late, plainly, scenario).answers
