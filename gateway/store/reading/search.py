"""Finding decisions, newest first.

Each filter stands for some terms of the search index, one of which a decision must have. The search walks the index
entries of the filter that has the fewest, and checks the other filters on each entry. Where all are common, that
would be a look-up for each of very many entries, so it reads their entries side by side instead.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from heapq import nlargest
from itertools import chain
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    desc,
    exists,
    func,
    intersect,
    literal,
    or_,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.domain.records import DecisionRecord
from gateway.store.reading.filters import Filters
from gateway.store.reading.handoffs import update_notices
from gateway.store.reading.paging import MAX_PAGE, Page, Window, pages, within
from gateway.store.reading.queries import find_decision
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.row import json_text, to_record
from gateway.store.rows.terms import Field, term
from gateway.store.tables import decisions, search_index, series

_COUNTED_AT_MOST = 5000  # when judging which filter has the fewest entries
_RECENT_PAGES = 20
# PostgreSQL takes every term to be rare, and so would read and sort all of a common one's entries.
_WALK_THE_INDEX = (
    "SELECT set_config(name, 'off', true) FROM unnest('{enable_bitmapscan,enable_seqscan,jit}'::text[]) name"
)


class _Match(NamedTuple):
    """A decision matches if it is in one of these series, or has one of these other terms."""

    series_ids: list[int]
    others: list[int]

    @property
    def terms(self) -> list[int]:
        return self.series_ids + self.others

    def holds(self) -> ColumnElement[bool]:
        """For the decision of an index entry."""
        entry, other = search_index.c, search_index.alias().c
        ways: list[ColumnElement[bool]] = [entry.series.in_(self.series_ids)] if self.series_ids else []
        if self.others:
            ways.append(exists().where(other.term.in_(self.others), other.decision_id == entry.decision_id))
        return or_(*ways)


def search(connection: Connection, workspace: str | None, filters: Filters, window: Window) -> Page[DecisionRecord]:
    """A page of large records may be shorter than `limit`, and still have a `next`."""
    limit = min(window.limit, MAX_PAGE)
    ids = newest_ids(connection, workspace, filters, replace(window, limit=limit + 1))
    rows, taken = leading_rows(connection, ids[:limit])
    records = [to_record(row) for row in rows if workspace in (None, row.workspace)]
    update_notices(connection, records)
    return Page(records, ids[taken - 1] if taken < len(ids) else None)


def matching(connection: Connection, workspace: str | None, filters: Filters, span: Window) -> Iterator[DecisionRecord]:
    """Every match between the span's `since` and `until`, read a page at a time."""
    for page in pages(partial(search, connection, workspace, filters), replace(span, limit=sys.maxsize)):
        yield from page.items


def find_shadow(connection: Connection, record: DecisionRecord) -> DecisionRecord | None:
    ids = shadow_ids(connection, record.workspace, [record.id])
    return find_decision(connection, record.workspace, ids[0]) if ids else None


def shadow_ids(connection: Connection, workspace: str, parent_ids: Sequence[str]) -> Sequence[str]:
    terms, entry = [term(workspace, "parent", parent) for parent in parent_ids], search_index.c
    children = select(entry.decision_id).join(decisions, decisions.c.id == entry.decision_id)
    is_shadow = (decisions.c.purpose == "shadow", decisions.c.repeats.is_distinct_from(0))  # 0 marks a late bill
    return connection.scalars(children.where(entry.term.in_(terms), *is_shadow)).all()


def newest_ids(connection: Connection, workspace: str | None, filters: Filters, window: Window) -> Sequence[str]:
    if filters == Filters():  # this needs no index, and so also lists the rows that are not indexed yet
        not_shadow = decisions.c.purpose.is_distinct_from("shadow")
        query = select(decisions.c.id).where(*within(decisions, workspace), not_shadow, *window.holds(decisions.c.id))
        return connection.scalars(query.order_by(decisions.c.id.desc()).limit(window.limit)).all()

    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(_WALK_THE_INDEX)
    conditions = [*within(series, workspace), *_series_conditions(filters)]
    chosen = connection.execute(select(series).where(*conditions)).all()
    if not chosen:
        return []
    series_ids, workspaces = [found.id for found in chosen], {found.workspace for found in chosen}
    wanted = _required_terms(filters)
    by_term = [_Match([], [term(name, field, value) for name in workspaces]) for field, value in wanted]
    by_series = [_in_series_or_term(chosen, field, value) for field, value in _shared_with_series(filters)]
    by_series.append(_Match(series_ids, []))
    others = [~_Match([], [term(name, flag) for name in workspaces]).holds() for flag in _flags(filters, False)]
    if filters.labelled_by is not None:
        others.append(_labelled_by(filters.labelled_by))

    required = by_term + by_series
    counts = [_count(connection, match.terms, window) for match in required] if required[1:] else [0]
    if len(wanted) > 1 and min(counts) == _COUNTED_AT_MOST:
        checks = [match.holds() for match in by_series] + others
        each = ([term(name, field, value) for field, value in wanted] for name in workspaces)
        found = chain.from_iterable(_under_all(connection, terms, checks, window) for terms in each)
        return nlargest(window.limit, found)
    walked = required[counts.index(min(counts))]
    return _walk(
        connection, walked.terms, [match.holds() for match in required if match is not walked] + others, window
    )


