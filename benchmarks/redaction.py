"""What redaction misses and removes wrongly, how long it takes, and how long it holds up the event loop."""

import asyncio
import random
import time
from collections.abc import Callable
from statistics import median

import msgspec
import phonenumbers
import regex
import uvloop
from stdnum import iban, luhn

from gateway.domain.errors import GatewayError
from gateway.domain.redaction.redactor import Redactor
from tests.redaction import texts

SAMPLES = 1000
SENTENCE = "Thanks for getting back to me about the parcel, which was due on 12 March and cost 24.99. "

chance = random.Random(1)


def digits(count: int) -> str:
    return "".join(chance.choices("0123456789", k=count))


def grouped(text: str) -> str:
    return chance.choice(["", " ", "-"]).join(text[start : start + 4] for start in range(0, len(text), 4))


def card() -> str:
    number = chance.choice(["41", "52", "22", "60"]) + digits(13)
    return grouped(number + luhn.calc_check_digit(number))


def account() -> str:
    number = digits(18)
    return grouped(f"DE{iban.calc_check_digits(f'DE00{number}')}{number}")


def phone() -> str:
    number = phonenumbers.parse(f"020 7946 0{digits(3)}", "GB")
    return phonenumbers.format_number(number, chance.randrange(3))


PERSONAL: dict[str, Callable[[], str]] = {
    "email": lambda: f"user.{digits(4)}@example.com",
    "phone": phone,
    "card": card,
    "IBAN": account,
    "IP address": lambda: chance.choice([f"203.0.113.{chance.randrange(256)}", f"2001:db8::{digits(4)}"]),
}
NEAR_MISSES: dict[str, Callable[[], str]] = {
    "order number, 8 digits": lambda: digits(8),
    "order number, 11 digits": lambda: digits(11),
    "order number, 16 digits": lambda: digits(16),
    "order number, 3-7-7": lambda: f"{digits(3)}-{digits(7)}-{digits(7)}",
    "date and time": lambda: time.strftime(
        chance.choice(["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H%M", "%d.%m.%y"]), time.gmtime(chance.randrange(2**31))
    ),
    "price": lambda: f"£{chance.randrange(10**9) / 100:,.2f}",
    "version, 3 parts": lambda: ".".join(str(chance.randrange(30)) for _ in range(3)),
    "version, 4 parts": lambda: ".".join(str(chance.randrange(30)) for _ in range(4)),
}
STATES: dict[str, Callable[[int], object]] = {
    "prose, a value in each 500 bytes": lambda size: "".join(
        SENTENCE * 5 + chance.choice([*PERSONAL.values()])() + ". " for _ in range(size // 470)
    ),
    "records of short fields": lambda size: [
        {"id": digits(8), "day": "2026-03-01", "email": PERSONAL["email"](), "total": 24.99} for _ in range(size // 82)
    ],
    "nothing but phone numbers": lambda size: ", ".join(phone() for _ in range(size // 16)),
}


async def main() -> None:
    redactor = Redactor(["email", "phone", "card", "iban", "ip"], {"member": regex.compile(r"M-\d{7}")}, "GB")

    async def redacted(text: str) -> str:
        return msgspec.json.decode(await redactor.redact(msgspec.json.encode(text)), type=str)

    for name, make in PERSONAL.items():
        results = [await redacted(f"It is {make()}, I think") for _ in range(SAMPLES)]
        missed = sum(not regex.fullmatch(r"It is <[A-Z]+_1>, I think", result) for result in results)
        print(f"{name}: {missed} of {SAMPLES} missed")
    for name, make in NEAR_MISSES.items():
        removed = sum(["<" in await redacted(f"It is {make()}, I think") for _ in range(SAMPLES)])
        print(f"{name}: {removed} of {SAMPLES} removed wrongly")
    for text in texts.MISSED + texts.REMOVED_WRONGLY:
        print(f"{text!r} becomes {await redacted(text)!r}")
    for name, make_state in STATES.items():
        for size in (1000, 10_000, 100_000, 1_000_000):
            print(f"{name}, {size:,} bytes: {await timed(redactor, msgspec.json.encode(make_state(size)))}")


async def timed(redactor: Redactor, state: bytes) -> str:
    seconds, delays = [], [0.0]
    for _ in range(3):
        started = time.perf_counter()
        task = asyncio.create_task(redactor.redact(state))
        while not task.done():
            asleep = time.perf_counter()
            await asyncio.wait([task], timeout=0.005)
            delays.append(time.perf_counter() - asleep - 0.005)
        if isinstance(task.exception(), GatewayError):
            return f"refused after {time.perf_counter() - started:.1f} s"
        seconds.append(time.perf_counter() - started)
    return f"{median(seconds) * 1000:.2f} ms; the loop was at most {max(delays) * 1000:.0f} ms late"


if __name__ == "__main__":
    uvloop.run(main())
