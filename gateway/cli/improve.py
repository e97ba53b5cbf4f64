import json
import math
from decimal import Decimal
from pathlib import Path

import click

from gateway.batch.runner import run_until_stopped
from gateway.cli.display import note, plain
from gateway.cli.ledger_options import reading
from gateway.cli.options import FILE, operator, source_options, workspace_option
from gateway.cli.trials import find_connection, find_schema, report_option
from gateway.config import Config, ConfigSource, load
from gateway.config.files import Files
from gateway.domain.money import to_pico
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case, read_cases
from gateway.evals.choosing import choose_trials
from gateway.improve.result import NEXT_STEP, Result
from gateway.improve.run import Run
from gateway.improve.versions import Version, file_of
from gateway.quality.samples import is_answer_to
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window
from gateway.store.reading.search import matching


@click.command(short_help="Reword a schema from its mistakes, and prove the gain.")
@click.argument("schema")
@click.argument("cases_file", metavar="[CASES]", type=FILE, required=False)
@source_options
@workspace_option
@click.option("--audit", is_flag=True, help="Use the labels on the decisions that were drawn for audit.")
@click.option("--writer", metavar="CONNECTION", help="The `chat` connection that drafts the wording.")
@click.option("--draft", type=FILE, help="Test this version of the schema, with no writer.")
@click.option("--connection", help="The decision model's. Default: the workspace's first.")
@click.option("--max-usd", type=click.FloatRange(0, 10**6), default=1, show_default=True, help="The most to spend.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, help="How many drafts to ask for.")
@report_option
def improve(
    schema: str,
    cases_file: Path | None,
    source: ConfigSource,
    workspace: str | None,
    audit: bool,
    writer: str | None,
    draft: Path | None,
    connection: str | None,
    max_usd: float,
    rounds: int,
    report: Path | None,
) -> None:
    """Draft new wording for SCHEMA, and write it as the next version if it wins on held-out CASES."""
    if bool(cases_file) == audit:
        raise click.UsageError("Give either a file of CASES or --audit.")
    if bool(writer) == bool(draft):
        raise click.UsageError("Give either --writer CONNECTION or --draft FILE.")
    if math.isnan(max_usd):
        raise click.UsageError("--max-usd must be a number.")
    files = Files()
    config = load(source, files)
    caller = operator(config, workspace, schema)
    baseline = find_schema(schema, config.schemas, caller.workspace.schemas)
    cases = read_cases(cases_file, baseline, note) if cases_file else _audited(config, caller.workspace.name, baseline)
    if not all(case.is_random for case in cases):
        why = "on cases that were picked for being wrong or unsure, any change looks like a gain"
        raise click.ClickException(f"These cases are not a random sample, and {why}. Use --audit.")
    named = [find_connection(config, connection)] if connection else []
    trials = choose_trials(
        [baseline], named or caller.workspace.connections, [], note, connections_are_named=bool(named)
    )
    path = file_of(baseline, files)
    run = Run(
        config=config,
        caller=caller,
        baseline=Version(baseline, _text_of(path)),
        folder=path.parent,
        connection=trials[0][0].connection,
        author=_text_of(draft) if draft else find_connection(config, writer or ""),
        rounds=rounds,
        most=to_pico(Decimal(str(max_usd))),
        note=note,
    )
    result = run_until_stopped(run.improve(cases))
    _print(result)
    if report:
        report.write_text(result.page(), encoding="utf-8")
    if result.saved is None:
        raise click.ClickException("No better wording was shown, so no version was written.")


def _audited(config: Config, workspace: str, schema: Schema) -> list[Case]:
    """With the labels as they were last corrected. A correction leans to the old wording, so it makes no false win."""
    with reading(config.ledger_url) as ledger:
        drawn = matching(ledger, workspace, Filters(schema=schema.label, audit=True, labelled=True), Window())
        return [
            Case(row, bytes(record.state), gold)
            for row, record in enumerate(drawn, 1)
            if record.state and is_answer_to(record, schema)
            if (gold := {name: label.value for name, label in record.labels.items() if label.value is not None})
        ]


def _text_of(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise click.ClickException(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise click.ClickException(f"{path} cannot be read: save it as plain UTF-8 text.") from None


def _print(result: Result) -> None:
    next_step = ["", NEXT_STEP, "", *result.next_step()] if result.saved else []
    for line in (*result.diff, "", *result.findings(), *next_step):
        click.echo(plain(line))
