"""The log: one JSON object a line, on standard error."""

import asyncio
import atexit
import logging
import os
import select
import threading
import time
from datetime import UTC, datetime
from typing import Any

import msgspec

from gateway.telemetry.scrubbing import crash_site

MAX_WAITING_BYTES = 4 * 1024 * 1024
_STANDARD_ERROR = 2
_RETRY_SECONDS = 0.01
_FINAL_FLUSH_SECONDS = 2


class Log:
    """Never waits for whoever reads it: lines queue in memory up to a limit, and are then dropped and counted."""

    def __init__(self, level: int, descriptor: int) -> None:
        self.dropped = 0
        self._dropped_and_reported = 0
        self._level = level
        self._descriptor = descriptor
        self._waiting = bytearray()
        self._lock = threading.RLock()  # the ledger's threads log too
        self._flush_is_due_on: asyncio.AbstractEventLoop | None = None

    def info(self, event: str, /, **fields: Any) -> None:
        if self._level <= logging.INFO:
            self._add(_line("info", event, fields))

    def warning(self, event: str, /, **fields: Any) -> None:
        if self._level <= logging.WARNING:
            self._add(_line("warning", event, fields))

    def error(self, event: str, /, **fields: Any) -> None:
        self._add(_line("error", event, fields))

    def flush(self, seconds: float = _FINAL_FLUSH_SECONDS) -> None:
        """Write what is waiting, giving a slow reader this long to take it."""
        deadline = time.monotonic() + seconds
        while not self._write_waiting() and time.monotonic() < deadline:
            time.sleep(_RETRY_SECONDS)

    def _add(self, line: bytes) -> None:
        with self._lock:
            if len(self._waiting) < MAX_WAITING_BYTES:
                self._waiting += line
            else:
                self.dropped += 1
        if (due_on := self._flush_is_due_on) and due_on.is_running():
            return  # the lines of one turn of the loop are written together
        try:
            loop = self._flush_is_due_on = asyncio.get_running_loop()
        except RuntimeError:
            self._write_waiting()
        else:
            loop.call_soon(self._flush_on, loop)

    def _flush_on(self, loop: asyncio.AbstractEventLoop) -> None:
        self._flush_is_due_on = None
        if not self._write_waiting():
            self._flush_is_due_on = loop
            loop.call_later(_RETRY_SECONDS, self._flush_on, loop)

    def _write_waiting(self) -> bool:
        """False if the reader is behind, and lines are still waiting."""
        waiting = self._waiting
        with self._lock:
            try:
                # A pipe that is ready takes PIPE_BUF bytes without blocking. Making it non-blocking
                # instead would affect every other process that shares it, such as the shell.
                while waiting and select.select((), (self._descriptor,), (), 0)[1]:
                    whole_lines = waiting.rfind(b"\n", 0, select.PIPE_BUF) + 1
                    del waiting[: os.write(self._descriptor, waiting[: whole_lines or select.PIPE_BUF])]
                    if not waiting and (count := self.dropped - self._dropped_and_reported):
                        self._dropped_and_reported = self.dropped
                        waiting += _line("warning", "log lines were dropped", {"count": count})
            except BlockingIOError:
                pass
            except OSError:  # the reader has gone, or the disk is full
                self.dropped += waiting.count(b"\n")
                waiting.clear()
            return not waiting


class LibraryLines(logging.Handler):
    """Logs libraries' warnings without their arguments or exception messages, which could hold a state."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        crash = {"crash": crash_site(error)} if record.exc_info and (error := record.exc_info[1]) else {}
        self._log.warning(str(record.msg).partition("\n")[0], library=record.name, **crash)


def make_log(level: int = logging.INFO) -> Log:
    log = Log(level, _STANDARD_ERROR)
    atexit.register(log.flush)
    return log


def _line(level: str, event: str, fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode({"time": datetime.now(UTC), "level": level, "event": event, **fields}) + b"\n"
