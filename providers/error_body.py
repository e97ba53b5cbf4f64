"""What an error body says, in any host's shape and however many hosts have wrapped it on the way."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from providers.errors import Fault

_MAX_PARTS = 64
# Only these fields are followed. Others, such as `input`, echo the state, which a caller could fill with any code.
_WRAPPER_FIELDS = ("detail", "error", "errors", "metadata", "raw", "message")
_CODE_FIELDS = ("code", "type", "error_type", "limit_source")
_MODERATION_FIELDS = frozenset({"reasons", "flagged_input", "patterns"})
_RELAYED_STATUS = re.compile(r"(?:HTTP|Error code:) ([45]\d\d)(?::| -) ?")

# The first match wins: an empty balance, for one, comes with the status and often the code of a rate limit.
_FAULT_BY_CODE = {
    "openrouter_in_flight_budget": Fault.RATE_LIMITED,  # the credit is only held by calls still running
    "insufficient_quota": Fault.PROVIDER_KEY,
    "credit_balance_exhausted": Fault.PROVIDER_KEY,
    "billing_not_active": Fault.PROVIDER_KEY,
    "billing_hard_limit_reached": Fault.PROVIDER_KEY,
    "billing_error": Fault.PROVIDER_KEY,
    "authentication_error": Fault.PROVIDER_KEY,
    "invalid_api_key": Fault.PROVIDER_KEY,
    "max_tokens_exceeded": Fault.TOO_LARGE,
    "context_length_exceeded": Fault.TOO_LARGE,
    "exceed_context_size_error": Fault.TOO_LARGE,
    "model_not_found": Fault.UNKNOWN_MODEL,
    "invalid_model": Fault.UNKNOWN_MODEL,
    "model_decommissioned": Fault.UNKNOWN_MODEL,
    "DeploymentNotFound": Fault.UNKNOWN_MODEL,
    "OperationNotSupported": Fault.UNSUPPORTED,
    "content_policy_violation": Fault.CONTENT_BLOCKED,
    "content_filter": Fault.CONTENT_BLOCKED,
    "unsupported_parameter": Fault.UNSUPPORTED,
    "unsupported_value": Fault.UNSUPPORTED,
    "system_overloaded": Fault.OVERLOADED,
    "overloaded_error": Fault.OVERLOADED,
    "rate_limit_exceeded": Fault.RATE_LIMITED,
    "rate_limit_error": Fault.RATE_LIMITED,
}
_SPENDING_LIMIT_CODE = re.compile(r"\w*(spend|usage|budget)_limit_exceeded")

# For causes that hosts give no code. Each must open the message, as the rest of it may echo the state.
_OPENINGS = {
    Fault.UNKNOWN_MODEL: (
        r"(unknown|invalid) model",
        r"\S+ is not a valid model",
        r"(the )?model \S+ (does not exist|not found)",
        r"models/\S+ is not found",  # Gemini
        r"no models loaded",  # LM Studio
    ),
    Fault.TOO_LARGE: (
        r"this (model|endpoint)'s maximum (context|prompt) length",
        r"the input token count",  # Gemini
        r"prompt contains \d+ tokens",  # Mistral
        r"prompt (is )?too long|the input length exceeds",  # Anthropic and Ollama
        r"the (decoder )?prompt \(length \d+\)|you passed \d+ input tokens",  # vLLM
        r"'max_tokens' or 'max_completion_tokens' is too large|max_tokens must be at least 1, got -",  # vLLM too
        r"(trying|the number of tokens) to keep|cannot truncate prompt|context size has been exceeded",  # LM Studio
    ),
    # These come as a 400, which would otherwise be blamed on the request.
    Fault.PROVIDER_KEY: (
        r"api key (not valid|not found|expired)|please pass a valid api key|user location is not supported",  # Gemini
        r"gemini api free tier is not available",
        r"incorrect api key|your credit balance is too low",
    ),
    Fault.UNAVAILABLE: (r"failed to load model|the model has crashed|model unloaded",),  # LM Studio
}
_FAULT_BY_OPENING = {re.compile("|".join(openings), re.I): fault for fault, openings in _OPENINGS.items()}
# It comes with the code of a rate limit, but no wait makes room for more tokens than a whole minute allows.
_NEVER_FITS = re.compile(r"request too large for", re.I)
_DATA_POLICY = re.compile(r"no endpoints [\w ]*data policy", re.I)


@dataclass
class ErrorBody:
    status: int | None = None  # the innermost status that the body states
    codes: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    is_json: bool = False  # false for a firewall's page, also where a host relays one
    is_moderation: bool = False

    @property
    def said(self) -> str:
        return " ".join([*dict.fromkeys(self.codes), *self.messages])

    @property
    def is_data_policy(self) -> bool:
        """OpenRouter has no provider left that the privacy settings allow."""
        return any(_DATA_POLICY.match(message) for message in self.messages)

    def fault(self) -> Fault | None:
        """The cause that the body names, if it names one."""
        if any(_SPENDING_LIMIT_CODE.fullmatch(code) for code in self.codes):
            return Fault.PROVIDER_KEY
        if any(_NEVER_FITS.match(message) for message in self.messages):
            return Fault.TOO_LARGE
        for code, fault in _FAULT_BY_CODE.items():
            if code in self.codes:
                return fault
        for opening, fault in _FAULT_BY_OPENING.items():
            if any(opening.match(message) for message in self.messages):
                return fault
        return Fault.CONTENT_BLOCKED if self.is_moderation else None


def read_error_body(body: bytes) -> ErrorBody:
    outermost = parse_json(body)
    found = ErrorBody(is_json=isinstance(outermost, dict | list))
    pending = [outermost]
    for _ in range(_MAX_PARTS):
        if not pending:
            break
        part = pending.pop(0)
        if isinstance(part, list):
            pending += part[:_MAX_PARTS]
        elif isinstance(part, dict):
            pending += _read_object(part, found)
        elif isinstance(part, str) and part:
            pending += _read_text(part, found)
    return found


def parse_json(text: bytes | str) -> Any:
    """None if it is not JSON. Unlike msgspec this takes NaN, so the rest of a broken reply can still be read."""
    try:
        return json.loads(text if isinstance(text, str) else text.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def _read_object(part: dict[str, Any], found: ErrorBody) -> list[Any]:
    """Notes what the object says, and returns the parts inside it."""
    if "loc" in part and "msg" in part:  # one problem in a list of validation errors
        found.messages.append(f"{part['loc']}: {part['msg']}")
        return []
    found.codes += [part[name] for name in _CODE_FIELDS if isinstance(part.get(name), str)]
    found.is_moderation |= not _MODERATION_FIELDS.isdisjoint(part)
    if re.fullmatch(r"[45]\d\d", str(part.get("code")), re.ASCII):
        found.status = int(part["code"])
    return [part[name] for name in _WRAPPER_FIELDS if name in part]


def _read_text(text: str, found: ErrorBody) -> list[Any]:
    """Notes a message, or returns the other host's error that is relayed in it."""
    relayed = _RELAYED_STATUS.match(text)
    rest = text[relayed.end() :] if relayed else text
    inner = parse_json(rest)
    if relayed:
        found.status, found.is_json = int(relayed[1]), isinstance(inner, dict | list)
    if isinstance(inner, dict | list):
        return [inner]
    found.messages.append(rest)
    return []
