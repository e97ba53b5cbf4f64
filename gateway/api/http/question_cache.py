"""Callers send the same few sets of questions again and again, so each is checked, encoded and hashed once."""

from collections import defaultdict
from collections.abc import Callable
from threading import Lock
from typing import Any, TypeVar

from cachetools import FIFOCache

T = TypeVar("T")

_BYTES_PER_WORKSPACE = 256 * 1024
_MAX_ENTRY_BYTES = 64 * 1024
_ENTRY_OVERHEAD = 256


class QuestionCache:
    """Each workspace has its own space, so that none can push out another's entries."""

    def __init__(self) -> None:
        self._by_workspace: defaultdict[str, FIFOCache[object, tuple[Any, int]]] = defaultdict(
            lambda: FIFOCache(_BYTES_PER_WORKSPACE, getsizeof=lambda entry: entry[1])
        )
        self._lock = Lock()  # large bodies are read on another thread

    def read(self, workspace: str, reader: Callable[[bytes, int], T], text: bytes, max_questions: int) -> T:
        if len(text) > _MAX_ENTRY_BYTES:
            return reader(text, max_questions)
        key = reader, text, max_questions
        with self._lock:
            entry: tuple[T, int] | None = self._by_workspace[workspace].get(key)
        if entry is None:
            entry = reader(text, max_questions), len(text) + _ENTRY_OVERHEAD
            with self._lock:
                self._by_workspace[workspace][key] = entry
        return entry[0]
