"""Many callers at once."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlsplit

import aiohttp


@dataclass
class Answer:
    status: int  # 0 if the connection failed
    headers: dict
    body: dict


def ask_all(gateway, states, *, at_once=1000, key=None, path="/v1/decide/next-step", until=None):
    """Each state's answer, as they arrive. `until` ends an endless supply of states."""
    states, answers = iter(states), []

    async def caller(session):
        for state in states:
            try:
                async with session.post(gateway.url + path, json={"state": state}) as response:
                    answers.append(Answer(response.status, response.headers, await response.json()))
            except aiohttp.ClientError:
                answers.append(Answer(0, {}, {}))
                return
            if until and until():
                return

    async def run():
        headers = {"authorization": f"Bearer {key or gateway.key}"}
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:
            await asyncio.gather(*(caller(session) for _ in range(at_once)))

    asyncio.run(run())
    return answers


def in_background(function, *arguments, **keywords):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments, **keywords)
    pool.shutdown(wait=False)
    return future


def send_only(gateway, state):
    """A socket on which a decision has been asked for. Close it to be a caller who leaves."""
    body, address = json.dumps({"state": state}), urlsplit(gateway.url)
    caller = socket.create_connection((address.hostname, address.port))
    head = f"POST /v1/decide/next-step HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {gateway.key}\r\n"
    caller.sendall(f"{head}content-length: {len(body)}\r\n\r\n{body}".encode())
    return caller
