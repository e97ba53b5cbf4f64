"""`types`: the type of each pinned schema's answer, for the programs that ask it."""

import click

from gateway.cli.answer_types import languages
from gateway.cli.answer_types.shapes import shapes_of
from gateway.cli.answer_types.typescript_client import typescript_client
from gateway.cli.options import source_options
from gateway.config import ConfigSource
from gateway.config.load import load_schemas_alone

_LANGUAGES = {"ts": languages.typescript, "python": languages.python, "json-schema": languages.json_schema}


@click.command()
@source_options
@click.option("--lang", type=click.Choice([*_LANGUAGES], case_sensitive=False), required=True)
@click.option("--workspace", help="Only the schemas that this workspace lists.")
@click.option("--client", is_flag=True, help="With --lang ts: add a client that has no dependency.")
def types(source: ConfigSource, lang: str, workspace: str | None, client: bool) -> None:
    """Print the answer type of each pinned schema."""
    if client and lang != "ts":
        raise click.UsageError("--client goes with --lang ts. Python's client is the package decide-client.")
    in_folder, listed = load_schemas_alone(source, workspace)
    schemas = listed if source.file or workspace else list(in_folder.values())
    if not schemas and workspace:
        raise click.ClickException(f"No workspace named {workspace} lists a schema: check --workspace and --config.")
    if not schemas:
        raise click.ClickException("There are no pinned schemas: check --schemas, or `schemas` in the config.")
    click.echo(typescript_client(schemas) if client else _LANGUAGES[lang](shapes_of(schemas)))
