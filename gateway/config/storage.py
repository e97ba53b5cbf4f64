"""Where the ledger and the shared state are. Their URLs hold passwords, so no message quotes one."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import platformdirs
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from gateway.config.file_format import UrlEntry
from gateway.config.problems import Place
from gateway.config.secrets import Secrets

_SEVERAL_HOSTS = re.compile(r"(?P<before>postgres[^:]*://([^@/]*@)?)(?P<hosts>[^@/?]*,[^@/?]*)(?P<after>([/?][^@]*)?)")


def data_folder() -> Path:
    return Path(os.environ.get("DECIDE_DATA_DIR") or platformdirs.user_data_dir("decide-gateway"))


def ledger_url(entry: UrlEntry, place: Place, secrets: Secrets, folder: Path) -> URL:
    text = secrets.read("url", entry.url_env, entry.url_file, place)
    if text is None:
        return URL.create("sqlite", database=str(data_folder() / "ledger.sqlite"))
    return parse_ledger_url(text, place, folder)


def parse_ledger_url(text: str, place: Place, folder: Path) -> URL:
    """A SQLite file's path is relative to `folder`."""
    try:
        url = _parse_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        _require_extra("psycopg", "postgres", "psycopg[binary]>=3.2", place)
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(folder / str(url.database)))
    place.problem("the URL must be like postgresql://user:password@host/database or sqlite:///ledger.sqlite")
    return URL.create("sqlite")


def _parse_url(text: str) -> URL:
    """libpq takes several hosts before the path, and SQLAlchemy takes them only in the query."""
    several = _SEVERAL_HOSTS.fullmatch(text)
    if several is None:
        return make_url(text)
    addresses = [urlsplit(f"//{address}") for address in several["hosts"].split(",")]
    hosts = ",".join(unquote(address.hostname or "") for address in addresses)
    ports = ",".join(str(address.port or 5432) for address in addresses)
    return make_url(several["before"] + several["after"]).update_query_dict({"host": hosts, "port": ports})


def redis_url(entry: UrlEntry, place: Place, secrets: Secrets) -> str | None:
    if not (entry.url_env or entry.url_file):
        place.problem("needs url_env or url_file")
    text = secrets.read("url", entry.url_env, entry.url_file, place)
    if text is None or not _require_extra("redis", "redis", "redis>=8.2", place):
        return None
    from redis.asyncio import ConnectionPool

    url = "redis" + text.removeprefix("valkey") if text.startswith("valkey") else text
    try:
        pool = ConnectionPool.from_url(url)
    except ValueError:
        place.problem("the URL must be like redis://host:6379/0")
        return None
    if not url.startswith("unix") and not re.fullmatch(r"/?\d*/?", urlsplit(url).path):  # the client would take it as 0
        place.problem("the URL's path must be a database's number, as in redis://host:6379/0")
    if pool.get_encoder().decode_responses:  # type: ignore[no-untyped-call]
        place.problem("take decode_responses out of the URL")
    try:
        pool.make_connection()  # type: ignore[no-untyped-call]  # checks the options, and opens no socket
    except Exception:
        options = ", ".join(parse_qs(urlsplit(url).query))
        fix = "check their names and values" if url.startswith("rediss") else "those for TLS need rediss://"
        place.problem(f"the URL's options ({options}) cannot all be used: {fix}")
    return url


def _require_extra(module: str, extra: str, package: str, place: Place) -> bool:
    installed = find_spec(module) is not None
    if not installed:
        place.problem(f'needs the `{extra}` extra: run pip install "{package}"')
    return installed
