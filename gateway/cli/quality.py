import click
from sqlalchemy import Connection

from gateway.cli.display import print_json, print_table
from gateway.cli.ledger_options import reading
from gateway.cli.options import json_option, source_options
from gateway.config import Config, ConfigSource
from gateway.config.load import load, load_ledger_url
from gateway.config.standings import with_standings
from gateway.quality.calibration import rounded_up
from gateway.quality.targets import Quality, list_quality
from gateway.store.changes import read_changes

_HEADINGS = ("workspace", "schema", "question", "model", "threshold", "labelled", "wrong", "waiting", "skipped")


@click.command(short_help="Say whether each error target holds.")
@source_options
@click.option("--workspace", help="Only this workspace. All by default.")
@json_option
def quality(source: ConfigSource, workspace: str | None, as_json: bool) -> None:
    """Say whether each question's error target holds, from the labels on decisions drawn for audit."""
    config = load(source, read_secrets=False)
    with reading(load_ledger_url(source)) as ledger:
        found = list_quality(ledger, config_in_force(ledger, config), workspace)
    if as_json:
        print_json(found)
    elif found.items:
        print_table((*_HEADINGS, "recent error", "target", "status"), map(_row, found.items))
    else:
        click.echo("No decision has been drawn for audit. Give a workspace `audit: {rate: 0.02}`.")


def config_in_force(ledger: Connection, config: Config) -> Config:
    return with_standings(config, read_changes(ledger))


def _row(item: Quality) -> tuple[object, ...]:
    model = f"{item.model} on {item.connection}" if item.connection else item.model
    threshold = "none" if item.threshold is None else f"{item.threshold:g}"
    return (
        *(item.workspace, item.schema, item.question, model),
        f"{threshold} ({item.tuning})" if item.tuning else threshold,
        *(item.labelled, item.wrong, item.waiting, item.skipped),
        f"{item.error_low:.1%} to {rounded_up(item.error_high)}" if item.labelled else "",
        "none" if item.max_error is None else f"{item.max_error * 100:g}%",
        _status(item) + " (retired)" * item.retired + " (nobody is labelling)" * item.stalled,
    )


def _status(item: Quality) -> str:
    if item.status != "unknown" or item.max_error is None:
        return item.status
    return f"unknown: about {item.more_labels} more labels" if item.more_labels else "unknown: too near the target"
