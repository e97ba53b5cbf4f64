"""Rewriting one state. Only the strings and numbers that hold personal data change."""

import re

import msgspec
import regex

from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.finders import DIGIT_OR_AT, Finder, card_number
from gateway.domain.redaction.plain_text import PlainText

Finders = dict[str, Finder]  # by the label of their placeholders
_Span = tuple[int, int, str, str]  # start, end, label and value

_STRING_OR_LONG_INTEGER = regex.compile(
    rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|(?<=[:,\[])(?P<digits>[0-9]{13,19}+)(?:\.0++)?+(?=[,\]}])'
)
_PLACEHOLDER = re.compile(rb"(?:<|\\u003[cC])([A-Z0-9_-]{1,80})(?:>|\\+u003[eE])")  # Go escapes < and >


class Rewriter:
    def __init__(self, state_json: bytes, patterns: Finders, kinds: Finders, allowance: Allowance) -> None:
        self._state_json = state_json
        self._patterns = [*patterns.items()]
        self._all_finders = [*patterns.items(), *kinds.items()]  # where two find the same text, the first names it
        self._finds_cards = "CARD" in kinds
        self._allowance = allowance
        self._placeholders: dict[tuple[str, str], str] = {}
        self._counts: dict[str, int] = {}
        may_hold_some = b"<" in state_json or b"\\" in state_json
        self._already_in_state = set(_PLACEHOLDER.findall(state_json) if may_hold_some else ())

    def rewritten(self) -> bytes:
        state = self._state_json
        if state.startswith(b'"'):
            return self._for_string(state) or state
        output, copied = bytearray(), 0
        replacements: dict[bytes, bytes | None] = {}  # keys, and many values, occur again and again
        written_keys: dict[bytes, bytes] = {}  # by their replacements
        for token in _STRING_OR_LONG_INTEGER.finditer(state, concurrent=False):
            self._allowance.check()
            written = token[0]
            if written not in replacements:
                digits = token["digits"]
                replacements[written] = self._for_integer(digits) if digits else self._for_string(written)
            if replacement := replacements[written]:
                is_key = state.startswith(b":", token.end())
                if is_key and written_keys.setdefault(replacement, written) != written:
                    # Two spellings of one value must stay two keys, or one would overwrite the other.
                    replacement = self._for_string(written, spelling=written.decode()) or replacement
                output += state[copied : token.start()] + replacement
                copied = token.end()
        return bytes(output) + state[copied:] if copied else state

    def _for_integer(self, digits: bytes) -> bytes | None:
        number = card_number(digits.decode()) if self._finds_cards else None
        return msgspec.json.encode(self._placeholder("CARD", number)) if number else None

    def _for_string(self, written: bytes, spelling: str = "") -> bytes | None:
        text: str = msgspec.json.decode(written)
        found = self._find(text)
        if not found:
            return None
        parts, copied = [], 0
        for start, end, label, value in sorted(found, key=lambda span: (span[0], -span[1])):
            self._allowance.check()
            if end > copied:  # of two values that overlap, no part of either may remain
                parts += [text[copied:start], self._placeholder(label, value + spelling)]
                copied = end
        return msgspec.json.encode("".join(parts) + text[copied:])

    def _find(self, text: str) -> list[_Span]:
        plain = PlainText(text, self._allowance)
        may_hold_a_kind = DIGIT_OR_AT.search(plain.text, concurrent=False)
        found = self._find_with(self._all_finders if may_hold_a_kind else self._patterns, plain.text)
        if plain.text == text:
            return found
        found = [(*plain.as_written(start, end), label, value) for start, end, label, value in found]
        return found + self._find_with(self._patterns, text)  # a user's pattern may be looking for a backslash

    def _find_with(self, finders: list[tuple[str, Finder]], text: str) -> list[_Span]:
        return [
            (start, end, label, value) for label, find in finders for start, end, value in find(text, self._allowance)
        ]

    def _placeholder(self, label: str, value: str) -> str:
        while (label, value) not in self._placeholders:
            self._counts[label] = self._counts.get(label, 0) + 1
            name = f"{label}_{self._counts[label]}"
            if name.encode() not in self._already_in_state:
                self._placeholders[label, value] = f"<{name}>"
        return self._placeholders[label, value]
