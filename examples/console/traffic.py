"""Sends enough made-up traffic to fill every page of the console, and labels most of what is drawn for audit.

    DECIDE_DATA_DIR=$(mktemp -d) decide-gateway serve --config examples/console/gateway.yaml
    python examples/console/traffic.py

Then open http://127.0.0.1:8400 and sign in with the key "demo".
"""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import click
import httpx


class Message(NamedTuple):
    weight: int  # how often it is sent
    text: str
    right_answers: list[str]  # a reviewer picks one of these


TICKETS = [
    Message(20, "I was charged twice for order {order}. Please send the money back.", ["refund"]),
    Message(12, "The kettle in order {order} arrived broken.", ["refund"] * 20 + ["human"]),
    Message(20, "Where is my parcel? Order {order} should have come on Monday.", ["lookup"]),
    Message(5, "I ordered the wrong size. Can you cancel order {order}?", ["lookup"] * 4 + ["refund"]),
    Message(8, "Order {order} is not quite what I expected.", ["refund"]),
    Message(7, "This is my third message about order {order}. I want a person right now.", ["human"]),
    Message(12, "Do you ship to Norway?", ["answer"]),
    Message(8, "When does the shop open on Sundays?", ["answer"]),
    Message(4, "Hello, is anyone there? It is about {order}.", ["human", "lookup"]),
    Message(3, "Can I pay for order {order} with a gift card?", ["answer"]),
    Message(1, "See the attachment for order {order}.", ["lookup"]),
]
POSTS = [
    Message(4, "Thanks, the steps in thread {order} fixed it for me.", ["fine"]),
    Message(2, "Same here.", ["fine"]),
    Message(2, "You have won a prize! Claim it today with the code {order}.", ["spam"]),
    Message(2, "Nice thread. I know a way to get {order} followers, just ask.", ["spam"]),
]


def handle_ticket(gateway: httpx.Client, number: int) -> dict[str, Any]:
    """An agent's run: a router picks the desk, and then the agent asks for its next step."""
    chance = random.Random(number)
    text, right = _written(TICKETS, chance)
    headers = {
        "Authorization": "Bearer support",
        "Decide-Run-Id": f"ticket-{number}",
        "Decide-Subject": f"customer-{chance.randrange(200)}",
        "Decide-Tags": f"channel={chance.choice(['chat', 'email'])}, region={chance.choice(['eu', 'us'])}",
    }
    gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": text}]}, headers=headers)
    answer = gateway.post("/v1/decide/next-step", json={"state": text}, headers=headers)
    return {answer.headers["Decide-Id"]: {"step": right, "urgent": "right now" in text}}


def screen_post(gateway: httpx.Client, number: int) -> dict[str, Any]:
    text, right = _written(POSTS, random.Random(number))
    headers = {"Authorization": "Bearer forum", "Decide-Subject": f"member-{number}"}
    answer = gateway.post("/v1/decide/moderation", json={"state": text}, headers=headers)
    return {answer.headers["Decide-Id"]: {"verdict": right}}


def label_drawn(gateway: httpx.Client, right_answers: dict[str, Any]) -> int:
    """The newest few are left for you to label, and so are the router's."""
    drawn = gateway.get("/v1/decisions", params={"audit": True, "limit": 1000}).raise_for_status().json()["items"]
    known = [record["id"] for record in drawn if record["id"] in right_answers]
    chosen = known[len(known) // 20 :]
    for decision in chosen:
        gateway.post(f"/v1/decisions/{decision}/labels", json={"value": right_answers[decision]}).raise_for_status()
    return len(chosen)


def _written(messages: list[Message], chance: random.Random) -> tuple[str, str]:
    (message,) = chance.choices(messages, [message.weight for message in messages])
    return message.text.format(order=chance.randrange(10_000, 99_999)), chance.choice(message.right_answers)


@click.command(help=__doc__)
@click.option("--url", default="http://127.0.0.1:8400", show_default=True)
@click.option("--tickets", default=800, show_default=True)
def main(url: str, tickets: int) -> None:
    right_answers: dict[str, Any] = {}
    with httpx.Client(base_url=url, headers={"Authorization": "Bearer demo"}, timeout=30) as gateway:
        try:
            gateway.get("/v1/status").raise_for_status()
        except httpx.HTTPError:
            raise click.ClickException(f"Serve examples/console/gateway.yaml at {url} first.") from None
        with ThreadPoolExecutor(16) as pool:
            posts = pool.map(partial(screen_post, gateway), range(tickets // 2))
            for answers in (*pool.map(partial(handle_ticket, gateway), range(4000, 4000 + tickets)), *posts):
                right_answers |= answers
        labelled = label_drawn(gateway, right_answers)
    click.echo(f'Sent the traffic, and labelled {labelled} decisions. Open {url} and sign in with the key "demo".')


if __name__ == "__main__":
    main()
