"""Real standbys and replicas are promoted under traffic, and mistakes in their URLs are named."""

import asyncio
import itertools
import logging
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
from redis import Redis as Client

from gateway.config.storage import parse_ledger_url
from gateway.store.database import open_database
from gateway.store.shared.memory import MemoryState
from gateway.store.shared.redis import RedisState
from gateway.telemetry.log import make_log
from tests.support import needs
from tests.support.load import ask_all, in_background
from tests.support.process import eventually
from tests.support.servers import MovingAddress, Postgres, PostgresServer, Redis, free_port, is_listening
from tests.support.site import connection

RECOVERY_SECONDS = 15


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


@contextmanager
def traffic(gateway, upstream):
    """Afterwards every decision must have been answered, and be in the ledger once with its cost."""
    done, upstream.delay = threading.Event(), 0.02
    load = in_background(ask_all, gateway, itertools.count(), at_once=4, until=done.is_set)

    def flows():
        calls = len(upstream.calls)
        eventually(lambda: len(upstream.calls) > calls + 30)

    try:
        flows()
        yield flows
        flows()
    finally:
        done.set()
    answers = load.result()
    assert {answer.status for answer in answers} == {200}
    eventually(lambda: sorted(it["id"] for it in gateway.records()) == sorted(it.body["id"] for it in answers))
    (usage,) = gateway.get("/v1/usage?by=workspace").json()["items"]
    assert round(usage["costUsd"] * 1e9) == upstream.billed_nano


def recovers(gateway, metric):
    started = time.monotonic()
    eventually(lambda: gateway.metric(metric) == 1, RECOVERY_SECONDS)
    print(f"{metric} after {time.monotonic() - started:.1f} s")


@pytest.mark.parametrize("how", ["the address moves", "the old primary hangs", "the URL has both hosts"])
def test_the_ledger_follows_a_promoted_standby(site, upstream, stack, how):
    needs.slow("it starts two PostgreSQL servers")
    database = Postgres(server=(primary := PostgresServer()))
    stack.callback(primary.stop)
    standby = PostgresServer(standby_of=primary)
    stack.callback(standby.stop)
    standby.start()
    database.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
    database.execute("SELECT pg_reload_conf()")
    address = stack.enter_context(closing(MovingAddress(primary.port)))
    ports = f"{standby.port},127.0.0.1:{primary.port}" if how == "the URL has both hosts" else address.port
    site.keep_ledger_in(database.url.replace(f":{primary.port}/", f":{ports}/"))
    gateway = site.serve()
    with traffic(gateway, upstream) as flows:
        address.go_silent() if how == "the old primary hangs" else primary.stop()
        address.target = standby.port
        eventually(lambda: gateway.metric("decide_ledger_up") == 0)
        flows()
        if how == "the address moves":
            assert gateway.get("/v1/decisions").status_code == 502  # and not the part that the standby has
        standby.promote()
        recovers(gateway, "decide_ledger_up")


def test_the_ledger_leaves_a_server_that_has_become_read_only(site, postgres):
    site.keep_ledger_in(postgres.url)
    gateway = site.serve()
    postgres.execute(f"ALTER DATABASE {postgres.name} SET default_transaction_read_only = on")
    postgres.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle' AND datname = current_database()"
    )
    answer = gateway.decide().json()
    assert gateway.metric("decide_ledger_up") == 0 and site.run("decisions", "--json").code == 0
    postgres.execute(f"BEGIN READ WRITE; ALTER DATABASE {postgres.name} RESET ALL; COMMIT")
    recovers(gateway, "decide_ledger_up")
    assert [record["id"] for record in gateway.records()] == [answer["id"]]


def test_a_urls_own_options_are_kept(postgres, tmp_path):
    text = postgres.url.replace("@", f"@127.0.0.1:{free_port()},") + "?connect_timeout=17"
    engine = open_database(parse_ledger_url(text, None, tmp_path))
    with engine.connect() as opened:
        assert opened.connection.driver_connection.info.get_parameters()["connect_timeout"] == "17"
    engine.dispose()


