"""Pinned schemas and routers."""

from typing import Literal

from msgspec import Struct

from gateway.domain.question_format import ChoiceQuestion, Options, read_questions
from gateway.domain.questions import QuestionSet

DEFAULT_THRESHOLD = 0.7
ROUTER_THRESHOLD = 0.5
BRANCH = "branch"  # the id of a router's one question

OnLowConfidence = Literal["default", "ask_human"]


class Routing(Struct, frozen=True):
    default: str
    on_low_confidence: OnLowConfidence


class Schema(Struct, frozen=True, kw_only=True):
    name: str
    version: int
    label: str  # name@version
    description: str | None
    questions: QuestionSet
    thresholds: dict[str, float]
    max_errors: dict[str, float] = {}  # the error target of each question that has one
    model: str | None
    routing: Routing | None  # set for routers


def router_questions(branches: Options) -> QuestionSet:
    return read_questions({BRANCH: ChoiceQuestion("What is the user's latest message about?", branches)})
