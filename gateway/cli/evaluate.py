from pathlib import Path

import click

from gateway.cli.display import plain, print_json, print_table
from gateway.cli.options import FILE, json_option, source_options, workspace_option
from gateway.cli.trials import connection_option, report_option, try_cases
from gateway.config import Source
from gateway.evals.ranking import Ranking, changes, rank
from gateway.evals.report.page import eval_page
from gateway.evals.report.tables import changes_summary, ranking_summary


@click.command("eval")
@click.argument("schema")
@click.argument("cases_file", metavar="CASES", type=FILE)
@source_options
@workspace_option
@connection_option
@click.option("--against", help="Another version of the schema, such as next-step@1, to compare with.")
@click.option("--min-accuracy", type=click.FloatRange(0, 1), help="Exit with 1 if any connection scores lower.")
@report_option
@json_option
def evaluate(
    schema: str,
    cases_file: Path,
    source: Source,
    workspace: str | None,
    connections: tuple[str, ...],
    against: str | None,
    min_accuracy: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Run labelled CASES (JSON Lines or CSV) through SCHEMA on each connection, and rank the connections."""
    trials, cases = try_cases(source, workspace, [schema, against] if against else [schema], connections, cases_file)
    label = trials[0].schema.label
    result = Ranking(rank(trials, cases), None)
    if against:
        pairs = zip(trials[len(trials) // 2 :], trials, strict=False)
        result.changes = [change for before, after in pairs for change in changes(before, after, cases)]
    if report:
        report.write_text(eval_page(f"Eval of {label}", result, trials, cases), encoding="utf-8")
    (print_json if as_json else _print)(result)
    tried = [standing for standing in result.ranking if standing.schema == label]
    if not any(standing.models for standing in tried):
        raise click.ClickException("No case was answered.")
    if short := [it for it in tried if min_accuracy is not None and it.accuracy < min_accuracy]:
        scores = ", ".join(f"{it.connection} scored {it.accuracy:.3f}" for it in short)
        raise click.ClickException(f"Below --min-accuracy {min_accuracy}: {scores}.")


def _print(result: Ranking) -> None:
    print_table(*ranking_summary(result.ranking))
    click.echo("\nIntervals are 95%. Where they overlap, the order may be chance.")
    for standing in result.ranking:
        questions = ", ".join(f"{name} {it:.1%}" for name, it in standing.accuracy_by_question.items())
        click.echo(plain(f"{standing.schema} on {standing.connection}, {standing.cases} cases: {questions}"))
        for message, count in standing.failures.items():
            click.echo(plain(f"  {count} failed: {message}"))
    if result.changes is not None:
        click.echo(f"\nAnswers that changed: {len(result.changes)}")
    if result.changes:
        print_table(*changes_summary(result.changes))
