"""Commands on the ledger as a whole."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from sqlalchemy import URL

from gateway.cli.options import FILE, source_options
from gateway.config import ConfigSource
from gateway.config.load import load_ledger_url
from gateway.config.problems import Findings, Place
from gateway.config.storage import data_folder, parse_ledger_url
from gateway.store.database import writing
from gateway.store.local_files import LocalFiles
from gateway.store.snapshot import is_missing, reading
from gateway.store.upkeep.backup import back_up
from gateway.store.upkeep.copy import copy_ledger


@click.group()
def ledger() -> None:
    """Back up the ledger, or move it to another database."""


@ledger.command()
@source_options
@click.argument("file", type=FILE)
def backup(source: ConfigSource, file: Path) -> None:
    """Copy a SQLite ledger to a new FILE. The gateway may be running."""
    url = existing_ledger(source)
    if url.get_backend_name() != "sqlite":
        raise click.ClickException("This ledger is in PostgreSQL: back it up with pg_dump.")
    if file.exists():
        raise click.ClickException(f"{file} exists already: choose another name, or remove it.")
    with reading(url, data_folder()), _progress("Pages") as report:  # opening it stores what waits in the spool
        back_up(Path(url.database or ""), file, report)
    click.echo(f"Backed up the ledger to {file}.")


@ledger.command()
@source_options
@click.option("--to-env", required=True, metavar="VAR", help="The environment variable with the other database's URL.")
def copy(source: ConfigSource, to_env: str) -> None:
    """Copy the ledger into another database. Run it again to catch up."""
    url, target_url = existing_ledger(source), _url_in(to_env)
    if LocalFiles.of(url, data_folder()) == LocalFiles.of(target_url, data_folder()):
        raise click.ClickException(f"{to_env} names the ledger itself: give the config of the ledger to copy from.")
    with reading(url, data_folder()) as snapshot, writing(target_url) as target, _progress("Decisions") as report:
        copied = copy_ledger(snapshot, target, report)
    click.echo(f"Copied {copied} new {'decision' if copied == 1 else 'decisions'}.")


def existing_ledger(source: ConfigSource) -> URL:
    url = load_ledger_url(source)
    if is_missing(url):
        raise click.ClickException(f"There is no ledger at {url.database}: is DECIDE_DATA_DIR or --config right?")
    return url


def _url_in(variable: str) -> URL:
    text = os.environ.get(variable, "").strip()
    if not text:  # the name is not repeated, as it may be a URL with a password
        raise click.UsageError("--to-env takes the name of a variable that holds the URL, and that one is not set.")
    place = Place(Findings(), variable)
    url = parse_ledger_url(text, place, Path())
    place.findings.raise_problems()
    return url


@contextmanager
def _progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and in a log a line for each tenth."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        task, tenths_shown = progress.add_task(unit, total=None), -1

        def report(done: int, total: int) -> None:
            nonlocal tenths_shown
            progress.update(task, completed=done, total=total)
            if progress.disable and (tenths := 10 * done // max(total, 1)) > tenths_shown:
                tenths_shown = tenths
                click.echo(f"{unit}: {done} of {total}", err=True)

        yield report
