"""The log: one JSON object a line, on standard error."""

import asyncio
import logging
import sys
from datetime import UTC, datetime
from typing import Any, cast

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger

Log = FilteringBoundLogger


class _StandardError:
    """The lines of one turn of the event loop share a system call."""

    def __init__(self) -> None:
        self._flush_is_due = False

    def info(self, line: bytes) -> None:
        sys.stderr.buffer.write(line)
        if not self._flush_is_due:
            try:
                asyncio.get_running_loop().call_soon(self._flush)
                self._flush_is_due = True
            except RuntimeError:  # on another thread
                sys.stderr.buffer.flush()

    warning = error = info

    def _flush(self) -> None:
        self._flush_is_due = False
        sys.stderr.buffer.flush()


def make_log(level: int = logging.INFO) -> Log:
    wrapper = structlog.make_filtering_bound_logger(level)
    return cast(Log, structlog.wrap_logger(_StandardError(), [_render], wrapper).bind())


def _render(_logger: Any, level: str, fields: EventDict) -> bytes:
    return msgspec.json.encode({"time": datetime.now(UTC), "level": level, "event": fields["event"], **fields}) + b"\n"
