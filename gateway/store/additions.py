"""The tables, columns and indexes that a ledger still lacks. Older releases ignore them, and so work on."""

from typing import Any

from sqlalchemy import Column, Connection, Executable, Index, Table, inspect, text
from sqlalchemy.schema import CreateColumn, CreateIndex, CreateTable

from gateway.store.tables import metadata

Addition = Table | Column[Any] | Index


def missing_parts(connection: Connection) -> list[Addition]:
    inspector = inspect(connection)
    columns, indexes = inspector.get_multi_columns(), inspector.get_multi_indexes()
    missing: list[Addition] = []
    for table in metadata.sorted_tables:
        if (None, table.name) not in columns:
            missing += [table, *table.indexes]
            continue
        stored = {part["name"] for parts in (columns, indexes) for part in parts[None, table.name]}
        missing += [column for column in table.c if column.name not in stored]
        missing += [index for index in table.indexes if index.name not in stored]
    return missing


def add_missing_parts(connection: Connection) -> None:
    for part in missing_parts(connection):
        connection.execute(_creation(part, connection))


def _creation(part: Addition, connection: Connection) -> Executable:
    if isinstance(part, Column):
        return text(f"ALTER TABLE {part.table.name} ADD COLUMN {CreateColumn(part).compile(connection)}")
    return CreateTable(part) if isinstance(part, Table) else CreateIndex(part)
