"""The log: one JSON object a line, on standard error."""

import logging
import sys
from datetime import UTC, datetime
from typing import Any, cast

import msgspec
import structlog
from structlog.typing import EventDict, FilteringBoundLogger

Log = FilteringBoundLogger


def make_log(level: int = logging.INFO) -> Log:
    wrapper = structlog.make_filtering_bound_logger(level)
    return cast(Log, structlog.wrap_logger(structlog.BytesLogger(sys.stderr.buffer), [_render], wrapper).bind())


def _render(_logger: Any, level: str, fields: EventDict) -> bytes:
    return msgspec.json.encode({"time": datetime.now(UTC), "level": level, "event": fields["event"], **fields})
