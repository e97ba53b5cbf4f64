"""A ledger record in the terminal: as a table's row, as a step of a trace, or whole."""

import click
from msgspec import UNSET

from gateway.cli.display import answers, bar, dollars, plain, print_answers
from gateway.domain.labels import label_text
from gateway.domain.records import DecisionRecord
from gateway.domain.verdicts import certainty

TIME = "%Y-%m-%d %H:%M:%S"
COLUMNS = ("time (UTC)", "id", "workspace", "schema", "answer", "least sure", "cache", "cost")


def table_row(record: DecisionRecord) -> tuple[object, ...]:
    certainties = [sure for sure in map(certainty, (record.meta or {}).values()) if sure is not None]
    outcome = _outcome(record)
    return (
        f"{record.time:{TIME}}",
        record.id,
        record.workspace,
        record.schema,
        outcome if len(outcome) <= 60 else f"{outcome[:59]}…",
        bar(min(certainties)) if certainties else "",
        record.cache,
        dollars(record.cost_usd),
    )


def print_step(prefix: str, step: DecisionRecord) -> None:
    facts = (f"{step.time:{TIME}}", step.schema or step.api, step.model, step.cache, f"{step.latency_ms:.0f} ms")
    click.echo(f"{prefix}{'  '.join(map(plain, filter(None, facts)))}  {dollars(step.cost_usd)}  {step.id}")
    print_answers(step)
    for note in _notes(step):
        click.echo(f"  {plain(note)}")


def print_decision(record: DecisionRecord) -> None:
    print_step("", record)
    details = {
        "workspace": record.workspace,
        "key": record.key,
        "purpose": record.purpose,
        "run": record.run,
        "subject": record.subject,
        "tags": ", ".join(f"{name}={value}" for name, value in record.tags.items()),
        "thresholds": ", ".join(f"{name}={value}" for name, value in record.thresholds.items()),
        "variant": record.variant,
        "parent": record.parent,
        "drawn for audit": record.audit,
        "trace": record.trace_id,
        "state": None if record.state is UNSET else bytes(record.state).decode(),
    }
    for name, value in details.items():
        if value:
            click.echo(f"  {name}: {plain(value)}")


def _outcome(record: DecisionRecord) -> str:
    if record.status:  # a router's branch is not always the model's choice
        return f"{record.status}: {record.branch or 'a person chooses'}"
    if record.error:
        return f"{record.error.code}: {record.error.reason}" + f" ({record.repeats} times)" * (record.repeats > 1)
    return ", ".join(f"{name}={label_text(value)}" for name, value in answers(record).items())


def _notes(step: DecisionRecord) -> list[str]:
    failures = [attempt for attempt in step.attempts if attempt.outcome != "ok"]
    notes = [f"attempt on {attempt.connection} failed: {attempt.outcome}" for attempt in failures]
    if notes and not step.error:
        notes.append(f"answered by {step.connection}")
    if step.error:
        notes.append(f"failed ({step.error.reason}): {step.error.message}")
    if step.escalated_to:
        for name, first in step.first_answers.items():
            notes.append(f"{name} was escalated to {step.escalated_to.model}; at first: {label_text(first.value)}")
    if step.status == "ask_human":
        notes.append("paused for a person (ask_human)")
    elif step.status not in (None, "picked"):
        notes.append(f"fell back to the branch {step.branch} ({step.status})")
    if step.feedback:
        notes.append(f"feedback: {step.feedback['value']}")
    for name, label in step.labels.items():
        verdict = "cannot tell" if label.value is None else label_text(label.value)
        notes.append(f"label for {name}: {verdict} ({label.author or 'no key'}, {label.time:{TIME}})")
    return notes
