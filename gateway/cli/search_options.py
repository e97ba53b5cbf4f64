"""The flags that choose decisions: one for each filter of the search."""

import functools
from typing import Any

import click

from gateway.cli.options import Command
from gateway.store.reading.filters import BOOLEAN_FILTERS, FILTERS, read_filters


def search_options(command: Command) -> Command:
    """Hands the command `filters`."""

    @functools.wraps(command)
    def with_filters(**flags: Any) -> Any:
        given = [(name, str(value)) for name in FILTERS for value in flags.pop(name)]
        return command(filters=read_filters(given), **flags)

    decorated: Command = with_filters
    for name, meaning in reversed(FILTERS.items()):
        flag = f"--{name}/--no-{name}" if name in BOOLEAN_FILTERS else f"--{name}"
        decorated = click.option(flag, multiple=True, default=(), help=meaning)(decorated)
    return decorated
