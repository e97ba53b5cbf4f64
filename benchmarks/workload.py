"""What is asked, and the one right answer to it, so that every answer can be checked."""

import zlib
from typing import Any

import msgspec

OPTIONS = {
    "refund": "They want their money back",
    "lookup": "They ask about a particular order",
    "answer": "They have a general question",
    "human": "They want to talk to a person",
}
STEP = {"type": "choice", "instructions": "What does this customer need first?", "criteria": OPTIONS}
QUESTIONS = {"step": STEP, "urgent": {"type": "noul", "instructions": "The customer needs help right away"}}
SCHEMA = {
    "max_error": 0.05,
    "questions": {
        "step": {"type": "choice", "instructions": STEP["instructions"], "options": OPTIONS},
        "urgent": {"type": "yesNo", "instructions": QUESTIONS["urgent"]["instructions"]},
    },
}
MODEL = "jev-1.14.0"

_NAMES = tuple(OPTIONS)


class _Chosen(msgspec.Struct):
    choice: str


class _Answers(msgspec.Struct):
    step: _Chosen


class _Reply(msgspec.Struct):
    answers: _Answers


_REPLY = msgspec.json.Decoder(_Reply)


def message(number: int) -> str:
    return f"Ticket {number}: I was charged twice for my last order and I would like to know what happens next."


def long_message(number: int) -> str:
    """About 1 kB, with an address and a phone number to redact, and a date, a price and an order number to keep."""
    story = "The parcel came a week late, the box was crushed, and one of the two cups was broken. " * 10
    return (
        f"Ticket t{number:x}, from the contact form. Order 48213 of 2026-11-03 cost 49.90. {story}"
        "Write to buyer@example.com or call +44 20 7946 0958."
    )


def request_body(state: Any, questions: Any = QUESTIONS) -> bytes:
    return msgspec.json.encode({"model": "jev-latest", "state": state, "questions": questions})


def right_choice(state: Any) -> str:
    """It depends on the state's opening alone, which redaction leaves as it is."""
    return _NAMES[zlib.crc32(msgspec.json.encode(state)[:36]) % len(_NAMES)]


def given_choice(reply: bytes) -> str:
    return _REPLY.decode(reply).answers.step.choice


def reply_body(request: bytes) -> bytes:
    """A quarter of the yes/no answers are unsure, which gives escalation some work."""
    asked = msgspec.json.decode(request)
    choice = right_choice(asked["state"])
    shares = dict.fromkeys(OPTIONS, 0.03) | {choice: 0.91}
    by_type = {
        "choice": {"type": "choice", "choice": choice, "confidence": 0.88, "probabilities": shares},
        "noul": {"type": "noul", "noul": 0.4 if choice == "human" else 0.1},
    }
    answers = {name: by_type[question["type"]] for name, question in asked["questions"].items()}
    return msgspec.json.encode(
        {"model": MODEL, "answers": answers, "usage": {"input_tokens": 400, "output_tokens": 20}}
    )
