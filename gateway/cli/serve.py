import os
import shlex
from dataclasses import replace
from pathlib import Path

import click
import uvloop

from gateway.cli.options import source_options
from gateway.config import Config, ConfigSource
from gateway.config.defaults import KEY_VARIABLE
from gateway.server import serve as run_server

_MESSAGE = "Please refund me, I was charged twice"


@click.command()
@source_options
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8400, show_default=True, type=click.IntRange(0, 65535))
@click.option(
    "--fake",
    is_flag=False,
    flag_value="",
    metavar="[RULES]",
    help="Make the answers up, with no key or network, by the rules in this YAML file if one is given.",
)
def serve(source: ConfigSource, host: str, port: int, fake: str | None) -> None:
    """Run the gateway."""
    if fake is not None:
        source = replace(source, fake=True, fake_rules=Path(fake) if fake else None)

    def announce(config: Config, bound_port: int) -> None:
        name = "127.0.0.1" if host in ("0.0.0.0", "::") else host
        url = f"http://[{name}]:{bound_port}" if ":" in name else f"http://{name}:{bound_port}"
        if fakes := [connection.name for connection in config.connections if connection.provider.is_fake]:
            click.echo(f"Answers are made up, and come from no model, on these connections: {', '.join(fakes)}.")
        if source.fake and source.file:
            click.echo(f"They are recorded in {config.ledger_url.database}, and not in the config's own ledger.")
        console = "its console at /console and " if config.console else ""
        click.echo(f"Decide Gateway is listening on {url}, with {console}its API docs at /docs.")
        if source.file is None:
            click.echo(f"Try it:\n\n  {_example_command(config, url)}\n")

    uvloop.run(run_server(source, host, port, announce))


def _example_command(config: Config, url: str) -> str:
    schema = next((schema for schema in config.schemas.values() if schema.routing is None), None)
    key = f' -H "Authorization: Bearer ${KEY_VARIABLE}"' if os.environ.get(KEY_VARIABLE, "").strip() else ""
    own_question = ', "questions": {"refund": {"type": "yesNo", "instructions": "They want a refund"}}'
    path, questions = (f"/v1/decide/{schema.name}", "") if schema else ("/v1/decide", own_question)
    body = f'{{"state": "{_MESSAGE}"{questions}}}'
    return f"curl {url}{path}{key} -d {shlex.quote(body)}"
