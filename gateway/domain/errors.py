"""Every way in which a request can fail, as callers see it."""

import math
from enum import Enum

import msgspec

from gateway.domain.caveats import Caveat
from gateway.domain.handoffs import HandoffNotice


class Reason(Enum):
    MALFORMED = "invalid_request", "malformed", 400
    UNKNOWN_MODEL = "invalid_request", "unknown_model", 400
    NOT_FOUND = "invalid_request", "not_found", 404
    WRONG_METHOD = "invalid_request", "method", 405
    SLOW_BODY = "invalid_request", "slow_body", 408
    CONFLICT = "invalid_request", "conflict", 409
    TOO_LARGE = "invalid_request", "too_large", 413
    UNSUPPORTED = "invalid_request", "unsupported", 422
    CONTENT_BLOCKED = "invalid_request", "content_blocked", 422
    REFUSED = "invalid_request", "refused", 422
    BAD_KEY = "unauthorized", "bad_key", 401
    QUESTIONS_NOT_ALLOWED = "unauthorized", "questions_not_allowed", 403
    SCOPE = "unauthorized", "scope", 403
    NOT_LOOPBACK = "unauthorized", "not_loopback", 403
    ORIGIN = "unauthorized", "origin", 403
    PROVIDER_KEY = "unauthorized", "provider_key", 502
    PROVIDER_LIMIT = "rate_limited", "provider", 429
    WORKSPACE_LIMIT = "rate_limited", "workspace", 429
    OVERLOADED = "rate_limited", "overloaded", 429
    BUDGET = "rate_limited", "budget", 402
    UNAVAILABLE = "upstream", "unavailable", 502
    TIMEOUT = "upstream", "timeout", 504
    INTERNAL = "upstream", "internal", 500
    MALFORMED_REPLY = "invalid_response", "malformed", 502
    MISMATCH = "invalid_response", "mismatch", 502

    def __init__(self, code: str, label: str, status: int) -> None:
        self.code = code
        self.label = label
        self.status = status


class ErrorBody(msgspec.Struct, omit_defaults=True):
    code: str
    reason: str
    message: str
    id: str | None = None
    handoff: HandoffNotice | None = None
    warnings: list[Caveat] = []  # only `handoff_refused`


class GatewayError(Exception):
    """`message` names the cause and the fix. It never holds a key, the state or a provider's words."""

    def __init__(self, reason: Reason, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_after = max(1, math.ceil(retry_after or 0)) if reason.status == 429 else None

    def body(self, decision_id: str | None = None) -> ErrorBody:
        return ErrorBody(self.reason.code, self.reason.label, self.message, decision_id)


def malformed(message: str) -> GatewayError:
    return GatewayError(Reason.MALFORMED, message)


def internal() -> GatewayError:
    return GatewayError(Reason.INTERNAL, "The gateway failed. Its log has the details.")


def quoted(name: str) -> str:
    """Someone else's text, short and escaped, for a message."""
    return repr(name if len(name) <= 60 else f"{name[:60]}…")
