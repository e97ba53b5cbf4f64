import click

from gateway.workspaces.keys import key_digest, new_key


@click.command(short_help="Make a key, and its hash for the config.")
def key() -> None:
    """Make a workspace key, and the hash of it that goes in the config."""
    made = new_key()
    click.echo(f"Give this key to the caller. It is not stored anywhere:\n\n  {made}\n")
    click.echo("Add this under the workspace's `keys`, with a name of your choice:\n")
    click.echo(f"  - name: new-key\n    sha256: {key_digest(made.encode())}")
