"""A tool call as a decision. Language models get arguments slightly wrong, so errors show a right call."""

from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.api.http.body import decode_body
from gateway.api.tools.definitions import ANSWER, FREE_FORM, schema_tools, tool_definitions
from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.json_text import compact_state
from gateway.domain.question_format import ChoiceQuestion, WrittenQuestion, YesNoQuestion, described, read_questions
from gateway.pipeline.ask import Ask, CacheUse
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import ADD_A_SCHEMA, Workspace
from providers.questions import Content

_PINNED_EXAMPLE = '{"context": "<the text to judge>"}'
_FREE_FORM_EXAMPLE = (
    '{"context": "<the text to judge>", "question": "<a statement>"} for a probability, or with '
    '"options": [{"name": "<name>", "description": "<when it applies>"}, …] added for a choice'
)


class _PinnedArguments(Struct, forbid_unknown_fields=True):
    context: Raw


class DescribedOption(Struct, forbid_unknown_fields=True):
    name: str
    description: str | None = None


class ToolArguments(_PinnedArguments):
    """A pinned schema's tool takes `context` alone."""

    question: str
    options: dict[str, Content | None] | list[str | DescribedOption] | None = None


_PINNED = Decoder(_PinnedArguments)
_FREE_FORM: Decoder[_PinnedArguments] = Decoder(ToolArguments)


def tool_ask(workspace: Workspace, name: str, arguments: bytes, cache: CacheUse = "use") -> Ask:
    schema = schema_tools(workspace).get(name)
    if schema is None and not (name == FREE_FORM and workspace.decide_tool):
        raise no_such_tool(workspace, name)
    try:
        given = decode_body(_PINNED if schema else _FREE_FORM, arguments, "The arguments", enclosing=1)
        if bytes(given.context) in (b"null", b'""'):
            raise malformed("`context` is empty.")
        questions = read_questions({ANSWER: _question(given)}) if isinstance(given, ToolArguments) else None
        state = compact_state(given.context)
    except GatewayError as error:
        example = _PINNED_EXAMPLE if schema else _FREE_FORM_EXAMPLE
        raise GatewayError(error.reason, f"{error.message} Call {name} again with {example}.") from None
    return Ask(
        state=state,
        schema=schema,
        questions=questions,
        questions_allowed=True,
        version_is_open=schema is not None,
        cache=cache,
    )


def tool_result(name: str, decision: Decision) -> dict[str, Any]:
    verdict = decision.verdict
    assert verdict is not None
    result: dict[str, Any]
    if name != FREE_FORM:
        result = {"value": verdict.value, "meta": verdict.meta, "unsure": verdict.unsure}
    elif (meta := verdict.meta[ANSWER]).probability is not None:
        result = {"probability": meta.probability}
    else:
        choice = verdict.values[ANSWER]
        result = {"choice": choice, "confidence": meta.confidence, "probabilities": meta.probabilities}
    if verdict.escalated:
        result["escalated"] = verdict.escalated
    if decision.handoff:
        result["handoff"] = decision.handoff
    if warnings := decision.warnings():
        result["warnings"] = warnings
    return result


def no_such_tool(workspace: Workspace, name: str) -> GatewayError:
    why = ", as this workspace lacks `decide_tool: true`" if name == FREE_FORM else ""
    known = ", ".join(tool.name for tool in tool_definitions(workspace))
    others = f"The tools are: {known}." if known else f"The workspace has no tools: {ADD_A_SCHEMA}."
    return GatewayError(Reason.NOT_FOUND, f"There is no tool {quoted(name)}{why}. {others}")


def _question(given: ToolArguments) -> WrittenQuestion:
    if not given.question.strip():
        raise malformed("`question` is empty.")
    options = given.options
    if not options:  # models in strict mode send null or [] for an argument that they mean to leave out
        return YesNoQuestion(given.question)
    if len(options) == 1:
        raise malformed("`options` has one entry, which would always be picked: give at least two.")
    if isinstance(options, list):
        listed = [DescribedOption(option) if isinstance(option, str) else option for option in options]
        options = described(ANSWER, [option.name for option in listed])
        options.update((option.name, option.description or None) for option in listed)
    return ChoiceQuestion(given.question, options)
