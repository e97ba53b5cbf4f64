import asyncio
from types import SimpleNamespace

import httpx
import pytest

from decide_client import AsyncClient, Client, DecideError, _queue

URL = "http://127.0.0.1:1"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(_queue, "time", clock)
    return clock


def client_of(handle):
    return AsyncClient(
        URL, "", timeout=15, max_concurrency=2, http=httpx.AsyncClient(transport=httpx.MockTransport(handle))
    )


def burst(client, count, **options):
    return asyncio.gather(*(client.call_tool("decide", {}, **options) for _ in range(count)), return_exceptions=True)


def test_a_burst_waits_its_turn_for_longer_than_the_timeout(clock):
    in_flight, peaks = [], []

    async def answer_slowly(request):
        in_flight.append(request)
        await asyncio.sleep(0)
        peaks.append(len(in_flight))
        in_flight.remove(request)
        clock.now += 5
        return httpx.Response(200, json={})

    async def scenario():
        return await burst(client_of(answer_slowly), 50)

    assert asyncio.run(scenario()) == [{}] * 50 and max(peaks) == 2


def test_waiting_calls_give_up_once_the_gateway_stops_answering(clock):
    sent = []

    async def hang(request):
        sent.append(request)
        await asyncio.sleep(0.01)
        clock.now += 16
        raise httpx.ReadTimeout("", request=request)

    async def scenario():
        return await burst(client_of(hang), 50)

    assert {error.reason for error in asyncio.run(scenario())} == {"timeout"} and len(sent) < 50


def test_a_live_call_does_not_wait_behind_a_backlog():
    async def scenario():
        backlog_began, release = asyncio.Event(), asyncio.Event()

        async def hold_the_backlog(request):
            if request.headers.get("decide-priority") == "low":
                backlog_began.set()
                await release.wait()
            return httpx.Response(200, json={})

        client = client_of(hold_the_backlog)
        backlog = burst(client, 10, priority="low")
        await backlog_began.wait()
        async with asyncio.timeout(20):
            live = await client.call_tool("decide", {})
        release.set()
        return [live, *await backlog]

    assert asyncio.run(scenario()) == [{}] * 11


def test_a_full_pool_says_to_slow_down_and_does_not_blame_the_gateway():
    def full(request):
        raise httpx.PoolTimeout("", request=request)

    with pytest.raises(DecideError) as raised:
        Client(URL, "", http=httpx.Client(transport=httpx.MockTransport(full))).tools()
    assert (raised.value.code, raised.value.reason) == ("rate_limited", "client_busy")
