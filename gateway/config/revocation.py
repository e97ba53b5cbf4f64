"""Taking access away while the files as a whole are refused.

Nothing is granted from refused files, and a slip of the keyboard must not lock out callers who are still listed.
"""

import dataclasses
import re

from msgspec.structs import replace

from gateway.config.file_format import ConfigFile
from gateway.config.files import UNREADABLE, Files
from gateway.config.keys import digest_of_key_file, load_grants
from gateway.config.load import Config, Source
from gateway.config.problems import Findings, Place
from gateway.config.reader import read
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import Grant, key_digest

_NO_KEY_MATCHES = ""


def without_revoked_keys(accepted: Config, serving: Config, source: Source, files: Files) -> Config:
    """`serving`, with the keys of `accepted` (the last config that loaded) that the files still allow."""
    if source.file is None:
        return serving
    place, secrets = Place(Findings(), ""), Secrets(files, source.folder)
    raw = files.read_yaml(source.file, place)
    file = (None if raw is UNREADABLE else read(raw, ConfigFile, place)) or ConfigFile()
    listed = load_grants(file, place, secrets)
    is_understood = raw is not None and not place.findings.problems
    deleted = _deleted_from_text(accepted, files.yaml_text.get(source.file, ""), parses=raw is not UNREADABLE)

    grants = {}
    for digest, grant in accepted.keyring.grants.items():
        if digest in listed:
            if listed[digest].workspace == grant.workspace:
                grants[digest] = _narrowed(grant, listed[digest])
            continue
        has_left_its_file = grant.is_in_file and digest_of_key_file(grant.written_as, place, secrets) != digest
        if not (is_understood or has_left_its_file or digest in deleted) and digest in serving.keyring.grants:
            grants[digest] = serving.keyring.grants[digest]
    return dataclasses.replace(
        serving,
        keyring=replace(accepted.keyring, grants=grants),
        metrics_key_digest=_metrics_key_digest(file, serving.metrics_key_digest, place, secrets),
    )


def _narrowed(accepted: Grant, listed: Grant) -> Grant:
    expires = min(filter(None, (accepted.expires, listed.expires)), default=None)
    return replace(accepted, scopes=accepted.scopes & listed.scopes, expires=expires)


def _deleted_from_text(accepted: Config, text: str, *, parses: bool) -> set[str]:
    """The digests of the keys that the file no longer mentions, which shows even where it cannot be understood.

    A file that was cut short, or replaced by something else, says nothing about its keys.
    """
    if not parses and accepted.file_text.startswith(text):
        return set()
    before, now = _words(accepted.file_text), _words(text)
    words = {digest: _words(grant.written_as) for digest, grant in accepted.keyring.grants.items()}
    deleted = {digest for digest in words if words[digest] <= before and not words[digest] <= now}
    is_same_file = len(before & now) >= len(before) / 2 or any(own <= now for own in words.values())
    return deleted if is_same_file else set()


def _words(text: str) -> set[str]:
    without_comments = re.sub(r"(?<!\S)#.*", "", text)
    return set(re.findall(r"[\w./-]+", without_comments.casefold()))


def _metrics_key_digest(file: ConfigFile, serving: str | None, place: Place, secrets: Secrets) -> str | None:
    if key := secrets.read("metrics_key", file.metrics_key_env, file.metrics_key_file, place):
        return key_digest(key.encode())
    return _NO_KEY_MATCHES if file.metrics_key_file and serving is not None else serving
