"""The commands that show decisions and runs."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click
import msgspec
from click.core import ParameterSource
from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.cli.display import dollars, plain, print_json, print_json_page, print_table
from gateway.cli.ledger_options import ledger_options, print_more, window_options
from gateway.cli.record_display import COLUMNS, TIME, print_decision, print_step, table_row
from gateway.cli.search_options import search_options
from gateway.domain.records import DecisionRecord
from gateway.evals.cases.exported import NOT_RANDOM, case_line
from gateway.pipeline.context import is_id
from gateway.store.reading import queries
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Page, Window, pages
from gateway.store.reading.search import search
from gateway.store.upkeep.backfill import is_backfilling

_NO_LIMIT = 10**9


@click.command()
@click.argument("decision_id", metavar="[ID]", required=False)
@ledger_options
@window_options(20)
@search_options
@click.option("--cases", is_flag=True, help="Print every labelled match as a case file for `eval` and `calibrate`.")
def decisions(
    decision_id: str | None,
    ledger: Connection,
    workspace: str | None,
    window: Window,
    filters: Filters,
    as_json: bool,
    cases: bool,
) -> None:
    """List decisions, newest first, or show the one with this ID."""
    if decision_id is not None:
        if cases or filters != Filters():
            raise click.UsageError("An ID names one decision: leave out the filters and --cases.")
        record = queries.find_decision(ledger, workspace, decision_id)
        if record is None:
            raise click.ClickException("There is no such decision: `decide-gateway decisions` lists them.")
        (print_json if as_json else print_decision)(record)
        return
    if filters != Filters() and is_backfilling(ledger):
        click.echo("Some records of release 1.0 cannot be searched yet: a running gateway indexes them.", err=True)
    if cases:
        if filters.labelled is False:
            raise click.UsageError("Cases are made from labels: leave out --no-labelled.")
        if click.get_current_context().get_parameter_source("limit") is ParameterSource.DEFAULT:
            window = replace(window, limit=_NO_LIMIT)
        _print_cases(pages(partial(search, ledger, workspace, replace(filters, labelled=True)), window), filters)
    else:
        _print_list(pages(partial(search, ledger, workspace, filters), window), as_json, COLUMNS, table_row)


@click.command()
@ledger_options
@window_options(20)
def runs(ledger: Connection, workspace: str | None, window: Window, as_json: bool) -> None:
    """List agent runs, newest first."""
    _print_list(
        pages(partial(queries.list_runs, ledger, workspace), window),
        as_json,
        ("started (UTC)", "run", "workspace", "decisions", "cost"),
        lambda run: (f"{run.time:{TIME}}", run.id, run.workspace, run.decisions, dollars(run.cost_usd)),
    )


@click.command()
@click.argument("run")
@ledger_options
def trace(run: str, ledger: Connection, workspace: str | None, as_json: bool) -> None:
    """Show each decision of one RUN, and what the run cost."""
    names = queries.workspaces_with_run(ledger, workspace, run) if is_id(run) else []
    if len(names) > 1:
        choice = ", ".join(names)
        raise click.ClickException(f"Several workspaces have that run: choose one of {choice} with --workspace.")
    summary = queries.find_run(ledger, names[0], run, Window(limit=1)) if names else None
    if summary is None:
        raise click.ClickException("There is no such run: `decide-gateway runs` lists them.")

    def read_steps(window: Window) -> Page[DecisionRecord]:
        part = queries.find_run(ledger, summary.workspace, run, window)
        return Page(part.steps, part.next) if part else Page([], None)

    steps = pages(read_steps, Window(limit=_NO_LIMIT))
    if as_json:
        head = msgspec.to_builtins(replace(summary, steps=[]))
        print_json_page({name: head[name] for name in queries.RunSummary.__struct_encode_fields__}, "steps", steps)
        return
    click.echo(plain(f"Run {run} in {summary.workspace}"))
    for number, step in enumerate((step for page in steps for step in page.items), 1):
        print_step(f"\n{number}. ", step)
    click.echo(f"\nTotal: {summary.decisions} decisions, {dollars(summary.cost_usd)}")


def _print_list(
    found: Iterable[Page[Any]], as_json: bool, columns: Iterable[str], cells: Callable[[Any], Iterable[object]]
) -> None:
    if as_json:
        print_json_page({}, "items", found)
        return
    for page in found:
        print_table(columns, map(cells, page.items))
    print_more(page.next)


def _print_cases(found: Iterable[Page[DecisionRecord]], filters: Filters) -> None:
    schemas, stateless, is_random = set(), 0, True
    for record in (record for page in found for record in page.items):
        line = case_line(record, filters)
        if line["gold"] and record.state is msgspec.UNSET:
            stateless += 1
        elif line["gold"]:
            schemas.add(record.schema or "the caller's own questions")
            is_random &= "random" in line
            click.echo(msgspec.json.encode(line))
    if stateless:
        why = "only audits and `record_state` keep states"
        click.echo(f"Left out: {stateless} labelled decisions with no state ({why}).", err=True)
    if not schemas:
        raise click.ClickException("No decision that matches has both a label and its state.")
    if not is_random:
        click.echo(NOT_RANDOM, err=True)
    if len(schemas) > 1:
        click.echo(f"These cases mix {', '.join(sorted(schemas))}: choose one with --schema.", err=True)
