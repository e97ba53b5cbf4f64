"""From messages as agents hold them to the little that a router's model reads."""

from typing import Any

import msgspec
from msgspec import Struct

from gateway.domain.errors import malformed

_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


class Message(Struct):
    """`content` is text, a list of parts, or null. Roles other than user and assistant are skipped."""

    role: str | None = None
    content: str | list[Any] | dict[str, Any] | None = None


def router_state(messages: list[Message]) -> bytes:
    """The last user message and the last assistant reply, in the order they were said."""
    latest: dict[str, str] = {}
    for message in reversed(messages):
        speaker = _SPEAKERS.get((message.role or "").lower())
        if speaker is None or speaker in latest:
            continue
        parts = message.content if isinstance(message.content, list) else [message.content]
        if text := "\n".join(filter(None, map(_text, parts))).strip():
            latest[speaker] = text
        elif speaker == "user" and any(map(_is_media, parts)):
            # Routing on the message before it would answer another question than the one asked.
            raise malformed("The last user message in `messages` has no text, and a router reads only text.")
    if "user" not in latest:
        raise malformed('`messages` has no user message with text: add {"role": "user", "content": "…"}.')
    return msgspec.json.encode([{"role": role, "content": text} for role, text in reversed(latest.items())])


def _text(part: Any) -> str | None:
    if isinstance(part, dict) and part.get("type", "text") in ("text", "input_text", "output_text"):
        part = part.get("text")
    return part if isinstance(part, str) else None


def _is_media(part: Any) -> bool:
    return isinstance(part, dict) and _text(part) is None and part.get("type") != "tool_result"
