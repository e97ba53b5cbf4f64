"""A text often quotes JSON, such as a tool's result, whose own escapes would hide what it holds."""

from bisect import bisect_right

import regex

from gateway.domain.redaction.allowance import Allowance

_ESCAPE = regex.compile(r"\\(?<!\\\\)\\*+(?:u(?P<code>[0-9a-fA-F]{4})|(?P<letter>[nrt/]))")  # quoted once or more
_MEANINGS = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}


class Unescaped:
    """`text` has each escape replaced by its character."""

    def __init__(self, written: str, allowance: Allowance) -> None:
        parts = []
        self._positions, self._written_positions = [0], [0]  # of the start, and of the end of each escape
        for escape in allowance.matches(_ESCAPE, written):
            character = chr(int(escape["code"], 16)) if escape["code"] else _MEANINGS[escape["letter"]]
            parts.append(written[self._written_positions[-1] : escape.start()] + character)
            self._positions.append(self._positions[-1] + len(parts[-1]))
            self._written_positions.append(escape.end())
        self.text = "".join(parts) + written[self._written_positions[-1] :]

    def as_written(self, position: int) -> int:
        index = bisect_right(self._positions, position) - 1
        return self._written_positions[index] + position - self._positions[index]
