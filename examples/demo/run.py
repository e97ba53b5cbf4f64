"""Shows an error target being kept, with no provider's key and no network.

It starts a gateway and sends it made-up tickets. At first scripted reviewers answer them all. As their labels prove
what each model can do, the models take over. Some chats are handed to you.
"""

import asyncio
import itertools
import os
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx

# How often each is sent, its text, and its true topic. The rules in gateway.yaml get some of them wrong.
TICKETS = [
    (240, "I was charged twice for order {order}.", "double_charge"),
    (230, "Where is order {order}? It has not come yet.", "track_order"),
    (1, "Where is my invoice for order {order}?", "invoice"),
    (110, "I forgot my password, and need to see order {order}.", "account_access"),
    (100, "The kettle in order {order} arrived broken.", "damaged_item"),
    (10, "Nothing in order {order} is broken, but I would like to send it back.", "return_item"),
    (80, "Please cancel order {order}.", "cancel_order"),
    (9, "Please cancel the newsletter that came with order {order}.", "other"),
    (140, "Order {order} is not what I expected. Can I send it back?", "return_item"),
    (30, "It is about order {order} again, as I said on the phone.", "other"),
    (30, "My accountant needs something for order {order}.", "invoice"),
    (30, "I have changed my mind about order {order}.", "cancel_order"),
]
CHATS = [
    ("Your parcel left our warehouse on Monday.", "Fine, but I paid for express. Do I get the difference back?"),
    ("I have refunded the missing item.", "Thanks. The rest went to my old address, though."),
    ("Is there anything else that I can help with?", "My late father had an account with you. What do I do?"),
    ("The courier tried to deliver it twice.", "Nobody rang. I was at home all day."),
    ("Your order is confirmed.", "Do you have any jobs in your Bergen shop?"),
]
REVIEWERS = ("scripted-reviewer-1", "scripted-reviewer-2")
TICKETS_A_LINE = 100
BUSY_TICKETS = 2000  # after these it sends one a second, so that it can be left running


class Demo:
    def __init__(self, gateway: httpx.AsyncClient) -> None:
        self.gateway = gateway
        self.true_topics: dict[str, str] = {}
        self.wrong = self.automated = 0

    async def send_tickets(self, per_second: float) -> None:
        chance, started, shares = random.Random(1), time.monotonic(), Counter[str]()
        click.echo("seconds  tickets  small model  large model  reviewers  models' true error")
        for number in itertools.count(1):
            ((_, text, topic),) = chance.choices(TICKETS, [weight for weight, *_ in TICKETS])
            pause = asyncio.sleep(1 / (per_second if number <= BUSY_TICKETS else 1))
            answerer, _ = await asyncio.gather(self._decide(text.format(order=10_000 + number), topic), pause)
            shares[answerer] += 1
            if number % TICKETS_A_LINE == 0:
                small, large, people = (shares[name] / TICKETS_A_LINE for name in ("small", "large", "reviewers"))
                error = f"{self.wrong / self.automated:.1%}" if self.automated else "-"
                seconds = time.monotonic() - started
                click.echo(f"{seconds:7.0f}{number:9}{small:13.0%}{large:13.0%}{people:11.0%}{error:>20}")
                shares.clear()

    async def _decide(self, text: str, topic: str) -> str:
        """The result says who answers it."""
        self.true_topics[text] = topic
        decision = (await self.gateway.post("/v1/decide/ticket", json={"state": text})).raise_for_status().json()
        if decision["unsure"]:
            return "reviewers"
        self.automated += 1
        self.wrong += decision["value"]["topic"] != topic
        return "large" if decision.get("escalated") else "small"

    async def review(self, name: str) -> None:
        """A script that knows the true topics stands in for a person."""
        key = {"Authorization": f"Bearer {name}"}
        while True:
            claimed = await self.gateway.post("/v1/reviews/claim", json={"schema": "ticket"}, headers=key)
            if claimed.raise_for_status().status_code == 204:
                await asyncio.sleep(0.3)
                continue
            task = claimed.json()
            answer = {"value": {"topic": self.true_topics.get(task["state"])}}
            await self.gateway.post(f"/v1/reviews/{task['id']}/answer", json=answer, headers=key)

    async def wait_for_visitor(self, reply: str, message: str) -> None:
        """A caller whose chat is handed off. When it has its answer, the same chat comes from another customer."""
        chat = {"messages": [{"role": "assistant", "content": reply}, {"role": "user", "content": message}]}
        for customer in itertools.count(1):
            subject = {"Decide-Subject": f"customer-{customer}"}
            routed = await self.gateway.post("/v1/route/chat-desk", json=chat, headers=subject)
            handoff = routed.raise_for_status().json()["handoff"]
            while handoff["status"] == "open":
                handoff = (await self.gateway.get(f"/v1/handoffs/{handoff['id']}?wait=30")).raise_for_status().json()
            outcome = handoff["value"]["branch"] if handoff["status"] == "answered" else handoff["status"]
            click.echo(f'The caller who waited with "{message}" was told: {outcome}')


@contextmanager
def running_gateway(port: int) -> Iterator[str]:
    """Gives its address. Its ledger and its log are removed at the end."""
    config = Path(__file__).with_name("gateway.yaml")
    command = [sys.executable, "-m", "gateway", "serve", "--config", str(config), "--port", str(port)]
    with TemporaryDirectory() as folder, open(Path(folder) / "log", "w+") as log:
        environment = os.environ | {"DECIDE_DATA_DIR": folder}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                found = next(filter(None, (re.search(r"listening on (\S+),", line) for line in process.stdout)), None)
                if found is None:
                    raise click.ClickException(Path(log.name).read_text().strip())
                yield found[1]
            finally:
                process.kill()


async def play(url: str, per_second: float) -> None:
    headers = {"Authorization": "Bearer demo"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=60, trust_env=False) as gateway:
        demo = Demo(gateway)
        chats = itertools.starmap(demo.wait_for_visitor, CHATS)
        await asyncio.gather(*chats, *map(demo.review, REVIEWERS), demo.send_tickets(per_second))


@click.command(help=__doc__)
@click.option("--port", default=8400, show_default=True, type=click.IntRange(0, 65535))
@click.option("--per-second", default=10.0, show_default=True, type=click.FloatRange(0.1), help="Tickets.")
def main(port: int, per_second: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the gateway is stopped too
    with suppress(KeyboardInterrupt), running_gateway(port) as url:
        click.echo(f"""\
The target is at most 5% wrong answers. The tickets and models are made up, and the reviewers are scripted.
Sign in with the key "demo". Ctrl-C ends it.

  Answer the chats that wait for you:  {url}/console/review?schema=chat-desk@1
  See the thresholds move:             {url}/console/quality
  See the events:                      {url}/console/activity
""")
        asyncio.run(play(url, per_second))


if __name__ == "__main__":
    main()
