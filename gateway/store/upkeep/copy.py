"""Copying a ledger into another database, which may hold an earlier copy and decisions of its own."""

from collections.abc import Callable, Sequence

from msgspec import UNSET
from msgspec.structs import replace
from sqlalchemy import Connection, Engine, Table, func, select, update

from gateway.domain.label_history import merged
from gateway.store.changes import announce_changes
from gateway.store.labels import store_label_history
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert, update_existing
from gateway.store.rows.personal_data import remove_state, without_erased
from gateway.store.rows.rewriting import lock_rows, rewrite
from gateway.store.rows.row import label_history_of, time_of, to_record
from gateway.store.rows.storing import store
from gateway.store.tables import DAY_US, Highest, daily_usage, decisions, runs, upkeep_rules
from gateway.store.upkeep.erasure import erase_decisions, purge_file

_ROWS_AT_ONCE = 500
# Enough to tell whether a decision has changed since it was copied: erasure makes its record shorter.
_VERSIONS = select(
    decisions.c.id, decisions.c.feedback, decisions.c.labels, decisions.c.label_history, func.length(decisions.c.record)
)


def copy_ledger(source: Connection, target: Engine, report: Callable[[int, int], None]) -> int:
    """Return how many decisions were new. `source` must be one snapshot, so that its totals match its decisions."""
    total = source.scalar(select(func.count()).select_from(decisions)) or 0
    done = copied = 0
    any_erased = False
    with target.connect() as connection:
        pruned_days = _pruned_days(connection)
        _copy_tables(source, connection, totals=False)
        next_batch, last_id = _VERSIONS.order_by(decisions.c.id).limit(_ROWS_AT_ONCE), ""
        while batch := source.execute(next_batch.where(decisions.c.id > last_id)).all():
            ids = [version.id for version in batch]
            there = {version.id: version for version in connection.execute(_VERSIONS.where(decisions.c.id.in_(ids)))}
            connection.commit()
            new = [name for name in ids if name not in there and time_of(name) // DAY_US not in pruned_days]
            _copy_new(source, connection, new)
            for version in batch:
                if there.get(version.id, version) != version:
                    any_erased |= _copy_changes(source, connection, version.id)
            done, copied, last_id = done + len(ids), copied + len(new), ids[-1]
            report(done, total)
        # Storing the decisions has added them to the totals. What is still missing is of decisions that were pruned.
        _copy_tables(source, connection, totals=True)
        _copy_older_runs(source, connection)
        announce_changes(connection)
        connection.commit()
    if any_erased:
        purge_file(target)
    return copied


def _pruned_days(target: Connection) -> set[int]:
    """The days that the target has counted and since deleted. Copying those again would count them twice."""
    days = set(target.scalars(select(daily_usage.c.day).distinct()))
    oldest = target.scalar(select(func.min(decisions.c.id)))
    return {day for day in days if oldest is None or day < time_of(oldest) // DAY_US}


def _copy_new(source: Connection, target: Connection, ids: Sequence[str]) -> None:
    while ids:
        rows, taken = leading_rows(source, ids)
        store(target, without_erased(target, [replace(row, subject=to_record(row).subject) for row in rows]))
        target.commit()
        ids = ids[taken:]


def _copy_changes(source: Connection, target: Connection, decision_id: str) -> bool:
    """Feedback, labels, and what was removed. What the target has erased stays erased. True if it is erased now."""
    lock_rows(target, [decision_id])
    (original,), (copy,) = leading_rows(source, [decision_id])[0], leading_rows(target, [decision_id])[0]
    if history := merged(label_history_of(copy), label_history_of(original)):
        store_label_history(target, copy, history)
    # Release 1.1 gives feedback no time, so of two that it stored, the source's wins.
    if original.feedback and (original.feedback_us or 0) >= (copy.feedback_us or 0):
        newer = {"feedback": original.feedback, "feedback_us": original.feedback_us}
        target.execute(update(decisions).where(decisions.c.id == decision_id).values(newer))
    record, copied_record = to_record(original), to_record(copy)
    is_erased = bool(copied_record.subject) and not record.subject
    if is_erased:
        erase_decisions(target, [decision_id])
    elif record.state is UNSET and copied_record.state is not UNSET:
        rewrite(target, [decision_id], remove_state)
    target.commit()
    return is_erased


def _copy_tables(source: Connection, target: Connection, *, totals: bool) -> None:
    for table, upkeep in upkeep_rules():
        highest = upkeep.copied if isinstance(upkeep.copied, Highest) else None
        if upkeep.copied != "never" and totals == bool(highest and highest.is_total):
            _copy_table(source, target, table, highest)


def _copy_table(source: Connection, target: Connection, table: Table, highest: Highest | None) -> None:
    """A row that the target has already is replaced only as `highest` says."""
    ending = SKIP_EXISTING
    if highest:
        replaced = {column.name: f"excluded.{column.name}" for column in table.c if not column.primary_key}
        new, old = f"excluded.{highest.column}", f"{table.name}.{highest.column}"
        ending = f"{update_existing(table, **replaced)} WHERE {new} > {old} OR ({new} = {old} AND ({highest.on_a_tie}))"
    for rows in source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)).partitions():
        BulkInsert(table, ending).run(target, [tuple(row) for row in rows])
        target.commit()


def _copy_older_runs(source: Connection, target: Connection) -> None:
    """The totals of runs whose first steps were pruned."""
    oldest = select(func.min(decisions.c.id)).scalar_subquery()
    for run in source.execute(select(runs).where(runs.c.first_id < oldest)).all():
        same_run = (runs.c.run == run.run, runs.c.workspace == run.workspace)
        target.execute(update(runs).where(*same_run, runs.c.decisions < run.decisions).values(run._asdict()))
        target.commit()
