"""What `eval` and `calibrate` share: choosing what to try, trying it, and saving the report."""

import os
from collections.abc import Mapping
from pathlib import Path

import click
import uvloop

from gateway.cli.options import FILE, operator
from gateway.config import Source, load
from gateway.config.problems import suggestion
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case, read_cases
from gateway.evals.runner import Trial, run_trials


def _writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Checked before anything is paid for."""
    if path is not None and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"{path.parent} is not a folder that can be written")
    return path


connection_option = click.option(
    "--connection", "connections", multiple=True, help="One to try; repeat it for more. Default: the workspace's."
)
report_option = click.option("--report", type=FILE, callback=_writable, help="Also write an HTML report here.")


def find_schema(reference: str, schemas: Mapping[str, Schema], listed: list[Schema]) -> Schema:
    """Any version in the folder can be tried before a workspace lists it. A bare name prefers the listed one."""
    by_preference = sorted(schemas.values(), key=lambda it: (it in listed, it.version))
    known = {**schemas, **{schema.name: schema for schema in by_preference}}
    if reference not in known:
        advice = suggestion(reference, known) if known else "give its folder with --schemas, or a --config"
        raise click.UsageError(f"There is no schema {reference}: {advice}")
    return known[reference]


def try_cases(
    source: Source, workspace: str | None, references: list[str], connections: tuple[str, ...], path: Path
) -> tuple[list[Trial], list[Case]]:
    """Each schema on each connection, in that order. The cases are read against the first schema."""
    config = load(source)
    caller = operator(config, workspace, references[0])
    schemas = [find_schema(it, config.schemas, caller.workspace.schemas) for it in references]
    cases = read_cases(path, schemas[0], lambda note: click.echo(note, err=True))
    for other in schemas[1:]:
        labelled = any(name in other.questions.questions for case in cases for name in case.gold)
        if other is schemas[0] or not labelled:
            raise click.UsageError(
                f"--against needs another version that shares a labelled question with {references[0]}."
            )
    known = {connection.name: connection for connection in config.connections}
    for name in connections:
        if name not in known:
            raise click.UsageError(f"There is no connection {name}: {suggestion(name, known)}")
    chosen = [known[name] for name in dict.fromkeys(connections)] or caller.workspace.connections
    for schema in schemas:
        able = [it for it in chosen if schema.model is None or it.provider.model_for(schema.model)]
        if not able or (connections and able != chosen):
            fix = "leave those connections out, or try a version without `model`"
            raise click.UsageError(f"{schema.label} names {schema.model}, which not every connection serves: {fix}.")
        chosen = able
    trials = [Trial(schema, connection) for schema in schemas for connection in chosen]
    uvloop.run(run_trials(config, caller, trials, cases))
    return trials, cases
