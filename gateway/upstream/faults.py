"""What each kind of provider fault means to the caller, to the metrics and to the dispatcher."""

from enum import Enum, auto
from typing import NamedTuple

from gateway.domain.calls import Outcome
from gateway.domain.errors import GatewayError, Reason
from providers import Fault, ProviderError


class Blame(Enum):
    RATE_LIMIT = auto()  # starts a cooldown
    CONNECTION = auto()  # counts towards opening the circuit
    UNSUITED = auto()  # another connection may take the request
    REQUEST = auto()  # ends the decision


class Meaning(NamedTuple):
    """What to do about a fault, its label in the metrics, and the error and words that the caller gets."""

    blame: Blame
    outcome: Outcome
    reason: Reason
    words: str


class BlocksEverything(ProviderError):
    """A block that happens whatever the state is no fault of the request: the provider has shut the gateway out."""

    def __init__(self) -> None:
        super().__init__(Fault.CONTENT_BLOCKED)


def meaning(error: ProviderError) -> Meaning:
    if isinstance(error, BlocksEverything):
        return _BLOCKS_EVERYTHING
    usual = _MEANINGS[error.fault]
    # A bare status is no clear evidence against the request: another host may well accept it.
    return usual._replace(blame=Blame.UNSUITED) if usual.blame is Blame.REQUEST and error.inferred else usual


def for_caller(connection: str, error: ProviderError, retry_after: float | None) -> GatewayError:
    _, _, reason, words = meaning(error)
    return GatewayError(reason, f"Connection {connection} {words} {error.hint}".strip(), retry_after=retry_after)


# fmt: off
_BLOCKS_EVERYTHING = Meaning(Blame.CONNECTION, "provider_key", Reason.PROVIDER_KEY,
    "has every request blocked by its provider, whatever the state: the gateway's operator must fix it.")
_MEANINGS = {
    Fault.RATE_LIMITED: Meaning(Blame.RATE_LIMIT, "rate_limited", Reason.PROVIDER_LIMIT,
        "is rate limited by its provider: try again shortly."),
    Fault.OVERLOADED: Meaning(Blame.CONNECTION, "overloaded", Reason.PROVIDER_LIMIT,
        "is overloaded: try again shortly."),
    Fault.TIMEOUT: Meaning(Blame.CONNECTION, "timeout", Reason.TIMEOUT,
        "did not answer in time: try again, or raise the workspace's `timeout`."),
    Fault.UNAVAILABLE: Meaning(Blame.CONNECTION, "unavailable", Reason.UNAVAILABLE,
        "is unavailable."),
    Fault.PROVIDER_KEY: Meaning(Blame.CONNECTION, "provider_key", Reason.PROVIDER_KEY,
        "has a key that its provider rejects, or no credit: the gateway's operator must fix it."),
    Fault.MALFORMED_REPLY: Meaning(Blame.CONNECTION, "invalid_response", Reason.MALFORMED_REPLY,
        "sent a reply that cannot be read."),
    Fault.MISMATCHED_REPLY: Meaning(Blame.CONNECTION, "invalid_response", Reason.MISMATCH,
        "sent a reply that does not fit the request."),
    Fault.UNKNOWN_MODEL: Meaning(Blame.UNSUITED, "rejected", Reason.UNKNOWN_MODEL,
        "does not know the model: check `model` in the request, the schema or the connection."),
    Fault.UNSUPPORTED: Meaning(Blame.UNSUITED, "rejected", Reason.UNSUPPORTED,
        "cannot answer such a request."),
    Fault.BAD_REQUEST: Meaning(Blame.REQUEST, "rejected", Reason.MALFORMED,
        "rejected the request as invalid: the gateway's log has the provider's reason."),
    Fault.TOO_LARGE: Meaning(Blame.UNSUITED, "rejected", Reason.TOO_LARGE,
        "finds the request too large for its model: shorten `state` or the questions, or ask for long context."),
    Fault.CONTENT_BLOCKED: Meaning(Blame.UNSUITED, "rejected", Reason.CONTENT_BLOCKED,
        "had the request blocked by its provider's content filter: reword `state`."),
    Fault.REFUSED: Meaning(Blame.REQUEST, "rejected", Reason.REFUSED,
        "has a model that refused."),
}
# fmt: on
