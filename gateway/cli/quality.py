import click

from gateway.cli.display import print_json, print_table
from gateway.cli.ledger_options import reading
from gateway.cli.options import json_option, source_options
from gateway.config import ConfigSource
from gateway.config.load import load_ledger_url, load_schemas_alone
from gateway.quality.calibration import rounded_up
from gateway.quality.targets import Quality, list_quality

_HEADINGS = ("workspace", "schema", "question", "model", "labelled", "wrong", "waiting", "skipped")


@click.command(short_help="Say whether each error target holds.")
@source_options
@click.option("--workspace", help="Only this workspace. All by default.")
@json_option
def quality(source: ConfigSource, workspace: str | None, as_json: bool) -> None:
    """Say whether each question's error target holds, from the labels on decisions drawn for audit."""
    schemas, _ = load_schemas_alone(source, workspace)
    with reading(load_ledger_url(source)) as ledger:
        found = list_quality(ledger, workspace, schemas)
    if as_json:
        print_json(found)
    elif found.items:
        print_table((*_HEADINGS, "recent error", "target", "status"), map(_row, found.items))
    else:
        click.echo("No decision has been drawn for audit. Give a workspace `audit: {rate: 0.02}`.")


def _row(item: Quality) -> tuple[object, ...]:
    error = f"{item.error_low:.1%} to {rounded_up(item.error_high)}" if item.labelled else ""
    target = "none" if item.max_error is None else f"{item.max_error * 100:g}%"
    status: str = item.status
    if item.status == "unknown" and item.max_error is not None:
        status += f": about {item.more_labels} more labels" if item.more_labels else ": too near the target"
    return *(getattr(item, heading) for heading in _HEADINGS), error, target, status + " (retired)" * item.retired
