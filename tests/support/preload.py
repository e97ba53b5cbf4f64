"""Imported once by the process that gateways and commands are forked from, so that none of them waits for imports."""

import gc
import importlib

import click

from gateway.cli import main

for command in main.list_commands(click.Context(main)):
    main.get_command(click.Context(main), command)

for library in [
    "alembic.command",
    "alembic.config",
    "genai_prices.data",
    "litestar.plugins.attrs",
    "litestar.plugins.pydantic",
    "openpyxl",
    "providers.transport",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
    "sqlite3",
]:
    importlib.import_module(library)

gc.freeze()  # a fork's first collection would otherwise copy every page
