"""A text as a person would read it, so that neither an encoding nor a keyboard hides what it holds."""

import html
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

import regex

from gateway.domain.redaction.allowance import Allowance

_MAX_NESTING = 3  # as of a URL in a web page in a tool's JSON
_BRACKETED_SIGN = regex.compile(r"[\[(](?i:(?P<at>at|@)|dot|\.)[\])]")


class _Encoding(NamedTuple):
    may_be_in: Callable[[str], bool]  # takes a fraction of the pattern's time
    pattern: regex.Pattern[str]
    decode: Callable[[regex.Match[str]], str]


class _Escape(NamedTuple):
    start: int
    end: int
    written_start: int
    written_end: int


_ENCODINGS = (
    _Encoding(  # JSON's and Python's escapes, quoted once or more
        lambda text: "\\" in text,
        regex.compile(r"\\(?<!\\\\)\\*+(?:u(?P<code>[0-9a-fA-F]{4})|x(?P<code>[0-9a-fA-F]{2})|(?P<letter>[nrt/]))"),
        lambda it: chr(int(it["code"], 16)) if it["code"] else "\n\r\t/"["nrt/".index(it["letter"])],
    ),
    _Encoding(  # Markdown's
        lambda text: "\\" in text, regex.compile(r"\\([@._+-])"), lambda it: it[1]
    ),
    _Encoding(  # a mail's source wraps a long line with =, even inside a word
        lambda text: "=\n" in text or "=\r" in text, regex.compile(r"=(?<=.{70})\r?\n"), lambda _: ""
    ),
    _Encoding(  # a URL's, one character at a time
        lambda text: "%" in text,
        regex.compile(r"(?i)%(?:0[9ad]|[2-7][0-9a-f]|[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3})"),
        lambda it: unquote(it[0]),
    ),
    _Encoding(  # HTML's
        lambda text: "&" in text,
        regex.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]{2,16});"),
        lambda it: html.unescape(it[0]),
    ),
    _Encoding(  # ana [at] example [dot] com
        lambda text: ("[" in text or "(" in text) and bool(_BRACKETED_SIGN.search(text, concurrent=False)),
        regex.compile(rf" ?{_BRACKETED_SIGN.pattern} ?"),
        lambda it: "@" if it["at"] else ".",
    ),
    _Encoding(  # characters that are not shown, such as a soft hyphen
        lambda text: not text.isascii(), regex.compile(r"[\p{Cf}\ufe00-\ufe0f\u20e3]+"), lambda _: ""
    ),
)
# Japanese keyboards type a long vowel's mark for a dash. After kana, it is part of a word.
_BAR_AS_DASH = regex.compile(r"[\u30fc\uff70\u2500\u2501](?<=[0-9A-Za-z)] ?.)|\u4e00(?<=[0-9].)(?=[0-9])")
# They also type a full stop for a domain's dot, and a middle dot inside a phone number. Elsewhere, those separate.
_STOP_AS_DOT = regex.compile(
    r"\u3002(?<=@[A-Za-z0-9-]{1,63}.)"
    r"|\u30fb(?:(?<=(?<![\d-])0\d{1,4}.)(?=\d{1,4}\u30fb\d{4})|(?<=0\d{1,4}\u30fb\d{1,4}.)(?=\d{4}))"
)
# A form sends a space as +, which in an email address is a real one.
_PLUS_AS_SPACE = regex.compile(r"\+(?<=[\w)]\+)(?<==\S{1,80})(?=[\w(])(?![\w.+-]{1,64}@)")


class PlainText:
    """`text` has each escape replaced by its character, and each variant of an ASCII character by that one."""

    def __init__(self, written: str, allowance: Allowance) -> None:
        self.text = written
        self._layers: list[list[_Escape]] = []
        for _ in range(_MAX_NESTING):
            encoded = self.text
            for encoding in _ENCODINGS:
                if encoding.may_be_in(self.text):
                    self._decode(encoding, allowance)
            if self.text == encoded:
                break
        if not self.text.isascii():
            self.text = _STOP_AS_DOT.sub(".", _BAR_AS_DASH.sub("-", self.text.translate(_ascii_of_variants())))
        if "+" in self.text and "=" in self.text:
            self.text = _PLUS_AS_SPACE.sub(" ", self.text)

    def as_written(self, start: int, end: int) -> tuple[int, int]:
        for escapes in reversed(self._layers):
            start, end = _source(escapes, start)[0], _source(escapes, end - 1)[1]
        return start, end

    def _decode(self, encoding: _Encoding, allowance: Allowance) -> None:
        parts, escapes = [], [_Escape(0, 0, 0, 0)]
        for match in allowance.matches(encoding.pattern, self.text):
            before, meaning = self.text[escapes[-1].written_end : match.start()], encoding.decode(match)
            start = escapes[-1].end + len(before)
            parts += [before, meaning]
            escapes.append(_Escape(start, start + len(meaning), *match.span()))
        if parts:
            self.text = "".join(parts) + self.text[escapes[-1].written_end :]
            self._layers.append(escapes)


def _source(escapes: list[_Escape], position: int) -> tuple[int, int]:
    """The start and end of what the character at this position was decoded from."""
    escape = escapes[bisect_right(escapes, position, key=lambda escape: escape.start) - 1]
    if position < escape.end:
        return escape.written_start, escape.written_end
    start = escape.written_end + position - escape.end
    return start, start + 1


@cache
def _ascii_of_variants() -> dict[int, str]:
    """Unicode's own normal form would also join a footnote's ² to the number before it."""
    wide_small_and_bold = (*range(0xFF01, 0xFF5F), *range(0xFE50, 0xFE6C), *range(0x1D400, 0x1D6A4))
    letters = {code: unicodedata.normalize("NFKC", chr(code)) for code in wide_small_and_bold}
    digits = {code: str(int(chr(code))) for code in range(0x80, 0x20000) if chr(code).isdecimal()}
    spaces = dict.fromkeys((*range(0x2000, 0x200B), 0x202F, 0x3000), " ")
    return letters | digits | spaces | dict.fromkeys((0x2010, 0x2011, 0x2043, 0x2212), "-")
