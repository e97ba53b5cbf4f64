"""Making others' words fit for the log, where no key and no state may appear."""

import re
import traceback

import msgspec

from providers import Request

_WORD = re.compile(r"\w+")
_ESCAPED_TEXT = re.compile(r"\S*(\\|%[0-9a-fA-F]{2}|&#)\S*")  # as JSON, a URL or a page would spell the state
_MOST_CHARACTERS = 300


def scrubbed(said: str, request: Request, api_key: str | None) -> str:
    """A provider's words, less every word that is also in the state or the key: an echo takes any form."""
    if not said:
        return ""
    unescaped = msgspec.json.encode(msgspec.json.decode(request.state_json))
    private = b" ".join({request.state_json, unescaped, (api_key or "").encode()}).decode().casefold()
    plain = _ESCAPED_TEXT.sub("…", said[:_MOST_CHARACTERS])
    return _WORD.sub(lambda word: "…" if word[0].casefold() in private else word[0], plain)


def crash_site(error: BaseException) -> str:
    """An unexpected exception's type and frames. Its message could hold anything, so it is left out."""
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__} at {' < '.join(reversed(frames[-6:]))}"
