from typing import Literal, get_args

import httpx
import msgspec

from decide_client._headers import HANDOFF_HEADER

Code = Literal["invalid_request", "unauthorized", "rate_limited", "upstream", "invalid_response"]

CODES: tuple[Code, ...] = get_args(Code)


class DecideError(Exception):
    """A decision failed. `code` is always one of five; `reason` says more, and new ones may appear."""

    def __init__(
        self,
        code: Code,
        reason: str,
        message: str,
        *,
        retryable: bool = False,
        status: int | None = None,
        id: str | None = None,
        retry_after: float | None = None,
        handoff: str | None = None,
    ) -> None:
        super().__init__(code, reason, message)
        self.code = code
        self.reason = reason
        self.message = message
        self.retryable = retryable
        self.status = status
        self.id = id
        self.retry_after = retry_after
        self.handoff = handoff  # its id, if a person was asked in the model's place

    def __str__(self) -> str:
        return f"{self.code} ({self.reason}): {self.message}"


class SchemaMismatch(TypeError):
    """The answer does not fit your type. That is a mistake in the program, so it is not a `DecideError`."""


class _ErrorBody(msgspec.Struct):
    code: Code
    reason: str
    message: str
    id: str | None = None


def from_response(response: httpx.Response) -> DecideError:
    status = response.status_code
    try:
        body = msgspec.json.decode(response.content, type=_ErrorBody)
    except msgspec.DecodeError:  # a proxy's own page
        by_status: dict[int, Code] = {401: "unauthorized", 403: "unauthorized", 429: "rate_limited"}
        code = by_status.get(status, "invalid_request" if 400 <= status < 500 else "upstream")
        body = _ErrorBody(code, "http", f"HTTP {status}, from something other than the gateway.")
    wait = response.headers.get("retry-after", "")
    return DecideError(
        body.code,
        body.reason,
        body.message,
        retryable=status == 429 or body.code == "upstream",
        status=status,
        id=body.id,
        retry_after=float(wait) if wait.isdecimal() else None,
        handoff=response.headers.get(HANDOFF_HEADER),
    )


def from_network(error: httpx.RequestError) -> DecideError:
    if isinstance(error, httpx.PoolTimeout):
        message = "The call was never sent, as all of this client's connections were busy: make fewer calls at once."
        return DecideError("rate_limited", "client_busy", message, retryable=True)
    reason = "timeout" if isinstance(error, httpx.TimeoutException) else "unavailable"
    message = f"The gateway at {error.request.url.netloc.decode()} did not answer ({type(error).__name__})."
    return DecideError("upstream", reason, message, retryable=True)


def unreadable(what: str) -> DecideError:
    return DecideError("invalid_response", "malformed", f"The gateway's answer cannot be read: {what}")
