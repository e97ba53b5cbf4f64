"""No fault of Redis fails a decision, and no workspace takes another's share of the cache."""

import asyncio
import logging
from contextlib import closing

import pytest
from redis import Redis as Client

from gateway.store.shared.memory import MemoryState
from gateway.store.shared.redis import RedisState
from gateway.telemetry.log import make_log
from tests.support.process import eventually
from tests.support.servers import Redis, free_port


def test_a_url_whose_options_cannot_work_is_refused_at_start(site):
    site.share_state_in(f"redis://:hunter2@127.0.0.1:{free_port()}/0?ssl_cert_reqs=none")
    refused = site.configure().run("serve", "--port", "0")
    assert refused.code == 1 and "ssl_cert_reqs" in refused.stderr and "hunter2" not in refused.stderr


def test_redis_cluster_is_refused_by_name(site, tmp_path):
    options = ("--cluster-enabled", "yes", "--cluster-port", str(free_port()), "--dir", str(tmp_path))
    with closing(Redis(*options)) as cluster:
        site.share_state_in(cluster.url)
        refused = site.configure().run("serve", "--port", "0")
    assert refused.code == 1 and "Redis Cluster is not supported" in refused.stderr


def test_no_fault_of_redis_fails_a_decision(site, redis):
    site.share_state_in(redis.url)
    gateway = site.serve(budget={"usd": 1, "per": "day"}, rate_limit={"requests_per_second": 1000})

    def decide(fault):
        assert [gateway.decide(state).status_code for state in ("always the same", fault)] == [200, 200]

    with Client.from_url(redis.url) as client:
        decide("none")
        client.script_flush()
        decide("no scripts")
        for fault, mend in (
            ("SET maxmemory 1", "SET maxmemory 0"),
            ("SET min-replicas-to-write 1", "SET min-replicas-to-write 0"),
        ):
            client.execute_command("CONFIG", *fault.split())
            decide(fault)
            eventually(lambda: gateway.metric("decide_redis_up") == 0)
            client.execute_command("CONFIG", *mend.split())
            eventually(lambda: gateway.metric("decide_redis_up") == 1)
        for key in client.keys("*cache:*"):
            client.set(key, b"\xff not an answer")
        decide("damaged entries")
        for key in client.scan_iter():
            client.set(key, b"\xff not a number")
        decide("damaged counts")


@pytest.mark.parametrize("kind", ["memory", "redis"])
def test_a_workspace_that_floods_the_cache_pushes_out_only_its_own_entries(kind):
    async def scenario(url):
        state = MemoryState(2_000_000)
        if url:
            state = RedisState(url, MemoryState(0), make_log(logging.ERROR))
            state.workspace_count = 2
            await state.check()
        await state.store("quiet", b"quiet", b"kept", 60)
        for number in range(300):
            await state.store("flood", b"%d" % number, b"x" * 50_000, 60)
        found = [await state.cached(*key) for key in (("quiet", b"quiet"), ("flood", b"0"), ("flood", b"299"))]
        assert found == [b"kept", None, b"x" * 50_000]
        if url:
            await state.close()

    if kind == "memory":
        asyncio.run(scenario(None))
    else:
        with closing(Redis("--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru")) as redis:
            asyncio.run(scenario(redis.url))
