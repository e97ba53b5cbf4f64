"""Pinned schemas and routers."""

import hashlib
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
    automatic: frozenset[str] = frozenset()  # the questions whose threshold the gateway chooses; they have 1 above
    always_unsure: dict[str, frozenset[str]] = {}  # by question, the options that are never accepted
    model: str | None
    routing: Routing | None  # set for routers
    file_name: str = ""
    file_text: str = ""

    @property
    def may_hand_off(self) -> bool:
        return self.routing is None or self.routing.on_low_confidence == "ask_human"

    def terms(self, question: str) -> str:
        """Changes whenever what the labels showed about a question may no longer apply."""
        threshold = "auto" if question in self.automatic else self.thresholds.get(question)
        never = sorted(self.always_unsure.get(question, ()))
        said = (self.questions.fingerprint, threshold, self.max_errors.get(question), never)
        return hashlib.sha256(repr(said).encode()).hexdigest()[:16]


def router_questions(branches: Options) -> QuestionSet:
    return read_questions({BRANCH: ChoiceQuestion("What is the user's latest message about?", branches)})
