"""Rewriting one state. Only the strings and numbers that hold personal data change."""

import re
from collections import Counter

import msgspec
import regex

from gateway.domain.redaction.allowance import Allowance
from gateway.domain.redaction.finders import Finder, card_number

_STRING_OR_LONG_INTEGER = regex.compile(
    rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|(?<=[:,\[])(?P<digits>[0-9]{13,19}+)(?:\.0++)?+(?=[,\]}])'
)
_PLACEHOLDER = re.compile(rb"(?:<|\\u003[cC])([A-Z0-9_-]{1,80})(?:>|\\u003[eE])")  # Go escapes < and >


class Rewriter:
    def __init__(self, state_json: bytes, finders: list[tuple[str, Finder]], allowance: Allowance) -> None:
        """`finders` are named by the label of their placeholders."""
        self._state_json = state_json
        self._finders = finders
        self._allowance = allowance
        self._finds_cards = any(label == "CARD" for label, _ in finders)
        self._placeholders: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._already_in_state = set(_PLACEHOLDER.findall(state_json))

    def rewritten(self) -> bytes:
        state, output, copied = self._state_json, bytearray(), 0
        replacements: dict[bytes, bytes | None] = {}  # keys, and many values, occur again and again
        for token in _STRING_OR_LONG_INTEGER.finditer(state, concurrent=False):
            self._allowance.check()
            written = token[0]
            if written not in replacements:
                digits = token["digits"]
                replacements[written] = self._for_integer(digits) if digits else self._for_string(written)
            if replacement := replacements[written]:
                output += state[copied : token.start()] + replacement
                copied = token.end()
        return bytes(output) + state[copied:] if copied else state

    def _for_integer(self, digits: bytes) -> bytes | None:
        number = card_number(digits.decode()) if self._finds_cards else None
        return msgspec.json.encode(self._placeholder("CARD", number)) if number else None

    def _for_string(self, written: bytes) -> bytes | None:
        text: str = msgspec.json.decode(written)
        found = [
            (start, end, label, value)
            for label, find in self._finders
            for start, end, value in find(text, self._allowance)
        ]
        if not found:
            return None
        parts, copied = [], 0
        for start, end, label, value in sorted(found, key=lambda span: (span[0], -span[1])):
            self._allowance.check()
            if end > copied:  # of two values that overlap, no part of either may remain
                parts += [text[copied:start], self._placeholder(label, value)]
                copied = end
        return msgspec.json.encode("".join(parts) + text[copied:])

    def _placeholder(self, label: str, value: str) -> str:
        while (label, value) not in self._placeholders:
            self._counts[label] += 1
            name = f"{label}_{self._counts[label]}"
            if name.encode() not in self._already_in_state:
                self._placeholders[label, value] = f"<{name}>"
        return self._placeholders[label, value]
