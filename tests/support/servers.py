"""Real Redis, PostgreSQL and PgBouncer servers, on loopback."""

import atexit
import functools
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.needs import program, slow
from tests.support.process import eventually

_USER = "postgres" if os.geteuid() == 0 else None  # PostgreSQL and PgBouncer refuse to run as root


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _server_folder():
    folder = Path(tempfile.mkdtemp())
    if _USER:
        shutil.chown(folder, _USER)
    return folder


class Redis:
    """It keeps nothing across a restart."""

    def __init__(self, *options):
        self._program, self._options, self.port = program("redis-server"), options, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    close = stop


class PostgresServer:
    """With `standby_of`, it is a streaming standby of that server."""

    def __init__(self, standby_of=None):
        self._pg_ctl, self.port, self._folder = program("pg_ctl"), free_port(), _server_folder()
        self._running = False
        if standby_of:
            source = ["-h", "127.0.0.1", "-p", str(standby_of.port), "-U", "postgres"]
            command = [program("pg_basebackup"), *source, "-D", "data", "-R", "--no-sync", "--checkpoint=fast"]
            subprocess.run(command, user=_USER, cwd=self._folder, check=True)
        else:
            self._control("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-sync")
            (self._folder / "data" / "postgresql.auto.conf").write_text("autovacuum = off\n")
        atexit.register(self._remove)

    def promote(self):
        self._control("promote")

    def start(self):
        if not self._running:
            options = f"-h 127.0.0.1 -p {self.port} -k {self._folder} -F"
            self._control("start", "-l", str(self._folder / "log"), "-o", options)
            self._running = True

    def stop(self):
        if self._running:
            self._control("stop", "-m", "immediate")
            self._running = False

    def _remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _control(self, *arguments):
        command = [self._pg_ctl, "-w", "-D", str(self._folder / "data"), *arguments]
        subprocess.run(command, user=_USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


_postgres_server = functools.cache(PostgresServer)


class Postgres:
    """An empty database. Those of one test process share a server, which `stop` and `start` act on."""

    def __init__(self, encoding="UTF8", server=None):
        slow("it starts PostgreSQL")
        server = server or _postgres_server()
        self.port, self.start, self.stop = server.port, server.start, server.stop
        self.name = f"ledger_{uuid.uuid4().hex[:12]}"
        self.url = self._url_of(self.name)
        locale = "" if encoding == "UTF8" else " LOCALE 'C'"  # the only one that suits every encoding
        self.start()
        with psycopg.connect(self._url_of("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {self.name} TEMPLATE template0 ENCODING '{encoding}'{locale}")

    def execute(self, statement):
        """The rows of a statement that returns some."""
        with psycopg.connect(self.url, autocommit=True, client_encoding="utf8") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def close(self):
        self.start()  # for the other databases' sake

    def _url_of(self, database):
        return f"postgresql://postgres:ledger-password@127.0.0.1:{self.port}/{database}"


class PgBouncer:
    """In transaction mode, with fewer server connections than a gateway opens, so that they are shared."""

    def __init__(self, postgres):
        command, port, self._folder = program("pgbouncer"), free_port(), _server_folder()
        self.url = postgres.url.replace(f":{postgres.port}/", f":{port}/")
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\n"
        )
        self.process = subprocess.Popen(
            [command, "pgbouncer.ini"], user=_USER, cwd=self._folder, stderr=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(port))

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder)


class MovingAddress:
    """A port that leads to `target`, as a DNS name does: a connection stays with the server that it first reached."""

    def __init__(self, target):
        self.target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port, self._silent = self._listener.getsockname()[1], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def go_silent(self):
        """The present target hangs: its connections stay open, and nothing more passes on them."""
        self._silent.add(self.target)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._serve, args=(self._listener.accept()[0], self.target), daemon=True
                ).start()

    def _serve(self, caller, target):
        with caller, suppress(OSError), socket.create_connection(("127.0.0.1", target)) as server:
            while True:
                for ready in select.select([caller, server], [], [])[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    if target not in self._silent:
                        (server if ready is caller else caller).sendall(data)
