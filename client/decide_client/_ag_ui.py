"""A decision carried as one short AG-UI run."""

import re
import uuid
from collections.abc import Iterator
from typing import Any

import httpx
import msgspec

from decide_client._errors import CODES, DecideError, unreadable
from decide_client._headers import HANDOFF_HEADER


def run_input(request: dict[str, Any]) -> dict[str, Any]:
    ids = {"threadId": str(uuid.uuid4()), "runId": str(uuid.uuid4())}
    unused: dict[str, Any] = {"messages": [], "tools": [], "context": [], "state": {}}
    return {**ids, **unused, "forwardedProps": {"hashbrown": {"decision": request}}}


def run_result(response: httpx.Response) -> Any:
    for event in _events(response.text):
        if event.get("type") == "RUN_ERROR":
            raise _run_error(event, response.headers.get(HANDOFF_HEADER))
        if event.get("type") == "RUN_FINISHED":
            outcome = event.get("outcome")
            ending = outcome.get("type") if isinstance(outcome, dict) else outcome
            if ending == "cancelled":
                raise DecideError("upstream", "cancelled", "The run was cancelled.")
            if ending == "interrupt":
                raise DecideError("invalid_response", "interrupted", "The run paused, which a decision cannot.")
            if event.get("result") is None:
                raise DecideError("invalid_response", "missing_result", "The run finished without a result.")
            return event["result"]
    raise DecideError("upstream", "cut_short", "The stream ended before the run did.", retryable=True)


def _events(stream: str) -> Iterator[dict[str, Any]]:
    blocks = re.sub(r"\r\n?", "\n", stream).split("\n\n")
    for position, block in enumerate(blocks, 1):
        data = "\n".join(line.removeprefix("data:") for line in block.split("\n") if line.startswith("data:"))
        try:
            if data.strip():
                yield msgspec.json.decode(data, type=dict[str, Any])
        except msgspec.DecodeError:
            if position < len(blocks):  # an unfinished last event is a stream cut short
                raise unreadable("an event is not a JSON object") from None


def _run_error(event: dict[str, Any], handoff: str | None) -> DecideError:
    named = str(event.get("code")).removeprefix("hashbrown.decision.")
    metadata = event["metadata"] if isinstance(event.get("metadata"), dict) else {}
    reason = str(metadata.get("reason", named))
    return DecideError(
        next(
            (code for code in CODES if code == named), "invalid_response" if named == "missing_result" else "upstream"
        ),
        reason,
        str(event.get("message", "The run failed.")),
        retryable=named in ("rate_limited", "upstream") and reason != "budget",
        id=metadata.get("id"),
        handoff=handoff,
    )
