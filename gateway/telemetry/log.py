"""The log: one JSON object a line, on standard error."""

import asyncio
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from gateway.telemetry.scrubbing import crash_site

Log = FilteringBoundLogger


class _StandardError:
    """The lines of one turn of the event loop share a system call. A log that cannot be written stops nothing."""

    def __init__(self) -> None:
        self._flush_is_due = False

    def info(self, line: bytes) -> None:
        try:
            sys.stderr.buffer.write(line)
        except OSError:
            return
        if not self._flush_is_due:
            try:
                asyncio.get_running_loop().call_soon(self._flush)
                self._flush_is_due = True
            except RuntimeError:  # on another thread
                self._flush()

    warning = error = info

    def _flush(self) -> None:
        self._flush_is_due = False
        with suppress(OSError):
            sys.stderr.buffer.flush()


class LibraryLines(logging.Handler):
    """Libraries' warnings as our own lines, less their arguments and exceptions' words, which could hold a state."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        crash = {"crash": crash_site(error)} if record.exc_info and (error := record.exc_info[1]) else {}
        self._log.warning(str(record.msg).partition("\n")[0], library=record.name, **crash)


def make_log(level: int = logging.INFO) -> Log:
    wrapper = structlog.make_filtering_bound_logger(level)
    return cast(Log, structlog.wrap_logger(_StandardError(), [_render], wrapper).bind())


def _render(_logger: Any, level: str, fields: EventDict) -> bytes:
    return msgspec.json.encode({"time": datetime.now(UTC), "level": level, "event": fields["event"], **fields}) + b"\n"
