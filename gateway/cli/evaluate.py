from pathlib import Path

import click
from msgspec.structs import replace

from gateway.cli.display import note, plain, print_json, print_table
from gateway.cli.options import FILE, json_option, source_options, workspace_option
from gateway.cli.trials import Experiment, connection_option, find_connection, model_option, prepare, report_option
from gateway.config import ConfigSource
from gateway.evals.cases.exported import NOT_RANDOM
from gateway.evals.escalation import compare_escalation
from gateway.evals.ranking import Standing, changes, compare, rank
from gateway.evals.report.page import eval_page
from gateway.evals.report.tables import (
    EvalResult,
    changes_summary,
    confusions_summary,
    escalation_summary,
    ranking_summary,
    trial_confusions,
)
from gateway.evals.trials import Trial

_CONFUSIONS_PRINTED = 10


@click.command("eval", short_help="Rank connections or models on labelled cases.")
@click.argument("schema")
@click.argument("cases_file", metavar="CASES", type=FILE)
@source_options
@workspace_option
@connection_option
@model_option
@click.option("--against", help="Another version of the schema, such as next-step@1, to compare with.")
@click.option(
    "--escalate",
    is_flag=False,
    flag_value="",
    metavar="[CONNECTION]",
    help="Also show what handing unsure answers to this connection would give. Default: the workspace's `escalate`.",
)
@click.option("--min-accuracy", type=click.FloatRange(0, 1), help="Exit with 1 if any connection scores lower.")
@report_option
@json_option
def evaluate(
    schema: str,
    cases_file: Path,
    source: ConfigSource,
    workspace: str | None,
    connections: tuple[str, ...],
    models: tuple[str, ...],
    against: str | None,
    escalate: str | None,
    min_accuracy: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Run labelled CASES (CSV, xlsx or JSON) through SCHEMA on each connection or model, and rank them."""
    experiment = prepare(source, workspace, [schema, against] if against else [schema], connections, models, cases_file)
    label = experiment.trials[0][0].schema.label
    if experiment.config.schemas[label].automatic:
        note("`min_confidence: auto` is tuned on live traffic, so the default threshold stands in for it here.")
    result = _run(experiment, None if escalate is None else _second_trial(experiment, escalate))
    if report:
        trials = [trial for of_one_schema in experiment.trials for trial in of_one_schema]
        report.write_text(eval_page(f"Eval of {label}", result, trials, experiment.cases), encoding="utf-8")
    (print_json if as_json else _print)(result)
    tried = [standing for standing in result.ranking if standing.schema == label]
    if not any(standing.models for standing in tried):
        raise click.ClickException("No case was answered.")
    if short := [standing for standing in tried if min_accuracy is not None and standing.accuracy < min_accuracy]:
        scores = ", ".join(f"{low.connection} scored {low.accuracy:.3f} as {_models(low)}" for low in short)
        raise click.ClickException(f"Below --min-accuracy {min_accuracy}: {scores}.")


def _second_trial(experiment: Experiment, name: str) -> Trial:
    """The stronger model on every case. If it is being tried anyway, it is not paid for twice."""
    configured = experiment.caller.workspace.escalation
    if name:
        connection = find_connection(experiment.config, name)
    elif configured:
        connection = configured.connection
    else:
        raise click.UsageError("The workspace has no `escalate`: name a connection, as in --escalate big.")
    trials = experiment.trials[0]
    same = [trial for trial in trials if trial.connection is connection and trial.schema.model is None]
    if same == trials:
        raise click.UsageError(f"--escalate needs a first model other than {connection.name}: give a --connection.")
    timeout = configured.timeout if configured else None
    return same[0] if same else Trial(replace(trials[0].schema, model=None), connection, timeout)


def _run(experiment: Experiment, second: Trial | None) -> EvalResult:
    _, caller, cases, (trials, *other_version) = experiment
    experiment.run(*([] if second is None or second in trials else [second]))
    ranking = rank(trials + (other_version[0] if other_version else []), cases)
    result = EvalResult(
        ranking, None, trial_confusions(trials, cases), note=None if experiment.is_random else NOT_RANDOM
    )
    if other_version:
        pairs = list(zip(other_version[0], trials, strict=True))
        result.changes = [change for before, after in pairs for change in changes(before, after, cases)]
        result.paired = compare(pairs, cases)
    if second:
        if errors := [outcome.error for outcome in second.outcomes.values() if outcome.error]:
            note(f"{len(errors)} cases failed on {second.connection.name}: {errors[0]}")
        threshold = caller.workspace.escalation.min_confidence if caller.workspace.escalation else None
        firsts = [trial for trial in trials if trial is not second]
        result.escalation = [compare_escalation(first, second, cases, threshold) for first in firsts]
    return result


def _models(standing: Standing) -> str:
    return ", ".join(standing.models) or "no model"


def _print(result: EvalResult) -> None:
    print_table(*ranking_summary(result))
    click.echo(f"\n{result.note or 'Intervals are 95%. Where they overlap, the order may be chance.'}")
    for standing in result.ranking:
        questions = ", ".join(f"{name} {share:.1%}" for name, share in standing.accuracy_by_question.items())
        tried = f"{standing.schema} on {standing.connection} as {_models(standing)}"
        click.echo(plain(f"{tried}, {standing.cases} cases: {questions}"))
        for message, count in standing.failures.items():
            click.echo(plain(f"  {count} failed: {message}"))
    if result.confusions:
        click.echo(f"\nThe commonest of {len(result.confusions)} confusions:")
        print_table(*confusions_summary(result.confusions[:_CONFUSIONS_PRINTED]))
    if result.changes is not None:
        click.echo(f"\nAnswers that changed: {len(result.changes)}")
    if result.changes:
        print_table(*changes_summary(result.changes))
    if result.paired:
        click.echo(f"\nAgainst the other version, {result.paired}")
    for escalation in result.escalation:
        click.echo("\n" + plain(f"Escalating from {escalation.first} to {escalation.second}:"))
        print_table(*escalation_summary(escalation))
