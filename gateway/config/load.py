"""Putting a whole config together."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace
from sqlalchemy import URL

from gateway.config import defaults, storage
from gateway.config.connections import ConfiguredConnection, load_connection
from gateway.config.fake import fake_ledger_url, with_fake_providers
from gateway.config.file_format import ConfigFile, Limits, check_name
from gateway.config.files import UNREADABLE, Files
from gateway.config.keys import load_grants
from gateway.config.people import load_roles, load_sign_in
from gateway.config.problems import Findings, Place, RefusedReload
from gateway.config.reader import read
from gateway.config.schema_files import load_schemas
from gateway.config.secrets import Secrets
from gateway.config.webhooks import load_webhooks
from gateway.config.workspaces import load_workspace
from gateway.domain.schemas import Schema
from gateway.domain.webhooks import Webhook
from gateway.upstream.connection import Connection
from gateway.workspaces.keys import Grant, Keyring, key_digest
from gateway.workspaces.people import SignIn
from gateway.workspaces.principal import ALL_SCOPES
from gateway.workspaces.workspace import Workspace


@dataclass(frozen=True)
class ConfigSource:
    """The `--config`, `--schemas` and `--fake` flags."""

    file: Path | None = None
    schemas: Path | None = None
    fake: bool = False
    fake_rules: Path | None = None

    @property
    def folder(self) -> Path:
        """What paths in the config are relative to."""
        return self.file.parent if self.file else Path()


@dataclass(frozen=True, kw_only=True, repr=False)
class Config:
    configured_connections: dict[str, ConfiguredConnection]
    workspaces: dict[str, Workspace]
    schemas: dict[str, Schema]  # all in the folder, listed by a workspace or not
    keyring: Keyring
    sign_in: SignIn | None
    limits: Limits
    cors_origins: frozenset[str]
    metrics_key_digest: str | None
    ledger_url: URL
    retention_days: int
    redis_url: str | None
    webhooks: dict[str, Webhook]  # the top level's and every workspace's, by their ids
    console: bool
    public_url: str | None  # with no slash at its end
    warnings: list[str]
    file_text: str
    refused_reload: RefusedReload | None = None  # why newer files are not being served

    @cached_property
    def public_path(self) -> str:
        """What a proxy puts before each of the gateway's paths."""
        return urlsplit(self.public_url or "").path

    @property
    def connections(self) -> list[Connection]:
        return [configured.connection for configured in self.configured_connections.values()]


def load(
    source: ConfigSource,
    files: Files | None = None,
    before: Config | None = None,
    *,
    strict: bool = False,
    read_secrets: bool = True,
) -> Config:
    """Raises `ConfigError` with every mistake found. Connections that are as in `before` are reused.

    `strict` also refuses the mistakes that a serving gateway only warns of.
    """
    files, findings = files or Files(), Findings()
    place, folder = Place(findings, str(source.file or "")), source.folder
    secrets = Secrets(files, folder, are_at_hand=read_secrets)
    file, connection_names = _read_file(source, files, place)
    schemas = _load_schemas(source, file, files, place)
    if source.file is None:
        file = defaults.stand_in([*schemas], place, source.fake)
    if source.fake:
        file, connection_names = with_fake_providers(file, source.fake_rules, files, findings), []

    configured = {}
    for name, entry in file.connections.items():
        check_name(name, place / "connections" / name)
        earlier = before.configured_connections.get(name) if before else None
        if loaded := load_connection(name, entry, place / "connections" / name, secrets, folder, earlier):
            configured[name] = loaded
    # A connection with mistakes is still a known name, so that workspaces are not blamed for listing it.
    connections: dict[str, Connection | None] = dict.fromkeys(connection_names or file.connections)
    connections |= {name: loaded.connection for name, loaded in configured.items()}

    workspaces: dict[str, Workspace] = {}
    for name, listed in file.workspaces.items():
        at = place / "workspaces" / name
        check_name(name, at)
        workspaces[name] = load_workspace(
            name, listed, at, connections, schemas, file.limits, file.ledger.retention_days
        )
    grants, roles = load_grants(file, place, secrets), load_roles(file, place)
    sign_in = load_sign_in(file, roles, place, secrets)
    if not findings.problems:
        _check_reachable(source, file, place)

    metrics_key = secrets.read("metrics_key", file.metrics_key_env, file.metrics_key_file, place)
    ledger_url = storage.ledger_url(file.ledger, place / "ledger", secrets, folder)
    if source.fake and source.file:
        ledger_url = fake_ledger_url()
    redis_url = storage.redis_url(file.redis, place / "redis", secrets) if file.redis else None
    if redis_url and ledger_url.get_backend_name() == "sqlite":
        (place / "redis").warning("replicas share Redis but not a SQLite ledger: set `ledger` to PostgreSQL")
    webhooks = load_webhooks(file, place, secrets)
    if source.fake and webhooks:
        (place / "webhooks").warning("they are sent the events of made-up answers too")
    cors_origins = _origins(file.cors_origins, place / "cors_origins")
    public_url = _public_url(file.public_url, place / "public_url") if file.public_url else None
    if strict:
        findings.problems += findings.tolerated
    findings.raise_problems()
    issuing = frozenset(name for name, listed in file.workspaces.items() if listed.issue_keys)
    keyring = Keyring(grants, workspaces, roles=roles, issuing=issuing)
    if source.file is None:
        keyring = _keyring_without_a_file(grants, workspaces)
    return Config(
        configured_connections=configured,
        workspaces=workspaces,
        schemas={label: schema for label, schema in schemas.items() if schema},
        keyring=replace(keyring, used=before.keyring.used) if before else keyring,
        sign_in=sign_in,
        limits=file.limits,
        cors_origins=cors_origins,
        metrics_key_digest=key_digest(metrics_key.encode()) if metrics_key else None,
        ledger_url=ledger_url,
        retention_days=file.ledger.retention_days,
        redis_url=redis_url,
        webhooks=webhooks,
        console=file.console,
        public_url=public_url,
        warnings=findings.tolerated + findings.warnings,
        file_text=files.yaml_text[source.file] if source.file else "",
    )


