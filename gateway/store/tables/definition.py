"""How a table is defined. It must say how it is pruned, copied and erased, so that none of these can miss it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Executable, Index, MetaData, Table, Text, text

from gateway.domain.records import id_prefix

HOUR_US = 3_600_000_000
DAY_US = 24 * HOUR_US

SORTED_BYTEWISE = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

Pruning = Callable[[Table, int], ColumnElement[bool]]  # the rows to delete, given the start of what is kept
Erasure = Callable[[Table, Sequence[str]], Executable]  # what to do, given the ids of an erased subject's decisions


class Highest(NamedTuple):
    """Of two rows with one key, a copy keeps the one with more in this column."""

    column: str
    is_total: bool = False  # storing decisions adds to it, so it is copied after them
    on_a_tie: str = "false"  # SQL that is true if the source's row, `excluded`, is the later one


class Upkeep(NamedTuple):
    pruned: Pruning | None  # None: it is kept
    copied: Literal["never", "if_missing"] | Highest
    erased: Erasure | None  # None: it holds nothing about a subject


WITH_DECISIONS = Upkeep(None, "never", None)  # the code that stores, changes and deletes decisions keeps it in step


def table(name: str, upkeep: Upkeep, *parts: Any, **options: Any) -> Table:
    return Table(name, metadata, *parts, info={"upkeep": upkeep}, **options)


def upkeep_rules() -> list[tuple[Table, Upkeep]]:
    return [(defined, defined.info["upkeep"]) for defined in metadata.sorted_tables]


def by_id(column: str) -> Pruning:
    return lambda pruned, since_us: pruned.c[column] < id_prefix(since_us)


def by_time(column: str) -> Pruning:
    return lambda pruned, since_us: pruned.c[column] < since_us


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))
