import logging

import click

from gateway.cli.display import print_json
from gateway.cli.ledger import existing_ledger
from gateway.cli.options import json_option, source_options
from gateway.config import ConfigSource
from gateway.config.problems import suggestion
from gateway.config.storage import data_folder
from gateway.pipeline.context import checked_id
from gateway.store.database import writing
from gateway.store.local_files import LocalFiles
from gateway.store.reading.usage import has_records, workspaces_with_records
from gateway.store.upkeep import erasure
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.telemetry.log import make_log


@click.command()
@source_options
@click.option("--subject", required=True, help="As it was sent in Decide-Subject.")
@click.option("--workspace", help="Only in this workspace. In all by default.")
@json_option
def erase(source: ConfigSource, subject: str, workspace: str | None, as_json: bool) -> None:
    """Remove a subject's states, digests, tags and run ids. Answers and costs stay."""
    if checked_id(subject, "subject") is None or workspace == "":
        raise click.UsageError("--subject and --workspace cannot be empty.")
    url = existing_ledger(source)
    files = LocalFiles.of(url, data_folder())
    with writing(url) as engine:
        committer = Committer(engine, files, make_log(logging.ERROR))
        erased = erasure.erase(engine, Spool(files), committer, workspace, subject)
        with engine.connect() as connection:
            # Checked last, since its only records may have been in the spool or on their way.
            if workspace and not has_records(connection, workspace):
                advice = suggestion(workspace, workspaces_with_records(connection))
                raise click.ClickException(f"The workspace {workspace} has no records: {advice}")
    if as_json:
        print_json({"erased": erased})
    else:
        click.echo(f"Erased the subject from {erased} {'decision' if erased == 1 else 'decisions'}.")
