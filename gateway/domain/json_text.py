"""Reading callers' JSON strictly, with errors that name the cause and never quote the text."""

import re
from array import array
from itertools import accumulate
from typing import TypeVar

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from gateway.domain.errors import malformed
from gateway.domain.quotations import mistake

T = TypeVar("T")

MAX_NESTING = 64

_ANY = Decoder()
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_HALF_CHARACTER = re.compile(
    rb"\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]",  # a surrogate without its partner
    re.IGNORECASE,
)
_NOT_FINITE = re.compile(rb"[:,\[]\s*-?(Infinity|NaN)\s*[,\]}]")


def decode(decoder: Decoder[T], text: bytes | Raw, what: str) -> T:
    try:
        return decoder.decode(text)
    except msgspec.ValidationError as error:
        raise malformed(f"{what}: {mistake(error)}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise malformed(f"{what} {_why_not_json(bytes(text), error)}.") from None
    except RecursionError:
        raise malformed(f"{what} is nested more than {MAX_NESTING} levels deep: flatten it.") from None


def compact_state(raw: bytes | Raw) -> bytes:
    """The state as it goes upstream: without whitespace, and otherwise byte for byte as it came."""
    text = bytes(raw)
    if not text.startswith(b'"'):
        check_nesting(text, "`state`")
    decode(_ANY, text, "`state`")  # skipping over raw JSON checks neither its UTF-8 nor its numbers
    if text.startswith(b'"'):
        return text
    if text.startswith((b"{", b"[")):
        return msgspec.json.format(text, indent=-1)
    return b'"%b"' % text  # providers take no bare number, boolean or null


def check_nesting(text: bytes, what: str, enclosing: int = 0) -> None:
    limit = MAX_NESTING + enclosing
    if text.count(b"{") + text.count(b"[") <= limit:
        return
    structure = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    brackets = b"".join(structure.replace(b'""', b"").split(b'"')[::2])
    if max(accumulate(array("b", brackets.translate(_DEPTH_STEPS))), default=0) > limit:
        raise malformed(f"{what} is nested more than {MAX_NESTING} levels deep: flatten it.")


def _why_not_json(text: bytes, error: Exception) -> str:
    if not text.strip():
        return "is empty: send a JSON object"
    text = text[:1_000_000]  # a longer search would hold up every other request
    if _HALF_CHARACTER.search(text.replace(b"\\\\", b"")):
        return "holds half a character (a lone surrogate, as from a cut emoji): cut text between characters"
    if _NOT_FINITE.search(text):
        return "holds Infinity or NaN, which JSON does not have: send a finite number or a string"
    if isinstance(error, UnicodeDecodeError):
        return "is not valid UTF-8"
    return f"is not valid UTF-8 JSON ({error})"
