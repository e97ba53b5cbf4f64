"""Connecting to PostgreSQL so that the pool follows the primary through a failover."""

import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

# The URL may set each of these otherwise. A server that has vanished is given up after 5 seconds.
_DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 3, "keepalives_interval": 1}
_ABOUT_THE_SERVER = "SELECT pg_backend_pid(), pg_postmaster_start_time(), current_setting('transaction_read_only')"


def open_postgresql(url: URL, pool: dict[str, Any], *, only_to_read: bool) -> Engine:
    """Unless it is `only_to_read`, a standby counts as away: it would refuse records, and its answers may be old."""
    options: dict[str, object] = dict(_DEFAULTS)
    hosts = url.normalized_query.get("host", ())
    if not only_to_read and "," in ",".join(hosts):
        options["target_session_attrs"] = "read-write"
    options = {name: value for name, value in options.items() if name not in url.query}
    options["client_encoding"] = "utf8"  # or a SQL_ASCII database would return bytes for text
    engine = create_engine(url, pool_pre_ping=True, connect_args=options, **pool)
    event.listen(engine, "connect", _Connections(only_to_read).add, insert=True)
    if not only_to_read:
        event.listen(engine, "handle_error", _reconnect_if_read_only)
    return engine


class _Connections:
    """The connections to the server that the address led to last."""

    def __init__(self, only_to_read: bool) -> None:
        self._only_to_read = only_to_read
        self._server_started_at: object = None
        self._open: WeakSet[psycopg.Connection] = WeakSet()
        self._lock = threading.Lock()

    def add(self, connection: Any, _record: Any) -> None:
        server_process, started_at, read_only = connection.execute(_ABOUT_THE_SERVER).fetchone()
        connection.rollback()
        # A pooler such as PgBouncer greets its clients with an id of its own. It may run each transaction in another
        # server process, which lacks our prepared statements.
        if server_process != connection.info.backend_pid:
            connection.prepare_threshold = None
        if self._only_to_read:
            return
        if read_only == "on":
            connection.close()
            raise psycopg.OperationalError("the server is a standby, or read-only: the URL must lead to the primary")
        with self._lock:
            if started_at != self._server_started_at:
                self._server_started_at = started_at
                self._break_all()
            self._open.add(connection)

    def _break_all(self) -> None:
        """A former primary that hangs would hold their threads for ever, and one that runs would take writes."""
        while self._open:
            already_closed = suppress(KeyError, OSError, psycopg.Error)
            with already_closed, socket.socket(fileno=socket.dup(self._open.pop().fileno())) as stream:
                stream.shutdown(socket.SHUT_RDWR)


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True  # this drops every connection in the pool
