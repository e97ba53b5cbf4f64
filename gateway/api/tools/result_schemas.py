"""What the tools return, as JSON Schema.

Clients check results against these, so they do not list a schema's options: a canary may answer with others.
"""

from typing import Any

_NUMBER = {"type": "number"}
_NAMES = {"type": "array", "items": {"type": "string"}}
_CERTAINTY = {
    "probability": _NUMBER | {"description": "From 0 to 1, that the statement is true."},
    "confidence": _NUMBER | {"description": "From 0 to 1, how sure the answer is."},
    "probabilities": {"type": "object", "additionalProperties": _NUMBER},
}
_NOTES = {
    "escalated": _NAMES | {"description": "The questions that a stronger model answered."},
    "warnings": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
            "required": ["code", "message"],
        },
    },
}
_HANDOFF = {"id": {"type": "string"}, "status": {"type": "string"}, "dueAt": {"type": "string"}}

FREE_FORM_RESULT: dict[str, Any] = {
    "type": "object",
    "properties": {"choice": {"type": "string", "description": "The option that fits best."}, **_CERTAINTY, **_NOTES},
}
PINNED_RESULT: dict[str, Any] = {
    "type": "object",
    "properties": {
        "value": {"type": "object", "description": "The answer to each question."},
        "meta": {
            "type": "object",
            "additionalProperties": {"type": "object", "properties": {**_CERTAINTY, "score": _NUMBER}},
        },
        "unsure": _NAMES | {"description": "The questions whose answers are too uncertain to act on."},
        "handoff": {"type": "object", "properties": _HANDOFF, "description": "Present if a person was asked."},
        **_NOTES,
    },
    "required": ["value", "meta", "unsure"],
}
WAIT_RESULT: dict[str, Any] = {
    "type": "object",
    "properties": {**_HANDOFF, "value": {"type": ["object", "null"], "description": "The answer to each question."}},
    "required": ["id", "status", "value"],
}
