"""The `decide-gateway` command."""

from typing import Any

import click

from gateway.cli import ask, calibrate, check, evaluate, key, mcp, records, serve, usage
from gateway.config import ConfigError
from gateway.domain.errors import GatewayError
from gateway.store.database import LedgerUnusable


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ConfigError as error:
            count = f"{len(error.problems)} things need fixing:\n" if len(error.problems) > 1 else ""
            raise click.ClickException(f"{count}{error}") from None
        except (GatewayError, LedgerUnusable) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        serve.serve,
        check.check,
        key.key,
        ask.ask,
        mcp.mcp,
        records.decisions,
        records.runs,
        records.trace,
        usage.usage,
        evaluate.evaluate,
        calibrate.calibrate,
    ],
)
@click.version_option(package_name="decide-gateway")
def main() -> None:
    """One API through which services and agents ask decision models."""
