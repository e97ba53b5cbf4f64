"""From the keys in a config to the callers that they stand for."""

import re

from gateway.config.file_format import KeyEntry, check_name
from gateway.config.problems import Place
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import Caller, key_digest
from gateway.workspaces.workspace import Workspace


def add_keys(
    callers: dict[str, Caller], workspace: Workspace, keys: list[KeyEntry], place: Place, secrets: Secrets
) -> None:
    for index, key in enumerate(keys):
        check_name(key.name, place / index / "name")
        digest = _digest(key, place / index, secrets)
        if digest in callers:
            (place / index).problem(f"is also a key of {callers[digest].workspace.name}: give each its own key")
        elif digest is not None:
            callers[digest] = Caller(workspace, key.name, frozenset(key.scopes))


def _digest(key: KeyEntry, place: Place, secrets: Secrets) -> str | None:
    if sum(map(bool, (key.key_env, key.key_file, key.sha256))) != 1:
        place.problem("needs exactly one of key_env, key_file and sha256")
        return None
    if not key.sha256:
        value = secrets.read("key", key.key_env, key.key_file, place)
        return key_digest(value.encode()) if value else None
    if not re.fullmatch(r"[0-9a-fA-F]{64}", key.sha256):
        (place / "sha256").problem("must be 64 hex digits: `decide-gateway key` prints them")
        return None
    return key.sha256.lower()
