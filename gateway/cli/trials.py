"""What `eval` and `calibrate` share: their options, and choosing what to try."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import click

from gateway.batch.runner import run_until_stopped
from gateway.cli.display import note
from gateway.cli.options import FILE, operator
from gateway.config import Config, ConfigSource, load
from gateway.config.problems import suggestion
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case, read_cases
from gateway.evals.choosing import choose_trials, with_fixed_thresholds
from gateway.evals.trials import Trial, run_trials
from gateway.upstream.connection import Connection
from gateway.workspaces.principal import Caller


def writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    """Checked before anything is paid for."""
    if path is not None and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"{path.parent} is not a folder that can be written")
    return path


connection_option = click.option(
    "--connection", "connections", multiple=True, help="One to try; repeat it for more. Default: the workspace's."
)
model_option = click.option(
    "--model", "models", multiple=True, help="One to ask, whatever the schema names; repeat it to compare several."
)
report_option = click.option("--report", type=FILE, callback=writable, help="Also write an HTML report here.")


class Experiment(NamedTuple):
    """Cases, and what they are to be tried on. `trials` has a list for each schema that was named."""

    config: Config
    caller: Caller
    cases: list[Case]
    trials: list[list[Trial]]

    @property
    def is_random(self) -> bool:
        return all(case.is_random for case in self.cases)

    def run(self, *extra: Trial) -> None:
        trials = [trial for of_one_schema in self.trials for trial in of_one_schema]
        run_until_stopped(run_trials(self.config, self.caller, [*trials, *extra], self.cases))


def prepare(
    source: ConfigSource,
    workspace: str | None,
    references: list[str],
    connections: tuple[str, ...],
    models: tuple[str, ...],
    path: Path,
) -> Experiment:
    """The cases are read against the first schema."""
    config = load(source)
    caller = operator(config, workspace, references[0])
    schemas = [find_schema(reference, config.schemas, caller.workspace.schemas) for reference in references]
    cases = read_cases(path, schemas[0], note)
    for other in schemas[1:]:
        if other is schemas[0] or not any(name in other.questions.questions for case in cases for name in case.gold):
            message = f"--against needs another version that shares a labelled question with {references[0]}."
            raise click.UsageError(message)
    named = [find_connection(config, name) for name in dict.fromkeys(connections)]
    chosen = named or caller.workspace.connections
    schemas = [*map(with_fixed_thresholds, schemas)]
    trials = choose_trials(schemas, chosen, [*dict.fromkeys(models)], note, connections_are_named=bool(named))
    return Experiment(config, caller, cases, trials)


def find_schema(reference: str, schemas: Mapping[str, Schema], listed: list[Schema]) -> Schema:
    """Any version in the folder can be tried before a workspace lists it. A bare name prefers the listed one."""
    by_preference = sorted(schemas.values(), key=lambda schema: (schema in listed, schema.version))
    known = {**schemas, **{schema.name: schema for schema in by_preference}}
    if reference not in known:
        advice = suggestion(reference, known) if known else "give its folder with --schemas, or a --config"
        raise click.UsageError(f"There is no schema {reference}: {advice}")
    return known[reference]


def find_connection(config: Config, name: str) -> Connection:
    known = {connection.name: connection for connection in config.connections}
    if name not in known:
        raise click.UsageError(f"There is no connection {name}: {suggestion(name, known)}")
    return known[name]
