"""From the keys in a config to what each of them is granted."""

import re

from msgspec.structs import replace

from gateway.config.file_format import ConfigFile, KeyHolderEntry, check_name
from gateway.config.limits import load_key_limits
from gateway.config.problems import Findings, Place
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import Grant, key_digest, key_state
from gateway.workspaces.principal import ALL_SCOPES, with_feedback


def load_grants(file: ConfigFile, place: Place, secrets: Secrets) -> dict[str, Grant]:
    """By the digest of their key."""
    grants: dict[str, Grant] = {}
    for name, workspace in file.workspaces.items():
        for index, key in enumerate(workspace.keys):
            at = place / "workspaces" / name / "keys" / index
            limits = load_key_limits(key.budget, key.rate_limit, at)
            grant = Grant(name=key.name, workspace=name, scopes=with_feedback(key.scopes), limits=limits)
            _add(grants, grant, key, at, secrets)
    for index, admin in enumerate(file.admins):
        if not admin.names_people:
            grant = Grant(name=f"admin:{admin.name}", workspace=None, scopes=ALL_SCOPES, is_admin=True)
            _add(grants, grant, admin, place / "admins" / index, secrets)
    return grants


def _add(grants: dict[str, Grant], grant: Grant, entry: KeyHolderEntry, place: Place, secrets: Secrets) -> None:
    if entry.name is None:
        (place / "name").problem("is missing: add it")
        return
    check_name(entry.name, place / "name")
    _warn_of_expiry(entry, place / "expires")
    digest = _digest(entry, place, secrets)
    if digest in grants:
        place.problem(f"is also a key of {grants[digest].workspace or 'an admin'}: give each its own key")
    elif digest is not None:
        written_as = entry.key_env or entry.key_file or digest
        grants[digest] = replace(grant, expires=entry.expires, written_as=written_as, is_in_file=bool(entry.key_file))


def _warn_of_expiry(entry: KeyHolderEntry, place: Place) -> None:
    state = key_state(entry.expires)
    if state == "expired":
        place.warning(f"the key {entry.name} expired on {entry.expires}: remove it")
    elif state == "expiring":
        place.warning(f"the key {entry.name} expires on {entry.expires}: give its holder a new one")


def _digest(entry: KeyHolderEntry, place: Place, secrets: Secrets) -> str | None:
    if sum(map(bool, (entry.key_env, entry.key_file, entry.sha256))) != 1:
        place.problem("needs exactly one of key_env, key_file and sha256")
        return None
    if entry.key_file:
        return digest_of_key_file(entry.key_file, place, secrets)
    if not entry.sha256:
        value = secrets.read("key", entry.key_env, None, place)
        return key_digest(value.encode()) if value else None
    if not re.fullmatch(r"[0-9a-fA-F]{64}", entry.sha256):
        (place / "sha256").problem("must be 64 hex digits: `decide-gateway key` prints them")
        return None
    return entry.sha256.lower()


def digest_of_key_file(path: str, place: Place, secrets: Secrets) -> str | None:
    """Deleting or emptying a key's file is a way to revoke it, so that must not stop a reload or the next start."""
    findings = Findings()
    value = secrets.read("key", None, path, replace(place, findings=findings))
    place.findings.tolerated += [f"{problem} (until then, this key is refused)" for problem in findings.problems]
    return key_digest(value.encode()) if value else None
