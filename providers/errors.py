"""Failures as typed facts. An adapter states them; what to do about them is the gateway's business."""

from enum import Enum, auto

from providers.answers import Reply


class Fault(Enum):
    # The provider or the connection is at fault. Another connection may do better.
    RATE_LIMITED = auto()
    OVERLOADED = auto()
    TIMEOUT = auto()
    UNAVAILABLE = auto()
    PROVIDER_KEY = auto()  # rejected, or out of credit
    MALFORMED_REPLY = auto()
    MISMATCHED_REPLY = auto()
    # This connection will not take this request. Another may.
    UNKNOWN_MODEL = auto()
    UNSUPPORTED = auto()
    BAD_REQUEST = auto()
    TOO_LARGE = auto()
    CONTENT_BLOCKED = auto()
    # The model declined to answer. No other connection is asked.
    REFUSED = auto()


_TRANSIENT = frozenset({Fault.RATE_LIMITED, Fault.OVERLOADED, Fault.TIMEOUT, Fault.UNAVAILABLE})


class ProviderError(Exception):
    """A failed call.

    `hint` is the adapter's own words and reaches the caller. `said` is the provider's words, which may
    echo the state, and reaches only the log, scrubbed. `billed` holds the model and usage of a reply
    that was paid for although it is of no use.

    `inferred` means that the fault was guessed from the HTTP status, as the body named no cause.
    `stale_socket` means that a kept-alive socket was found closed, and that a retry will get a new one.
    """

    def __init__(
        self,
        fault: Fault,
        hint: str = "",
        *,
        said: str = "",
        retryable: bool | None = None,
        retry_after: float | None = None,
        possibly_billed: bool = False,
        billed: Reply | None = None,
        inferred: bool = False,
        stale_socket: bool = False,
    ) -> None:
        super().__init__(fault.name, hint)
        self.fault = fault
        self.hint = hint
        self.said = said
        self.retryable = fault in _TRANSIENT if retryable is None else retryable
        self.retry_after = retry_after
        self.possibly_billed = possibly_billed
        self.billed = billed
        self.inferred = inferred
        self.stale_socket = stale_socket


class SettingsError(Exception):
    """A connection cannot work as configured. `key` is the config key at fault; `fix` says what to do."""

    def __init__(self, key: str, fix: str) -> None:
        super().__init__(f"{key}: {fix}")
        self.key = key
        self.fix = fix
