"""The `decide-gateway` command."""

from pkgutil import resolve_name
from typing import Any

import click

from gateway.config import ConfigError
from gateway.domain.errors import GatewayError
from gateway.store.database import LedgerUnusable

# Each is imported only when it is run, so that the server does not wait for the other commands' libraries.
_COMMANDS = {
    "ask": "ask:ask",
    "batch": "batch:batch",
    "calibrate": "calibrate:calibrate",
    "check": "check:check",
    "decisions": "records:decisions",
    "erase": "erase:erase",
    "eval": "evaluate:evaluate",
    "improve": "improve:improve",
    "key": "key:key",
    "keys": "keys:keys",
    "ledger": "ledger:ledger",
    "mcp": "mcp:mcp",
    "quality": "quality:quality",
    "rollouts": "rollouts:rollouts",
    "runs": "records:runs",
    "serve": "serve:serve",
    "trace": "records:trace",
    "types": "answer_types:types",
    "usage": "usage:usage",
}


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return resolve_name(f"gateway.cli.{_COMMANDS[name]}") if name in _COMMANDS else None

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ConfigError as error:
            count = f"{len(error.problems)} things need fixing:\n" if len(error.problems) > 1 else ""
            raise click.ClickException(f"{count}{error}") from None
        except (GatewayError, LedgerUnusable) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="decide-gateway")
def main() -> None:
    """One API through which services and agents ask decision models."""
