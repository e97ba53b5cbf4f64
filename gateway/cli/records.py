import click
from sqlalchemy import Connection

from gateway.cli.display import answers, bar, dollars, plain, print_answers, print_json, print_table
from gateway.cli.ledger_options import ledger_options, print_more, window_options
from gateway.domain.labels import label_text
from gateway.domain.records import DecisionRecord
from gateway.domain.verdicts import certainty
from gateway.pipeline.context import is_id
from gateway.store.ledger import queries
from gateway.store.ledger.queries import Run, Window

_TIME = "%Y-%m-%d %H:%M:%S"


@click.command()
@ledger_options
@window_options(20)
def decisions(ledger: Connection, workspace: str | None, window: Window, as_json: bool) -> None:
    """List decisions, newest first."""
    page = queries.list_decisions(ledger, workspace, window)
    if as_json:
        print_json(page)
        return
    rows = [
        (f"{it.time:{_TIME}}", it.id, it.workspace, it.schema, *_outcome(it), it.cache, dollars(it.cost_usd))
        for it in page.items
    ]
    print_table(("time (UTC)", "id", "workspace", "schema", "answer", "least sure", "cache", "cost"), rows)
    print_more(page.next)


@click.command()
@ledger_options
@window_options(20)
def runs(ledger: Connection, workspace: str | None, window: Window, as_json: bool) -> None:
    """List agent runs, newest first."""
    page = queries.list_runs(ledger, workspace, window)
    if as_json:
        print_json(page)
        return
    rows = [(f"{it.time:{_TIME}}", it.id, it.workspace, it.decisions, dollars(it.cost_usd)) for it in page.items]
    print_table(("started (UTC)", "run", "workspace", "decisions", "cost"), rows)
    print_more(page.next)


@click.command()
@click.argument("run")
@ledger_options
def trace(run: str, ledger: Connection, workspace: str | None, as_json: bool) -> None:
    """Show each decision of one RUN, and what the run cost."""
    found = queries.find_runs(ledger, workspace, run, Window(limit=10**9)) if is_id(run) else []
    if not found:
        raise click.ClickException("There is no such run: `decide-gateway runs` lists them.")
    if len(found) > 1:
        names = ", ".join(it.workspace for it in found)
        raise click.ClickException(f"Several workspaces have that run: choose one of {names} with --workspace.")
    (print_json if as_json else _print_trace)(found[0])


def _print_trace(run: Run) -> None:
    click.echo(plain(f"Run {run.id} in {run.workspace}"))
    for number, step in enumerate(run.steps, 1):
        facts = (f"{step.time:{_TIME}}", step.schema or step.api, step.model, step.cache, f"{step.latency_ms:.0f} ms")
        click.echo(f"\n{number}. {'  '.join(map(plain, filter(None, facts)))}  {dollars(step.cost_usd)}  {step.id}")
        print_answers(step)
        for note in _notes(step):
            click.echo(f"  {plain(note)}")
    click.echo(f"\nTotal: {run.decisions} decisions, {dollars(run.cost_usd)}")


def _notes(step: DecisionRecord) -> list[str]:
    notes = [f"attempt on {it.connection} failed: {it.outcome}" for it in step.attempts if it.outcome != "ok"]
    if notes and not step.error:
        notes.append(f"answered by {step.connection}")
    if step.error:
        notes.append(f"failed ({step.error.reason}): {step.error.message}")
    if step.status == "ask_human":
        notes.append("paused for a person (ask_human)")
    elif step.status not in (None, "picked"):
        notes.append(f"fell back to the branch {step.branch} ({step.status})")
    if step.feedback:
        notes.append(f"feedback: {step.feedback['value']}")
    return notes


def _outcome(record: DecisionRecord) -> tuple[str, str]:
    if record.status:  # a router's branch is not always the model's choice
        text = f"{record.status}: {record.branch or 'a person chooses'}"
    elif record.error:
        text = f"{record.error.code}: {record.error.reason}"
    else:
        text = ", ".join(f"{name}={label_text(value)}" for name, value in answers(record).items())
    sureness = [it for it in map(certainty, (record.meta or {}).values()) if it is not None]
    return text if len(text) <= 60 else f"{text[:59]}…", bar(min(sureness)) if sureness else ""
