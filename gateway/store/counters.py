"""Numbers that rise in the order of their commits, which a database's own sequences do not."""

import time

from sqlalchemy import Connection, text

_LOG = "log"
_ADVANCE = text(
    "INSERT INTO counters (name, last) VALUES (:name, :at_least) ON CONFLICT (name) DO UPDATE SET last = "
    "CASE WHEN counters.last + :count > excluded.last THEN counters.last + :count ELSE excluded.last END RETURNING last"
)


def next_numbers(connection: Connection, count: int = 1, counter: str = _LOG) -> range:
    """Other writers wait for this transaction from here on, so take numbers as its last step.

    A number is also a time in microseconds, so a restored or copied ledger never gives out one that was used.
    """
    at_least = time.time_ns() // 1000 + count - 1
    last = connection.execute(_ADVANCE, {"name": counter, "count": count, "at_least": at_least}).scalar_one()
    return range(last - count + 1, last + 1)


def take_turn(connection: Connection, counter: str = _LOG) -> int:
    """Wait for the other transactions that use this counter, and have later ones wait for this one."""
    return next_numbers(connection, counter=counter)[0]
