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


def request_body(state: Any, questions: Any = QUESTIONS) -> bytes:
    return msgspec.json.encode({"model": "jev-latest", "state": state, "questions": questions})


def right_choice(state: Any) -> str:
    return _NAMES[zlib.crc32(msgspec.json.encode(state)) % len(_NAMES)]


def given_choice(reply: bytes) -> str:
    return _REPLY.decode(reply).answers.step.choice


def reply_body(request: bytes) -> bytes:
    asked = msgspec.json.decode(request)
    choice = right_choice(asked["state"])
    shares = dict.fromkeys(OPTIONS, 0.03) | {choice: 0.91}
    by_type = {
        "choice": {"type": "choice", "choice": choice, "confidence": 0.88, "probabilities": shares},
        "noul": {"type": "noul", "noul": 0.1},
    }
    answers = {name: by_type[question["type"]] for name, question in asked["questions"].items()}
    return msgspec.json.encode(
        {"model": MODEL, "answers": answers, "usage": {"input_tokens": 400, "output_tokens": 20}}
    )