@pytest.mark.parametrize("how", ["the primary dies", "the primary becomes a replica"])
def test_shared_state_follows_a_promoted_redis_replica(site, upstream, stack, tmp_path, how):
    needs.slow("it waits for Redis to replicate")
    options = ("--repl-diskless-sync-delay", "0", "--dir", str(tmp_path))
    primary = stack.enter_context(closing(Redis(*options)))
    replica = stack.enter_context(closing(Redis(*options, "--replicaof", "127.0.0.1", str(primary.port))))
    old, new = (stack.enter_context(Client.from_url(server.url)) for server in (primary, replica))
    eventually(lambda: new.info()["master_link_status"] == "up")
    address = stack.enter_context(closing(MovingAddress(primary.port)))
    site.share_state_in(f"redis://127.0.0.1:{address.port}/0")
    gateway = site.serve(budget={"usd": 100, "per": "day"})
    with traffic(gateway, upstream) as flows:
        primary.stop() if how == "the primary dies" else old.replicaof("127.0.0.1", replica.port)
        eventually(lambda: gateway.metric("decide_redis_up") == 0)
        flows()
        address.target = replica.port
        new.replicaof("NO", "ONE")
        recovers(gateway, "decide_redis_up")
        cached = len(new.keys("*cache:*"))
        eventually(lambda: len(new.keys("*cache:*")) > cached)


@pytest.fixture
def tls_redis(tmp_path, stack):
    """Its URL, and the option that trusts its certificate."""
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    command = [needs.program("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ("--tls-key-file", key, "--tls-cert-file", certificate)
    stack.enter_context(closing(Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files)))
    eventually(lambda: is_listening(port))
    return f"rediss://127.0.0.1:{port}/0", f"?ssl_ca_certs={certificate}"


def checked(url, then=None):
    async def scenario():
        state = RedisState(url, MemoryState(0), make_log(logging.CRITICAL))
        await state.check()
        if then:
            await then(state)
        await state.close()
        return state

    return asyncio.run(scenario())


def test_a_burst_over_tls_builds_one_context(tls_redis, monkeypatch):
    built, build = [], ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", lambda: built.append(1) or build())
    monkeypatch.setattr("gateway.store.shared.redis._TIMEOUT_SECONDS", 20)  # the count matters here, not the time
    state = checked("".join(tls_redis), lambda state: asyncio.gather(*(state.cached("a", b"k") for _ in range(40))))
    assert state.up and len(built) == 1


def test_mistakes_in_a_redis_url_are_named(redis, tls_redis, tmp_path, stack, monkeypatch):
    monkeypatch.setattr("gateway.store.shared.redis._TIMEOUT_SECONDS", 20)
    assert "certificate verify failed" in checked(tls_redis[0]).problem
    assert "DB index is out of range" in checked(redis.url.replace("/0", "/99")).problem
    wrong_password = checked(redis.url.replace("//", "//nobody:hunter2@")).problem
    assert "password" in wrong_password and "hunter2" not in wrong_password
    (settings := tmp_path / "sentinel.conf").write_text(f"bind 127.0.0.1\nport {(port := free_port())}\n")
    sentinel = subprocess.Popen([needs.program("redis-server"), settings, "--sentinel"], stdout=subprocess.DEVNULL)
    stack.callback(sentinel.wait)
    stack.callback(sentinel.kill)
    eventually(lambda: is_listening(port))
    assert "Sentinel's port" in checked(f"redis://127.0.0.1:{port}").refusal


def test_no_command_has_keys_in_two_slots(tmp_path, stack):
    needs.slow("a cluster takes seconds to form")
    options = ("--cluster-enabled", "yes", "--cluster-port", str(free_port()), "--dir", str(tmp_path))
    server = stack.enter_context(closing(Redis(*options)))
    client = stack.enter_context(Client.from_url(server.url))
    client.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
    eventually(lambda: client.execute_command("CLUSTER INFO")["cluster_state"] == "ok")

    async def scenario():
        state = RedisState(server.url, MemoryState(0), make_log(logging.CRITICAL))
        state.workspace_count = 100_000  # so that each has room for few entries
        for number in range(20):
            await state.store("support", b"%d" % number, b"answer", 60)
        assert [await state.cached("support", key) for key in (b"0", b"19")] == [None, b"answer"] and state.up
        await state.close()

    asyncio.run(scenario())


def test_a_search_finds_what_a_backup_answered_and_what_failed_on_a_connection(site, upstream, fallback):
    gateway = site.serve({"main": connection(upstream, retries=0), "spare": connection(fallback)})
    usual = gateway.decide("usual").json()["id"]
    upstream.stop()
    ids = [gateway.decide(number).json()["id"] for number in range(12)]
    failed_over = gateway.records(failed_over="true")
    assert [(it["id"], it["passedOver"]) for it in failed_over] == [(name, ["main"]) for name in ids[::-1]]
    tried = [it["id"] for it in failed_over if it["attempts"][0]["connection"] == "main"]
    assert 0 < len(tried) < len(ids) and [it["id"] for it in gateway.records(connection="main")] == [*tried, usual]