def _labelled_by(author: str) -> ColumnElement[bool]:
    """Read from the labels themselves, as release 1.1 indexes no author. SQLite's LIKE would ignore case."""
    is_signed = func.replace(decisions.c.labels, f'"author":{json_text(author)}', "") != decisions.c.labels
    return exists().where(decisions.c.id == search_index.c.decision_id, is_signed)


def _in_series_or_term(chosen: Sequence[Any], field: Field, value: str) -> _Match:
    """A model or a connection has a term of its own only where it is not the series' own."""
    own = [found.id for found in chosen if getattr(found, field) == value]
    return _Match(own, [term(name, field, value) for name in {found.workspace for found in chosen}])


def _under_all(
    connection: Connection, terms: list[int], checks: list[ColumnElement[bool]], window: Window
) -> list[str]:
    """The newest entries that are under every term, read side by side in stretches that grow until the page is full."""
    found, first = search_index.c.decision_id, search_index.c.term == terms[0]
    ids: list[str] = []
    stretch = _COUNTED_AT_MOST
    while True:
        span = window.holds(found)
        oldest = connection.scalar(select(found).where(first, *span).order_by(found.desc()).offset(stretch).limit(1))
        span += [found >= oldest] if oldest else []
        # The checks come last, so that PostgreSQL can read each term's entries from its index alone.
        in_all = intersect(*(select(found).where(search_index.c.term == each, *span) for each in terms))
        merged = in_all.order_by(desc(found.name)).limit(stretch + 1)  # SQLite merges only when asked for an order
        passing = select(found).where(first, found.in_(merged), *checks)
        ids += connection.scalars(passing.order_by(found.desc()).limit(window.limit - len(ids)))
        if oldest is None or len(ids) == window.limit:
            return ids
        window, stretch = replace(window, cursor=oldest), stretch * 2


def _walk(connection: Connection, terms: list[int], checks: list[ColumnElement[bool]], window: Window) -> Sequence[str]:
    """The newest entries under the terms that pass the checks."""
    found = search_index.c.decision_id
    entries = select(found).where(*checks, *window.holds(found)).order_by(found.desc()).limit(window.limit)
    # A common filter fills its page from the newest decisions, which saves reading a page's worth under each term.
    newest = select(decisions.c.id).where(*window.holds(decisions.c.id)).order_by(decisions.c.id.desc())
    if recent := connection.scalar(newest.offset(_RECENT_PAGES * window.limit).limit(1)):
        ids = connection.scalars(_under_any(connection, entries.where(found > recent), terms, window.limit)).all()
        if len(ids) == window.limit:
            return ids
    return connection.scalars(_under_any(connection, entries, terms, window.limit)).all()


def _series_conditions(filters: Filters) -> list[ColumnElement[bool]]:
    wanted = {
        "key_name": filters.key,
        "api": filters.api,
        "outcome": filters.outcome,
        "purpose": filters.purpose,
        "variant": filters.variant,
        "unsure": filters.unsure,
        "escalated": filters.escalated,
        "audit": filters.audit,
    }
    conditions = [series.c[name] == value for name, value in wanted.items() if value is not None]
    if filters.purpose is None:
        conditions.append(series.c.purpose != "shadow")
    if filters.schema is not None:
        label, any_version = series.c.schema_label, f"{filters.schema}@"
        conditions.append(or_(label == filters.schema, func.substr(label, 1, len(any_version)) == any_version))
    return conditions


def _shared_with_series(filters: Filters) -> list[tuple[Field, str]]:
    named: dict[Field, str | None] = {"model": filters.model, "connection": filters.connection}
    return [(field, value) for field, value in named.items() if value is not None]


def _required_terms(filters: Filters) -> list[tuple[Field, str]]:
    named: list[tuple[Field, str | None]] = [
        ("labelled", None if filters.labelled_by is None else ""),
        ("run", filters.run),
        ("subject", filters.subject),
        ("rollout", filters.rollout),
    ]
    named += [("tag", pair) for pair in filters.tag]
    named += [("answer", pair) for pair in filters.answer]
    named += [(field, "") for field in _flags(filters, True)]
    return [(field, value) for field, value in named if value is not None]


def _flags(filters: Filters, wanted: bool) -> list[Field]:
    flags: dict[Field, bool | None] = {
        "labelled": filters.labelled,
        "disagrees": filters.disagrees,
        "failed_over": filters.failed_over,
    }
    return [field for field, value in flags.items() if value is wanted]


def _count(connection: Connection, terms: list[int], window: Window) -> int:
    entries = select(literal(1)).where(search_index.c.term.in_(terms), *window.holds(search_index.c.decision_id))
    return connection.scalar(select(func.count()).select_from(entries.limit(_COUNTED_AT_MOST).subquery())) or 0


def _under_any(connection: Connection, entries: Select[Any], terms: list[int], limit: int) -> Select[Any]:
    """The newest of `entries` under any of the terms, without reading more than `limit` of them for each term."""
    if connection.dialect.name == "sqlite":  # its planner stops early by itself
        return entries.where(search_index.c.term.in_(terms))
    each = func.unnest(literal(terms, ARRAY(BigInteger))).table_valued("term").render_derived()
    newest = entries.where(search_index.c.term == each.c.term).lateral()
    merged = select(newest.c.decision_id).select_from(each.join(newest, true()))
    return merged.order_by(newest.c.decision_id.desc()).limit(limit)
