"""What a decision model is asked. The structs encode to TypeSafe's format, which most hosts share."""

from typing import Any

import msgspec
from msgspec import Struct

Content = str | dict[str, Any] | list[Any]


class _Strict(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class YesNoCriteria(_Strict, frozen=True):
    true: Content | None = None
    false: Content | None = None


class YesNo(_Strict, frozen=True, tag="noul"):
    """A statement that is true or false of the state."""

    instructions: Content | None = None
    criteria: YesNoCriteria | None = None


class Choice(_Strict, frozen=True, kw_only=True, tag="choice"):
    """One of several options: `criteria` maps each name to its description. Order sways the model."""

    instructions: Content | None = None
    criteria: dict[str, Content | None]


class Score(_Strict, frozen=True, kw_only=True, tag="score"):
    """A place on a scale: `criteria` describes its levels, lowest first."""

    instructions: Content | None = None
    criteria: list[Content]


class Box(_Strict, frozen=True, tag="box"):
    """Where something is in an image."""

    instructions: Content | None = None


Question = YesNo | Choice | Score | Box


class Image(Struct, frozen=True):
    format: str  # "png" or "jpeg"
    data: bytes


class Request(Struct, frozen=True, kw_only=True):
    """One state and its questions, already checked against the gateway's limits."""

    state_json: bytes  # a string, object or array, with the caller's key order and digits
    questions: dict[str, Question]
    questions_json: bytes  # `questions`, encoded once for all the calls that share them
    images: dict[str, Image] = {}  # by the placeholder that stands for each in the text
    long_context: bool = False
    scales: dict[str, dict[str, int | float]] = {}  # for each score, the numbers that the caller gives its levels

    @property
    def state_text(self) -> str:
        """A string state as it is, any other as JSON text."""
        if self.state_json.startswith(b'"'):
            return msgspec.json.decode(self.state_json, type=str)
        return self.state_json.decode()


def as_text(content: Content) -> str:
    """Instructions or a description for a host that takes only text."""
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def outcome_count(question: Question) -> int | None:
    """How many options or levels the question has, if it is of a kind that has any."""
    return len(question.criteria) if isinstance(question, Choice | Score) else None
