"""The server process: it listens, reloads on SIGHUP and drains on SIGTERM."""

import asyncio
import gc
import logging
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn

from gateway.api.app import create_app
from gateway.api.http.cors import is_loopback
from gateway.api.http.protocol import HttpProtocol, StallTracking
from gateway.config import Config, ConfigError, ConfigSource, load
from gateway.config.files import Files
from gateway.console.mount import Console
from gateway.periodic import start_periodic_work
from gateway.reload import Reloader
from gateway.service import Service
from gateway.telemetry.log import LibraryLines, make_log

_LAME_DUCK_SECONDS = 1  # time for a load balancer to see /readyz fail, while requests are still served
_BACKLOG = 4096
# Only one thread runs Python at a time, and by default a decision would wait up to 5 ms for its turn.
_THREAD_SWITCH_SECONDS = 0.0005
# The garbage collector runs seldom, so that it does not keep scanning objects that are about to be freed anyway.
_OBJECTS_PER_COLLECTION = 20_000


class _Server(uvicorn.Server):
    """uvicorn, with a shutdown that lets decisions in flight finish and reach the ledger."""

    def __init__(self, service: Service) -> None:
        super().__init__(
            uvicorn.Config(
                StallTracking(create_app(service, Console(service))),
                http=HttpProtocol,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                backlog=_BACKLOG,
                timeout_keep_alive=75,  # longer than clients and load balancers keep an idle connection
            )
        )
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Unlike uvicorn's own, this does not raise the signal again before the ledger has been flushed.
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = self._service.draining = True
        self.config.timeout_lame_duck = _LAME_DUCK_SECONDS if sig == signal.SIGTERM else 0
        longest = max(workspace.longest_decision for workspace in self._service.config.workspaces.values())
        self.config.timeout_graceful_shutdown = int(longest) + 5


async def serve(source: ConfigSource, host: str, port: int, announce: Callable[[Config, int], None]) -> None:
    _prepare_process()
    files = Files()
    config = load(source, files)
    if config.keyring.anyone is not None and not is_loopback(host):
        raise ConfigError([f"--host {host} would open a gateway with no key to others: set DECIDE_API_KEY."])
    with _bind(host, port) as listener:
        async with Service.running(config, make_log()) as service:
            logging.root.addHandler(LibraryLines(service.log))
            logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
            reloader, server = Reloader(service, source, files), _Server(service)
            service.keep_running("reload", reloader.watch)
            start_periodic_work(service)
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reloader.ask)
            gc.freeze()  # what is loaded by now stays, so collections need not visit it
            listener.listen(_BACKLOG)
            announce(config, listener.getsockname()[1])
            await server.serve([listener])


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Java's client offers an upgrade with every request, and uvicorn warns twice as it rightly declines."""
    return not str(record.msg).startswith(("Unsupported upgrade request", "No supported WebSocket library"))


def _bind(host: str, port: int) -> socket.socket:
    """Before a slow start, so that a taken port is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise ConfigError([f"Cannot listen on {host}:{port} ({error.strerror}): change --host or --port."]) from None
    return listener


def _prepare_process() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is a config to reload
    _, max_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # each decision in flight holds two sockets; macOS refuses "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))
