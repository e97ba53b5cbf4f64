from contextlib import AbstractAsyncContextManager, ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import OperationalError

import click

from gateway.batch.files.formats import OUTPUT_SUFFIXES
from gateway.batch.job import Estimate, Job
from gateway.batch.local import local_decider
from gateway.batch.outcome import ESCALATION_FAILED, Decider
from gateway.batch.output import Summary, check_output, write_output
from gateway.batch.pending_rows import PendingRows
from gateway.batch.remote import remote_decider
from gateway.batch.resuming import resuming
from gateway.batch.runner import run_until_stopped
from gateway.batch.states import STATE
from gateway.cli.display import dollars, note, plain, print_json, print_table
from gateway.cli.options import FILE, json_option, operator, own_key, source_options, workspace_option
from gateway.cli.trials import writable
from gateway.config import ConfigSource, load
from gateway.domain.errors import GatewayError
from gateway.domain.schemas import Schema
from gateway.store.database import LedgerUnusable

_CARRY_ON = "The same command carries on from here."


@click.command(short_help="Decide every row of a file.")
@click.argument("schema")
@click.argument("input_file", metavar="INPUT", type=FILE)
@click.option("--output", type=FILE, callback=writable, help="A .csv, .tsv, .xlsx, .jsonl or .json file to write.")
@click.option("--state", "columns", multiple=True, metavar="COLUMN", help="Default: state. Several make an object.")
@click.option("--subject", metavar="COLUMN", help="The column that says whom a row is about, so that it can be erased.")
@click.option(
    "--url", help="A running gateway, called with DECIDE_API_KEY. Without it, this process decides by itself."
)
@source_options
@workspace_option
@click.option("--estimate", is_flag=True, help="Decide only a small sample, and say what all the rows would cost.")
@click.option("--concurrency", default=16, show_default=True, type=click.IntRange(1, 100), help="Rows in flight.")
@click.option("--restart", is_flag=True, help="Forget what earlier runs decided for this output.")
@json_option
def batch(
    schema: str,
    input_file: Path,
    output: Path | None,
    columns: tuple[str, ...],
    subject: str | None,
    url: str | None,
    source: ConfigSource,
    workspace: str | None,
    estimate: bool,
    concurrency: int,
    restart: bool,
    as_json: bool,
) -> None:
    """Decide every row of INPUT (CSV, TSV, xlsx, JSON Lines or a JSON array) with a pinned SCHEMA."""
    _check_output_name(output, input_file, is_needed=not estimate)

    async def decide(backlog: PendingRows, held: ExitStack) -> tuple[Schema, Estimate | None]:
        async with _decider(schema, url, source, workspace) as decider:
            is_router = decider.schema.routing is not None
            backlog.load(input_file, [*columns] or [STATE], note, router=is_router, subject_column=subject)
            journal = None
            if output:
                check_output(output, backlog)
                journal = held.enter_context(resuming(output, backlog, decider, note, restart=restart))
            job = Job(decider, backlog, journal, concurrency)
            if estimate:
                return decider.schema, await job.estimate()
            try:
                await job.decide_all()
            except GatewayError as error:
                raise click.ClickException(f"{plain(error.message)} {_CARRY_ON}") from None
            return decider.schema, None

    try:
        with closing(PendingRows()) as backlog, ExitStack() as held:
            pinned, estimated = run_until_stopped(decide(backlog, held))
            if estimated:
                (print_json if as_json else _print_estimate)(estimated)
            elif output:
                _report(write_output(output, backlog, pinned, note), as_json)
    except KeyboardInterrupt:
        raise click.ClickException(f"Stopped. {_CARRY_ON}") from None
    except LedgerUnusable as error:
        raise click.ClickException(f"{error} {_CARRY_ON}") from None
    except (OSError, OperationalError) as error:
        raise click.ClickException(f"A file cannot be written: {error}. {_CARRY_ON}") from None


def _report(summary: Summary, as_json: bool) -> None:
    (print_json if as_json else _print_summary)(summary)
    if summary.warnings[ESCALATION_FAILED]:
        note("The same command asks again about the rows whose escalation failed.")
    if summary.failed:
        failed = f"{summary.failed:,} of {summary.rows:,} rows failed"
        fix = "see the column `error`. The same command tries them again"
        raise click.ClickException(plain(f"{failed}: {fix}. The first: {summary.first_error}"))


def _check_output_name(output: Path | None, input_file: Path, *, is_needed: bool) -> None:
    if output is None:
        if is_needed:
            raise click.UsageError("Name the file to write with --output.")
    elif output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise click.UsageError(f"--output must end in one of {', '.join(OUTPUT_SUFFIXES)}.")
    elif output.exists() and input_file.exists() and output.samefile(input_file):
        raise click.UsageError("--output would overwrite INPUT: name another file.")


def _decider(
    schema: str, url: str | None, source: ConfigSource, workspace: str | None
) -> AbstractAsyncContextManager[Decider]:
    tag = f"{datetime.now(UTC):%Y%m%dT%H%M%S}"
    if url and source != ConfigSource(None, None):
        raise click.UsageError("Give either --url, or --config and --schemas.")
    if url:
        return remote_decider(url, own_key(), workspace, schema, tag)
    config = load(source)
    if not config.schemas:
        raise click.UsageError("No schemas were found: give a --url, a --config, or their folder with --schemas.")
    caller = operator(config, workspace, schema)
    return local_decider(config, caller, caller.workspace.schema(schema), tag)


def _print_estimate(estimate: Estimate) -> None:
    if not estimate.rows:
        click.echo("Every row has been decided, so there is nothing left to pay for.")
        return
    if estimate.cost_usd is None or estimate.cost_interval_usd is None:
        click.echo(f"The cost of {estimate.rows:,} rows is unknown: give the connection a `price`.")
        return
    likely, low, high = (dollars(float(f"{usd:.3g}")) for usd in (estimate.cost_usd, *estimate.cost_interval_usd))
    click.echo(
        f"{estimate.rows:,} rows would cost about {likely} ({low} to {high}), from a sample of {estimate.sampled}."
    )


def _print_summary(summary: Summary) -> None:
    answered = summary.rows - summary.failed
    if answered:
        rows = [
            (question, option, f"{count:,}", f"{count / answered:.1%}")
            for question, counts in summary.answers.items()
            for option, count in counts.most_common()
        ]
        print_table(("question", "answer", "rows", "share"), rows)
    unpriced = f", and {summary.unpriced:,} rows at an unknown price" if summary.unpriced else ""
    click.echo(
        f"\n{answered:,} of {summary.rows:,} rows decided by {summary.schema}, "
        f"{summary.unsure / max(answered, 1):.1%} of them unsure, for {dollars(summary.cost_usd)}{unpriced}."
    )
    for code, count in summary.warnings.most_common():
        click.echo(f"The warning {code} came with {count:,} of them.")
