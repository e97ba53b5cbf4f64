"""The warnings that a reply can carry. They are public, and stored."""

from typing import Literal

from msgspec import Struct


class Caveat(Struct, frozen=True):
    code: Literal[
        "truncated",
        "possibly_billed",
        "stated_probabilities",
        "escalation_failed",
        "handoff_refused",
        "error_target_broken",
    ]
    message: str
