from importlib.util import find_spec
from pathlib import Path

import click

from gateway.cli.display import plain, print_json, print_table
from gateway.cli.ledger_options import reading
from gateway.cli.options import FILE, json_option, source_options, workspace_option
from gateway.cli.trials import connection_option, find_schema, report_option, try_cases
from gateway.config import Source
from gateway.config.load import load_ledger_url, load_schemas_alone
from gateway.domain.schemas import Schema
from gateway.evals import calibration
from gateway.evals.cases.recorded import from_feedback, read_recorded
from gateway.evals.report.page import calibration_page
from gateway.evals.report.tables import calibration_summary
from gateway.quality.evidence import Marked
from gateway.store.ledger.queries import decisions_with_feedback


@click.command()
@click.argument("schema", required=False)
@click.argument("cases_file", metavar="[CASES]", type=FILE, required=False)
@source_options
@workspace_option
@connection_option
@click.option("--recorded", type=FILE, metavar="CASES", help="Cases that carry their own questions and answers.")
@click.option(
    "--max-error",
    default=0.05,
    show_default=True,
    type=click.FloatRange(0.000001, 1, max_open=True),
    help="The most error allowed among accepted answers.",
)
@report_option
@json_option
def calibrate(
    schema: str | None,
    cases_file: Path | None,
    source: Source,
    workspace: str | None,
    connections: tuple[str, ...],
    recorded: Path | None,
    max_error: float,
    report: Path | None,
    as_json: bool,
) -> None:
    """Find each question's threshold from labelled CASES or, without them, from the ledger's feedback."""
    random_sample = bool(recorded or cases_file)
    if random_sample and find_spec("scipy") is None:
        raise click.ClickException('Calibration needs the `evals` extra: run pip install ".[evals]"')
    if recorded and not schema:
        pinned, answers = None, read_recorded(recorded)
    elif schema and cases_file and not recorded:
        pinned, answers = _from_models(source, workspace, schema, connections, cases_file)
    elif schema and not recorded:
        pinned, answers = _from_ledger(source, workspace, schema)
    else:
        raise click.UsageError("Give either SCHEMA, with or without CASES, or --recorded CASES.")
    is_router = pinned is not None and pinned.routing is not None
    result = calibration.calibrate(answers, max_error, random_sample=random_sample, router=is_router)
    if report:
        title = f"Calibration of {pinned.label if pinned else 'recorded answers'}"
        report.write_text(calibration_page(title, result, answers), encoding="utf-8")
    (print_json if as_json else _print)(result)


def _from_models(
    source: Source, workspace: str | None, reference: str, connections: tuple[str, ...], path: Path
) -> tuple[Schema, list[Marked]]:
    trials, cases = try_cases(source, workspace, [reference], connections, path)
    for trial in trials:
        if errors := [outcome.error for outcome in trial.outcomes.values() if outcome.error]:
            click.echo(
                plain(f"{len(errors)} cases failed on {trial.connection.name} and are left out: {errors[0]}"), err=True
            )
    answers = [answer for trial in trials for answer in trial.marked(cases)]
    if not answers:
        raise click.ClickException("No case was answered.")
    return trials[0].schema, answers


def _from_ledger(source: Source, workspace: str | None, reference: str) -> tuple[Schema, list[Marked]]:
    schema = find_schema(reference, *load_schemas_alone(source, workspace))
    with reading(load_ledger_url(source)) as ledger:
        answers = from_feedback(decisions_with_feedback(ledger, workspace, schema.label), schema)
    if not answers:
        fix = "post some to /v1/decisions/{id}/feedback, name another version, or give a file of CASES"
        raise click.ClickException(f"The ledger has no feedback on {schema.label}: {fix}.")
    return schema, answers


def _print(result: calibration.CalibrationReport) -> None:
    print_table(*calibration_summary(result))
    click.echo()
    for finding in result.results:
        click.echo(plain(f"{finding.question} on {finding.model}: {finding.verdict(result.max_error)}"))
    guarantee = "Each bound holds with 95% confidence, if the cases are a random sample of your traffic."
    click.echo(f"\n{result.note or guarantee}")
    for lines in result.schema_lines.values():
        click.echo(f"\nSet these keys, among those already in the schema file:\n\n{lines}")
