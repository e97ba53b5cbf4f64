import os
import shlex

import click
import uvloop

from gateway.cli.options import source_options
from gateway.config import Config, Source
from gateway.config.defaults import KEY_VARIABLE
from gateway.server import serve as run_server

_MESSAGE = "Please refund me, I was charged twice"


@click.command()
@source_options
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8400, show_default=True, type=click.IntRange(0, 65535))
def serve(source: Source, host: str, port: int) -> None:
    """Run the gateway."""

    def announce(config: Config, bound_port: int) -> None:
        name = "127.0.0.1" if host in ("0.0.0.0", "::") else host
        url = f"http://[{name}]:{bound_port}" if ":" in name else f"http://{name}:{bound_port}"
        click.echo(f"Decide Gateway is listening on {url}, with its API docs at /docs.")
        if source.file is None:
            click.echo(f"Try it:\n\n  {_curl(config, url)}\n")

    uvloop.run(run_server(source, host, port, announce))


def _curl(config: Config, url: str) -> str:
    schema = next((it for it in config.schemas.values() if it.routing is None), None)
    key = f' -H "Authorization: Bearer ${KEY_VARIABLE}"' if os.environ.get(KEY_VARIABLE, "").strip() else ""
    own_question = ', "questions": {"refund": {"type": "yesNo", "instructions": "They want a refund"}}'
    path, questions = (f"/v1/decide/{schema.name}", "") if schema else ("/v1/decide", own_question)
    body = f'{{"state": "{_MESSAGE}"{questions}}}'
    return f"curl {url}{path}{key} -d {shlex.quote(body)}"
