"""Which questions a request may ask, and of which models."""

import math

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.questions import QuestionSet
from gateway.domain.schemas import DEFAULT_THRESHOLD, Schema
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Plan
from gateway.upstream.connection import Target
from gateway.workspaces.workspace import Workspace
from providers import Choice, Request


def make_plan(workspace: Workspace, ask: Ask) -> Plan:
    schema, questions = _pin_questions(workspace, ask)
    if schema is not None:
        return schema_plan(schema, ask)
    threshold = DEFAULT_THRESHOLD if ask.min_confidence is None else ask.min_confidence
    thresholds = dict.fromkeys(questions.questions, threshold)
    return Plan(questions=questions, thresholds=thresholds, routing=ask.routing, model=ask.model)


def schema_plan(schema: Schema, ask: Ask) -> Plan:
    """A caller can raise a pinned threshold, but not lower it."""
    thresholds = schema.thresholds
    if ask.min_confidence is not None:
        thresholds = {name: max(pinned, ask.min_confidence) for name, pinned in thresholds.items()}
    if schema.automatic:  # until it is known which model has answered
        thresholds = thresholds | dict.fromkeys(schema.automatic, math.inf)
    model = schema.model or ask.model
    return Plan(schema=schema, questions=schema.questions, thresholds=thresholds, routing=schema.routing, model=model)


def plan_unread(workspace: Workspace, reference: str) -> Plan | None:
    """What the path alone says about a request whose body is not read: enough for a router's default branch."""
    return schema_plan(workspace.schema(reference), Ask(state=b"")) if reference else None


def _pin_questions(workspace: Workspace, ask: Ask) -> tuple[Schema | None, QuestionSet]:
    if ask.schema is not None:
        return ask.schema, ask.schema.questions
    if ask.questions is None:
        raise malformed("`questions` is missing: send some, or name a schema in the path.")
    if ask.routing is None and workspace.schemas_by_shape:
        for schema in workspace.schemas_by_shape.get(ask.questions.shape, ()):
            if _scale_difference(schema.questions, ask.questions) is None:
                return schema, schema.questions
    if workspace.allow_questions or ask.questions_allowed:
        return None, ask.questions
    refusal = "This workspace may ask only its pinned schemas; other questions need `allow_questions`."
    raise GatewayError(Reason.QUESTIONS_NOT_ALLOWED, refusal + _nearest(workspace, ask, ask.questions))


def check_model(workspace: Workspace, plan: Plan, ask: Ask) -> None:
    """A request may name a pinned schema's model, in any spelling, but no other."""
    schema = plan.schema
    if ask.model is None or schema is None or schema.model is None:
        return
    providers = [target.connection.provider for target in workspace.targets(schema.model)]
    if not any(provider.canonical(ask.model) == provider.canonical(schema.model) for provider in providers):
        message = f"{schema.label} is pinned to {schema.model}, not {quoted(ask.model)}: leave `model` out."
        raise GatewayError(Reason.UNKNOWN_MODEL, message)


def capable_targets(workspace: Workspace, plan: Plan, request: Request) -> list[Target]:
    """The workspace's connections in order of preference, less those that cannot take this request."""
    capable, obstacles = [], []
    for target in workspace.targets(plan.model, plan.connection):
        if obstacle := target.connection.provider.unsupported(request, target.model):
            obstacles.append(f"{target.connection.name} cannot take {obstacle}")
        else:
            capable.append(target)
    if capable:
        return capable
    if obstacles:
        raise GatewayError(Reason.UNSUPPORTED, f"No connection can take this request: {'; '.join(obstacles)}.")
    served = ", ".join(target.model for target in workspace.default_targets)
    message = f"No connection serves the model {quoted(plan.model or '')}: leave `model` out, or name one of {served}."
    raise GatewayError(Reason.UNKNOWN_MODEL, message)


def _nearest(workspace: Workspace, ask: Ask, asked: QuestionSet) -> str:
    candidates = [schema for schema in workspace.schemas if (schema.routing is None) == (ask.routing is None)]
    if not candidates:
        return ""
    nearest = max(candidates, key=lambda schema: _likeness(schema.questions, asked))
    if nearest.routing is not None:
        return f" The nearest router is at /v1/route/{nearest.label}."
    return f" The nearest is {nearest.label}, where {_first_difference(nearest.questions, asked)}."


def _likeness(pinned: QuestionSet, asked: QuestionSet) -> tuple[int, int, int]:
    shared = pinned.questions.keys() & asked.questions.keys()
    equal = sum(pinned.questions[name] == asked.questions[name] for name in shared)
    return equal, len(shared), -len(pinned.questions)


def _first_difference(pinned: QuestionSet, asked: QuestionSet) -> str:
    for name, ours in pinned.questions.items():
        theirs = asked.questions.get(name)
        if theirs is None:
            return f"{quoted(name)} is also asked"
        if type(theirs) is not type(ours):
            return f"{quoted(name)} has another type"
        if theirs.instructions != ours.instructions:
            return f"{quoted(name)} has other instructions"
        if isinstance(ours, Choice) and isinstance(theirs, Choice) and ours != theirs:
            option = next(
                option
                for option in ours.criteria | theirs.criteria
                if ours.criteria.get(option, ...) != theirs.criteria.get(option, ...)
            )
            return f"{quoted(name)} differs in the option {quoted(option)}"
        if theirs != ours:
            return f"{quoted(name)} has other {'levels' if name in pinned.scales else 'criteria'}"
    for name in asked.questions:
        if name not in pinned.questions:
            return f"{quoted(name)} is not asked"
    return _scale_difference(pinned, asked) or "a number is written differently"


def _scale_difference(pinned: QuestionSet, asked: QuestionSet) -> str | None:
    for name, scale in asked.stated_scales.items():
        if list(scale.values()) != list(pinned.scales[name].values()):
            return f"{quoted(name)} numbers its levels differently"
    return None
