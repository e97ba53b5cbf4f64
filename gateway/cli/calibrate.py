from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from gateway.cli.display import note, plain, print_json, print_table
from gateway.cli.ledger_options import reading
from gateway.cli.options import FILE, json_option, source_options, workspace_option
from gateway.cli.trials import Experiment, connection_option, find_schema, model_option, prepare, report_option
from gateway.config import ConfigSource
from gateway.config.load import load_ledger_url, load_schemas_alone
from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.evals.cases.exported import NOT_RANDOM
from gateway.evals.cases.recorded import read_recorded
from gateway.evals.report.page import calibration_page
from gateway.evals.report.tables import calibration_summary
from gateway.quality import calibration
from gateway.quality.calibration import Sample
from gateway.quality.evidence import LabelledAnswer
from gateway.quality.samples import audit_sample, feedback_sample
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window, parse_time
from gateway.store.reading.queries import decisions_with_feedback
from gateway.store.reading.search import matching


@click.command(short_help="Find each question's threshold from labelled cases.")
@click.argument("schema", required=False)
@click.argument("cases_file", metavar="[CASES]", type=FILE, required=False)
@source_options
@workspace_option
@connection_option
@model_option
@click.option("--recorded", type=FILE, metavar="CASES", help="Cases that carry their own questions and answers.")
@click.option("--audit", is_flag=True, help="Use the labels on the decisions that were drawn for audit.")
@click.option("--since", help="Only the ledger's decisions from this date or time, UTC by default.")
@click.option(
    "--max-error",
    type=click.FloatRange(0.000001, 1, max_open=True),
    help="The most error allowed among accepted answers. Default: the schema's `max_error`, or else 0.05.",
)
@report_option
@json_option
def calibrate(
    schema: str | None,
    cases_file: Path | None,
    source: ConfigSource,
    workspace: str | None,
    connections: tuple[str, ...],
    models: tuple[str, ...],
    recorded: Path | None,
    audit: bool,
    since: str | None,
    max_error: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Find each question's threshold from labelled CASES or, without them, from the ledger's audits or feedback."""
    if bool(schema) == bool(recorded):
        raise click.UsageError("Give either SCHEMA, with or without CASES, or --recorded CASES.")
    if (audit or since) and (cases_file or recorded):
        raise click.UsageError("--audit and --since read the ledger, so they take no CASES.")
    if models and not cases_file:
        raise click.UsageError("--model needs CASES to ask that model about.")
    pinned = None
    if recorded:
        sample = Sample(answers=read_recorded(recorded), is_random=True)
    elif schema and cases_file:
        experiment = prepare(source, workspace, [schema], connections, models, cases_file)
        pinned, sample = experiment.trials[0][0].schema, _from_models(experiment)
    else:
        pinned = find_schema(schema or "", *load_schemas_alone(source, workspace))
        sample = _from_ledger(source, workspace, pinned, audit, since)
    targets = pinned.max_errors if pinned else {}
    if max_error:
        targets = {answer.question: max_error for answer in sample.answers}
    result = calibration.calibrate(sample, targets, router=pinned is not None and pinned.routing is not None)
    if cases_file and not sample.is_random:
        result.note = NOT_RANDOM
    if report:
        title = f"Calibration of {pinned.label if pinned else 'recorded answers'}"
        report.write_text(calibration_page(title, result, sample.answers), encoding="utf-8")
    if as_json:
        print_json(result)
    else:
        _print(result, "the labelled decisions" if audit else "the cases")


def _from_models(experiment: Experiment) -> Sample:
    experiment.run()
    # Two connections may have one model, and a case is no better evidence for having been asked twice.
    answers: dict[tuple[str, str, str], LabelledAnswer] = {}
    for trial in experiment.trials[0]:
        if errors := [outcome.error for outcome in trial.outcomes.values() if outcome.error]:
            note(f"{len(errors)} cases failed on {trial.connection.name} and are left out: {errors[0]}")
        for answer in trial.labelled_answers(experiment.cases):
            answers.setdefault((answer.question, answer.model, answer.source), answer)
    if not answers:
        raise click.ClickException("No case was answered.")
    return Sample(answers=[*answers.values()], is_random=experiment.is_random)


def _from_ledger(source: ConfigSource, workspace: str | None, schema: Schema, audit: bool, since: str | None) -> Sample:
    start = parse_time(since, "--since") if since else None
    with reading(load_ledger_url(source)) as ledger:
        if audit:
            drawn = matching(ledger, workspace, Filters(schema=schema.label, audit=True), Window(since=start))
            sample = audit_sample(_of_one_workspace(drawn), schema)
            lack, fix = "labelled audits of", "label drawn decisions in the console or at /v1/decisions/{id}/labels"
        else:
            records = decisions_with_feedback(ledger, workspace, schema.label)
            sample = feedback_sample((record for record in records if not start or record.time >= start), schema)
            lack, fix = "feedback on", "post some to /v1/decisions/{id}/feedback, use --audit"
    if not sample.answers:
        problem = f"The ledger has no {lack} {schema.label}{f' since {since}' if since else ''}"
        raise click.ClickException(f"{problem}: {fix}, name another version, or give a file of CASES.")
    return sample


def _of_one_workspace(records: Iterable[DecisionRecord]) -> Iterator[DecisionRecord]:
    """Workspaces have their own traffic and rates of audit, so a mix of them is a random sample of nothing."""
    seen: set[str] = set()
    for record in records:
        seen.add(record.workspace)
        if len(seen) > 1:
            raise click.UsageError(f"Both {' and '.join(sorted(seen))} have audits: choose one with --workspace.")
        yield record


def _print(result: calibration.CalibrationReport, evidence: str) -> None:
    print_table(*calibration_summary(result))
    click.echo()
    for finding in result.results:
        click.echo(plain(f"{finding.question} on {finding.model}: {finding.verdict}"))
    guarantee = f"Each bound holds with 95% confidence, if {evidence} are a random sample of your traffic."
    click.echo(f"\n{result.note or guarantee}")
    for lines in result.schema_lines.values():
        click.echo(f"\nSet these keys, among those already in the schema file:\n\n{lines}")
