"""Removing keys and states from text that others wrote, so that it can be logged."""

import re
import traceback

import msgspec

from providers import Request

_WORD = re.compile(r"\w+")
_ESCAPED_TEXT = re.compile(r"\S*(\\|%[0-9a-fA-F]{2}|&#)\S*")  # an echo of the state in JSON, URL or HTML escapes
_MAX_CHARACTERS = 300
_MAX_SEARCHED_BYTES = 32 * 1024
_ERROR_WORD = re.compile(
    r"a|allowed|an|and|at|authentication|bad|billing|blocked|body|busy|bytes|capacity|code|connection|content|context"
    r"|credits?|denied|detail|entity|error|exceed(ed|s)|failed|for|forbidden|found|gateway|in|input|insufficient"
    r"|internal|invalid|is|key|large|later|length|limit(ed)?|long|many|max(imum)?|message|model|no|not|of|or|out"
    r"|overloaded|payload|policy|quota|rate|requests?|retry|server|service|size|state|the|timed|timeout|to|tokens?|too"
    r"|type|unauthorized|unavailable|unknown|unsupported|upstream",
    re.IGNORECASE,
)


def scrubbed(said: str, request: Request, api_key: str | None) -> str:
    """A provider's message without any word that is also in the state or the key, since it may quote either.

    Searching a large state for each word would stall other requests, so then only common words of errors are kept.
    """
    if not said:
        return ""
    plain = _ESCAPED_TEXT.sub("…", said[:_MAX_CHARACTERS])
    if len(request.state_json) > _MAX_SEARCHED_BYTES:
        return _WORD.sub(lambda word: word[0] if all(map(_ERROR_WORD.fullmatch, word[0].split("_"))) else "…", plain)
    unescaped = msgspec.json.encode(msgspec.json.decode(request.state_json))
    private = b" ".join({request.state_json, unescaped, (api_key or "").encode()}).decode().casefold()
    return _WORD.sub(lambda word: "…" if word[0].casefold() in private else word[0], plain)


def crash_site(error: BaseException) -> str:
    """An unexpected exception's type and frames. Its message could hold anything, so it is left out."""
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__} at {' < '.join(reversed(frames[-6:]))}"
