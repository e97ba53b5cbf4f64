"""What a request in every other vendor's format comes down to: a state, its own questions and perhaps images."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import Raw

from gateway.api.formats.images import Asset, read_images
from gateway.api.http.body import too_large
from gateway.api.http.exchange import Exchange
from gateway.api.http.headers import cache_use
from gateway.domain.json_text import compact_state
from gateway.domain.questions import QuestionSet
from gateway.pipeline.ask import Ask
from gateway.workspaces.workspace import Workspace

T = TypeVar("T")


def read_ask(
    exchange: Exchange,
    workspace: Workspace,
    state: bytes | Raw,
    questions: Raw,
    question_reader: Callable[[bytes, int], tuple[QuestionSet, T]],
    assets: dict[str, Asset],
    parts: Mapping[str, bytes] = {},
) -> tuple[Ask, T]:
    """An `Ask` for the format to add its own fields to, and what else its `question_reader` found."""
    limit = exchange.config.limits.body_bytes
    if len(state) + len(questions) > limit:  # the larger limit on a body is for its images alone
        raise too_large(limit)
    compact = compact_state(state)
    asked, found = exchange.questions(workspace, question_reader, questions)
    images = read_images(assets, compact, asked, parts)
    return Ask(state=compact, questions=asked, images=images, cache=cache_use(exchange.headers)), found
