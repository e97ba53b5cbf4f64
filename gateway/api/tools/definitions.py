"""A workspace's tools, described for a language model to read."""

from typing import Any

from msgspec import Struct

from gateway.api.tools.result_schemas import FREE_FORM_RESULT, PINNED_RESULT, WAIT_RESULT
from gateway.domain.labels import allowed_labels, spelt_out
from gateway.domain.schemas import Schema
from gateway.reviews.waiting import MAX_WAIT_SECONDS
from gateway.workspaces.workspace import Workspace
from providers import as_text

FREE_FORM = "decide"
ANSWER = "answer"  # the id of the free-form tool's one question
WAIT = "wait_for_handoff"
USUAL_WAIT_SECONDS = 10  # less than most clients' timeouts

_MAX_QUESTIONS_DESCRIBED = 30
_DECIDE = (
    "Get a fast, cheap, probabilistic judgement about a piece of text from a decision model. Use it for closed "
    "questions: whether something is true of the text, or which of several options fits it best. "
    'Without `options`, give a statement and get {"probability"}, from 0 to 1, that it is true. '
    'With `options`, give a question and get {"choice", "confidence", "probabilities"}. '
    "It sees only what you pass. It does not write text, look things up or do arithmetic. "
    "If the probability is near 0.5 or the confidence is below 0.7, rely on your own judgement instead."
)
_WAIT = (
    "Wait for a person to answer a decision that was handed to them. While `status` is open, call it again or carry "
    "on with other work. When it is answered, `value` is the whole answer: act on that. When it is declined, expired "
    "or cancelled, no answer will come."
)


class ToolDefinition(Struct, rename="camel"):
    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None = None  # a gateway of release 1.0 gives none


def schema_tools(workspace: Workspace) -> dict[str, Schema]:
    latest = workspace.latest_schemas.values()
    return {f"{FREE_FORM}_{schema.name}": schema for schema in latest if schema.routing is None}


def tool_definitions(workspace: Workspace) -> list[ToolDefinition]:
    pinned = [
        ToolDefinition(name, _description(schema, workspace), _arguments(["context"]), PINNED_RESULT)
        for name, schema in schema_tools(workspace).items()
    ]
    return [*([_free_form()] if workspace.decide_tool else []), *pinned, *([_wait()] if workspace.handoff else [])]


def _free_form() -> ToolDefinition:
    question = {
        "type": "string",
        "description": 'A statement to test, such as "The customer wants a refund"; with options, a question.',
    }
    option = {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "description": {"type": "string", "description": "When it applies. May be empty."},
        },
        "required": ["name", "description"],
        "additionalProperties": False,
    }
    options = {
        "type": "array",  # strict modes cannot express a map, which is accepted all the same
        "items": option,
        "description": (
            "Empty for a yes/no judgement. Otherwise 2 to 255 choices. "
            'One is always picked, so add "other" if none may fit.'
        ),
    }
    arguments = _arguments(["context", "question"], question=question, options=options)
    return ToolDefinition(FREE_FORM, _DECIDE, arguments, FREE_FORM_RESULT)


def _wait() -> ToolDefinition:
    seconds = f"How many seconds to wait: {USUAL_WAIT_SECONDS} by default, and at most {MAX_WAIT_SECONDS}."
    properties = {
        "id": {"type": "string", "description": "The `handoff.id` of a decision's result."},
        "wait": {"type": "number", "description": seconds},
    }
    arguments = {"type": "object", "properties": properties, "required": ["id"], "additionalProperties": False}
    return ToolDefinition(WAIT, _WAIT, arguments, WAIT_RESULT)


def _arguments(required: list[str], **more: Any) -> dict[str, Any]:
    context = {"type": "string", "description": "The text to judge, with all that the judgement depends on."}
    properties = {"context": context, **more}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _description(schema: Schema, workspace: Workspace) -> str:
    questions = list(schema.questions.questions.items())
    lines = [
        f"- {name} ({spelt_out(allowed_labels(name, schema.questions))}): {as_text(question.instructions or '')}"
        for name, question in questions[:_MAX_QUESTIONS_DESCRIBED]
    ]
    if len(questions) > len(lines):
        lines.append(f"- and {len(questions) - len(lines)} more")
    opening = f"{schema.description.rstrip('. ')}. " if schema.description else ""
    closing = (
        "Returns `value` (the answers), `meta` (their probabilities) and `unsure` (the answers too uncertain "
        "to act on: judge those yourself)."
    )
    if workspace.handoff and workspace.handoff.covers(schema):
        closing += f" If there is a `handoff`, a person has been asked: get their answer with {WAIT} instead."
    return "\n".join([f"{opening}A fast decision model answers these questions about `context`:", *lines, closing])
