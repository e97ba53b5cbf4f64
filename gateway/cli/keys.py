import getpass
from datetime import datetime
from typing import Any, get_args

import click
import msgspec

from gateway.api.key_list import list_keys
from gateway.api.key_requests import KeyRequest, make_key
from gateway.api.keys import RevokedKey, store_and_describe
from gateway.cli.display import dollars, note, print_json, print_table
from gateway.cli.ledger import existing_ledger
from gateway.cli.ledger_options import note_if_missing, reading
from gateway.cli.options import json_option, source_options, workspace_option
from gateway.config import Config, ConfigSource, load
from gateway.config.load import load_ledger_url
from gateway.config.problems import suggestion
from gateway.store.changes import read_changes
from gateway.store.database import begin_writing, writing
from gateway.store.issued_keys import revoke_key
from gateway.store.reading.paging import Window
from gateway.workspaces.principal import ALL_SCOPES, Scope, Viewer


@click.group(short_help="Issue, list and revoke keys.")
def keys() -> None:
    """Issue, list and revoke keys. Running gateways follow within five seconds."""


@keys.command("list")
@source_options
@workspace_option
@json_option
def list_command(source: ConfigSource, workspace: str | None, as_json: bool) -> None:
    """List the file's keys and the issued ones."""
    keyring = _rules(source).keyring
    with reading(load_ledger_url(source)) as ledger:
        page = list_keys(ledger, keyring, None, workspace, "", Window(10**9))
    if workspace and workspace not in keyring.workspaces and not page.items:
        raise click.UsageError(f"There is no workspace {workspace}: {suggestion(workspace, keyring.workspaces)}")
    if as_json:
        print_json(page)
        return
    headings = "workspace", "name", "id", "scopes", "state", "expires", "last used", "this month"
    rows = [
        (it.workspace, it.name, it.id, ",".join(it.scopes), it.state, it.expires, it.last_used, dollars(it.spent_usd))
        for it in page.items
    ]
    print_table(headings, rows)


@keys.command()
@click.argument("name")
@source_options
@workspace_option
@click.option("--scope", "scopes", multiple=True, default=["decide"], type=click.Choice(get_args(Scope)))
@click.option("--expires", type=click.DateTime(["%Y-%m-%d"]), help="The first day (UTC) on which it no longer works.")
@click.option("--budget-usd", type=float, help="What it may spend in each --per.")
@click.option("--per", default="month", show_default=True, type=click.Choice(["day", "month"]))
@click.option("--requests-per-second", type=float, help="Its own rate limit.")
@json_option
def issue(source: ConfigSource, workspace: str | None, as_json: bool, **flags: Any) -> None:
    """Issue a key and print it. It is not shown again."""
    config = _rules(source)
    fits = [workspace] if workspace else sorted(config.keyring.issuing) or [*config.workspaces][:1]
    if len(fits) > 1:
        raise click.UsageError(f"Choose a workspace with --workspace: {suggestion('', fits)}")
    operator, request = Viewer(_actor(), fits[0], True, ALL_SCOPES), _request(**flags)
    note_if_missing(url := load_ledger_url(source))  # the first key may be issued before the first start
    with writing(url) as engine, engine.begin() as connection:
        begin_writing(connection)
        issued = store_and_describe(connection, make_key(request, operator, config, read_changes(connection)))
    if as_json:
        print_json(issued)
    else:
        note(f"Issued {issued.name} in {issued.workspace}, with the id {issued.id}. The key is not shown again.")
        click.echo(issued.key)


@keys.command()
@click.argument("key_id", metavar="ID")
@source_options
@json_option
def revoke(key_id: str, source: ConfigSource, as_json: bool) -> None:
    """End the issued key that has this ID."""
    with writing(existing_ledger(source)) as engine, engine.begin() as connection:
        begin_writing(connection)
        workspace, name = revoke_key(connection, None, key_id, _actor())
    if as_json:
        print_json(RevokedKey(key_id, workspace, name))
    else:
        click.echo(f"Revoked {name} in {workspace}.")


def _rules(source: ConfigSource) -> Config:
    """Whoever manages keys needs no provider's key."""
    if source.file is None:
        raise click.UsageError("Name the gateway's config with --config.")
    return load(source, read_secrets=False)


def _request(
    expires: datetime | None, budget_usd: float | None, per: str, requests_per_second: float | None, **named: Any
) -> KeyRequest:
    request = named | {
        "expires": expires and expires.date(),
        "budget": None if budget_usd is None else {"usd": budget_usd, "per": per},
        "rateLimit": None if requests_per_second is None else {"requestsPerSecond": requests_per_second},
    }
    try:
        return msgspec.convert(request, KeyRequest)
    except msgspec.ValidationError as error:
        raise click.UsageError(str(error)) from None


def _actor() -> str:
    try:
        return f"command:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "command"
