"""What the commands that read the ledger share."""

import functools
from contextlib import AbstractContextManager
from typing import Any

import click
from sqlalchemy import URL, Connection

from gateway.cli.options import Command, json_option, source_options
from gateway.config import ConfigSource
from gateway.config.load import load_ledger_url
from gateway.config.problems import suggestion
from gateway.config.storage import data_folder
from gateway.store.reading.paging import EPOCH, Window, parse_time
from gateway.store.reading.usage import spending
from gateway.store.snapshot import is_missing
from gateway.store.snapshot import reading as read_snapshot


def reading(url: URL) -> AbstractContextManager[Connection]:
    """A ledger that is not there reads as empty, with a notice."""
    note_if_missing(url)
    return read_snapshot(url, data_folder())


def note_if_missing(url: URL) -> None:
    if is_missing(url):
        click.echo(f"There is no ledger at {url.database} yet: is DECIDE_DATA_DIR or --config right?", err=True)


def ledger_options(command: Command) -> Command:
    """Hands the command an open `ledger`, with `workspace` and `as_json`."""

    @source_options
    @click.option("--workspace", help="Only this workspace. All by default.")
    @json_option
    @functools.wraps(command)
    def with_ledger(source: ConfigSource, workspace: str | None, **flags: Any) -> Any:
        with reading(load_ledger_url(source)) as ledger:
            if workspace is not None and workspace not in (known := spending(ledger, since=EPOCH.date())) and known:
                click.echo(f"The workspace {workspace} has no records: {suggestion(workspace, known)}", err=True)
            return command(ledger=ledger, workspace=workspace, **flags)

    return with_ledger


def window_options(default_limit: int) -> Command:
    """Hands the command `window`."""

    def decorate(command: Command) -> Command:
        @click.option("--limit", default=default_limit, show_default=True, type=click.IntRange(1, 10**9))
        @click.option("--cursor", help="Where an earlier page ended.")
        @click.option("--since", help="A date or time, UTC by default.")
        @click.option("--until", help="As --since, and excluded.")
        @functools.wraps(command)
        def with_window(limit: int, cursor: str | None, since: str | None, until: str | None, **flags: Any) -> Any:
            start = parse_time(since, "--since") if since else None
            end = parse_time(until, "--until") if until else None
            return command(window=Window(limit, cursor, start, end), **flags)

        return with_window

    return decorate


def print_more(cursor: str | None) -> None:
    if cursor:
        click.echo(f"There is more: add --cursor {cursor}", err=True)
