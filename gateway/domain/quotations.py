"""A request's own words may be personal, so only its caller sees them in an error, and no record keeps them."""

import re
from collections.abc import Container

import msgspec
from msgspec.structs import replace

from gateway.domain.errors import ErrorBody

_LEFT_OUT = "…"
_PLAIN_NAME = re.compile(r"(?!.*\d.*\d.*\d)<?[A-Za-z_$][\w.-]{0,59}>?", re.ASCII)
_PLACE = r"(?P<place> - at `\$[\w.\[\]]*`)?"
_QUOTING_MISTAKE = re.compile(
    rf"(?P<kind>Object contains unknown field|Invalid (?:enum )?value) [`'\"]?(?P<text>.*?)[`'\"]?{_PLACE}", re.DOTALL
)
_QUOTED = re.compile(r"""(?<![\w`])'(?:[^'\\]|\\.)*'|(?<!\S)"[^"']*'[^"]*\"""")  # as `quoted` writes it


def plain_name(name: str, otherwise: str = _LEFT_OUT) -> str:
    """The name if a program could have chosen it. An address or a number, put in the wrong place, is left out."""
    return name if _PLAIN_NAME.fullmatch(name) else otherwise


def mistake(error: msgspec.ValidationError) -> str:
    """What is wrong and where. The library's own message quotes a stray field or value, whatever it holds."""
    found = _QUOTING_MISTAKE.fullmatch(str(error))
    return f"{found['kind']} '{plain_name(found['text'])}'{found['place'] or ''}" if found else str(error)[:300]


def without_quotations(error: ErrorBody, questions: Container[str]) -> ErrorBody:
    """For a record. The names of the questions that are stored with it stay."""
    message = _QUOTED.sub(lambda it: it[0] if it[0][1:-1] in questions else f"'{_LEFT_OUT}'", error.message)
    return replace(error, message=message)
