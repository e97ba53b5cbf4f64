"""How long one state's redaction may run."""

import time
from collections.abc import Iterator

import regex

_SLICE_SECONDS = 0.0005
_PAUSE_SECONDS = 0.00005
_LONG_TEXT = 4096


class Allowance:
    """CPU seconds for the thread that makes it. Once they are used up, its methods raise `TimeoutError`."""

    def __init__(self, seconds: float, *, is_on_the_loop: bool) -> None:
        self._end: float | None = None  # set after the first slice, which spares most states a slow system call
        self._left = seconds
        self._is_on_the_loop = is_on_the_loop
        self._slice_end = time.monotonic() + _SLICE_SECONDS

    def check(self) -> None:
        if time.monotonic() < self._slice_end:
            return
        now = time.thread_time()
        self._end = self._end or now + self._left
        self._left = self._end - now
        if self._left <= 0:
            raise TimeoutError
        if not self._is_on_the_loop:
            time.sleep(_PAUSE_SECONDS)  # or the event loop would wait 5 ms for the GIL after each system call
        self._slice_end = time.monotonic() + _SLICE_SECONDS

    def matches(
        self, pattern: regex.Pattern[str], text: str, *, overlapped: bool = False
    ) -> Iterator[regex.Match[str]]:
        """For a pattern of ours, which takes linear time."""
        for match in pattern.finditer(text, overlapped=overlapped, concurrent=len(text) > _LONG_TEXT):
            self.check()
            yield match

    def matches_of_untrusted(self, pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
        """For a user's pattern, which may backtrack for ever on any text."""
        for match in pattern.finditer(text, timeout=self._left, concurrent=not self._is_on_the_loop):
            self.check()
            yield match