def load_ledger_url(source: ConfigSource) -> URL:
    """Whoever only reads records needs no provider's key."""
    files, place, folder = Files(), Place(Findings(), str(source.file or "")), source.folder
    file, _ = _read_file(source, files, place)
    url = storage.ledger_url(file.ledger, place / "ledger", Secrets(files, folder), folder)
    place.findings.raise_problems()
    return url


def load_schemas_alone(source: ConfigSource, workspace: str | None) -> tuple[dict[str, Schema], list[Schema]]:
    """All the schemas by label, and those that the workspace lists (any workspace, if none is named)."""
    files, place = Files(), Place(Findings(), str(source.file or ""))
    file, _ = _read_file(source, files, place)
    schemas = {label: schema for label, schema in _load_schemas(source, file, files, place).items() if schema}
    place.findings.raise_problems()
    listed = {label for name, entry in file.workspaces.items() if workspace in (None, name) for label in entry.schemas}
    return schemas, [schema for label, schema in schemas.items() if label in listed]


def _keyring_without_a_file(grants: dict[str, Grant], workspaces: dict[str, Workspace]) -> Keyring:
    """Whoever may call is also the admin. This is the only way in which a gateway can be open."""
    admins = {digest: replace(grant, is_admin=True) for digest, grant in grants.items()}
    anyone = Grant(name=None, workspace=defaults.WORKSPACE, scopes=ALL_SCOPES, is_admin=True)
    return Keyring(admins, workspaces, None if grants else anyone)


def _read_file(source: ConfigSource, files: Files, place: Place) -> tuple[ConfigFile, list[str]]:
    """The file, and the names of all its connections, sound or not."""
    raw = UNREADABLE if source.file is None else files.read_yaml(source.file, place)
    file = None if raw is UNREADABLE else read(raw, ConfigFile, place)
    written = raw.get("connections") if isinstance(raw, dict) else None
    return file or ConfigFile(), [*written] if isinstance(written, dict) else []


def _load_schemas(source: ConfigSource, file: ConfigFile, files: Files, place: Place) -> dict[str, Schema | None]:
    folder = source.schemas or source.folder / (file.schemas_dir or "schemas")
    if (source.schemas or file.schemas_dir not in (None, "schemas")) and not folder.is_dir():
        at = Place(place.findings, "--schemas") if source.schemas else place / "schemas_dir"
        at.problem(f"{folder} is not a folder: check its path")
    return load_schemas(folder, files, place.findings, file.limits.questions)


def _check_reachable(source: ConfigSource, file: ConfigFile, place: Place) -> None:
    if not file.workspaces:
        (place / "workspaces").problem("add at least one, with its keys and connections")
    for name, workspace in file.workspaces.items():
        if source.file is not None and not (workspace.keys or workspace.issue_keys):
            (place / "workspaces" / name / "keys").warning("there are none: `decide-gateway key` makes them")


def _public_url(written: str, place: Place) -> str:
    url = written.strip().rstrip("/")
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~-]+)*", url, re.ASCII | re.IGNORECASE):
        place.problem("must be the address that people open, such as https://decide.example.com/gateway, with no query")
    return url


def _origins(written: list[str], place: Place) -> frozenset[str]:
    origins = [origin.strip().rstrip("/").lower() for origin in written]
    for index, origin in enumerate(origins):
        if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9.:_\[\]-]+", origin):
            (place / index).problem("must be an origin such as https://app.example.com, with no path, or *")
    return frozenset(origins)
