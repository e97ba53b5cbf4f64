"""A provider's HTTP reply, and what it means when it is a failure."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from msgspec import Struct

from providers.error_body import ErrorBody, parse_json, read_error_body
from providers.errors import Fault, ProviderError

_CHECK_BASE_URL = "Check the connection's base_url."
_DATA_POLICY = (
    "No provider of the model meets the data policy: check `zdr` and `data_collection` in the connection's "
    "`options.provider`, and the privacy settings of the OpenRouter account."
)
_FAULT_BY_STATUS = {
    400: Fault.BAD_REQUEST,
    401: Fault.PROVIDER_KEY,
    402: Fault.PROVIDER_KEY,
    403: Fault.PROVIDER_KEY,
    408: Fault.TIMEOUT,
    413: Fault.TOO_LARGE,
    422: Fault.BAD_REQUEST,
    429: Fault.RATE_LIMITED,
    504: Fault.TIMEOUT,
    524: Fault.TIMEOUT,
    529: Fault.OVERLOADED,
}


class HttpReply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json_object(self) -> dict[str, Any]:
        """The body if it is a JSON object, else an empty one: error bodies come in every form."""
        parsed = parse_json(self.body)
        return parsed if isinstance(parsed, dict) else {}

    def error(self, fault: Fault | None = None, *, said: str = "") -> ProviderError:
        """This reply as a failure: `fault` if given, else the cause that the body names, else what the status means."""
        body = read_error_body(self.body)
        status = body.status or self.status
        named = fault or body.fault()
        error = ProviderError(named) if named else _guess_from_status(status, body)
        error.said = said or body.said
        error.retry_after = _retry_after(self.headers)
        error.possibly_billed = _FAULT_BY_STATUS.get(status) is Fault.TIMEOUT and status >= 500
        return error

    def malformed(self, cause: Exception) -> ProviderError:
        """A 200 that is not a reply at all."""
        if self.body.lstrip().startswith(b"<"):
            return ProviderError(Fault.MALFORMED_REPLY, f"It sent a web page. {_CHECK_BASE_URL}")
        return ProviderError(Fault.MALFORMED_REPLY, said=str(cause), possibly_billed=True)


def proxy_wants_credentials() -> ProviderError:
    hint = "The proxy asks for credentials (HTTP 407): put them in the proxy's URL."
    return ProviderError(Fault.UNAVAILABLE, hint, retryable=False)


def _guess_from_status(status: int, body: ErrorBody) -> ProviderError:
    if body.is_data_policy:
        return ProviderError(Fault.UNAVAILABLE, _DATA_POLICY, retryable=False)
    if status == 407:
        return proxy_wants_credentials()
    if status == 403 and not body.is_json:  # a firewall's page, which may object to the state or to the gateway
        return ProviderError(Fault.CONTENT_BLOCKED, inferred=True)
    if status in _FAULT_BY_STATUS:
        return ProviderError(_FAULT_BY_STATUS[status], inferred=True)
    if status < 300:
        return ProviderError(Fault.UNAVAILABLE, f"It reported an error under HTTP {status}.", inferred=True)
    hint = f"It answered HTTP {status}." + (f" {_CHECK_BASE_URL}" if status < 500 else "")
    return ProviderError(Fault.UNAVAILABLE, hint, retryable=status >= 500 and status != 501, inferred=True)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the provider asks for, in seconds; None if it is blank, negative or nonsense."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(text).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if 0 <= seconds < math.inf:
            return seconds
    return None
