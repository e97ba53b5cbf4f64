"""Taking access away while the files as a whole are refused.

Nothing is granted from refused files, and a slip of the keyboard must not lock out callers who are still listed.
"""

import dataclasses
import re
from collections import Counter

from msgspec.structs import replace

from gateway.config.file_format import ConfigFile
from gateway.config.files import UNREADABLE, Files
from gateway.config.keys import digest_of_key_file, load_grants
from gateway.config.load import Config, ConfigSource
from gateway.config.problems import Findings, Place
from gateway.config.reader import read
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import Grant, key_digest

_NO_KEY_MATCHES = ""


def without_revoked_keys(accepted: Config, serving: Config, source: ConfigSource, files: Files) -> Config:
    """`serving`, with the keys of `accepted` (the last config that loaded) that the files still allow."""
    if source.file is None:
        return serving
    place, secrets = Place(Findings(), ""), Secrets(files, source.folder)
    raw = files.read_yaml(source.file, place)
    file = (None if raw is UNREADABLE else read(raw, ConfigFile, place)) or ConfigFile()
    listed = load_grants(file, place, secrets)
    problems = place.findings.problems
    is_understood = raw is not None and not problems
    deleted = _deleted_from_text(accepted, files.yaml_text.get(source.file, ""), parses=raw is not UNREADABLE)

    def is_revoked(digest: str, grant: Grant) -> bool:
        if digest in listed:
            return listed[digest].workspace != grant.workspace
        if is_understood or digest in deleted or digest not in serving.keyring.grants:
            return True
        return grant.is_in_file and digest_of_key_file(grant.written_as, place, secrets) != digest

    grants = {
        digest: _narrowed(grant, listed[digest], problems) if digest in listed else serving.keyring.grants[digest]
        for digest, grant in accepted.keyring.grants.items()
        if not is_revoked(digest, grant)
    }
    return dataclasses.replace(
        serving,
        keyring=replace(accepted.keyring, grants=grants),
        metrics_key_digest=_metrics_key_digest(file, serving.metrics_key_digest, place, secrets),
    )


def _narrowed(accepted: Grant, listed: Grant, problems: list[str]) -> Grant:
    """Fewer scopes and an earlier expiry apply. A scope that is only misspelt has not been taken away."""
    is_misspelt = any(re.match(rf"workspaces\.{accepted.workspace}\.keys\[\d+\]\.scope", it) for it in problems)
    scopes = accepted.scopes if is_misspelt else accepted.scopes & listed.scopes
    return replace(accepted, scopes=scopes, expires=min(filter(None, (accepted.expires, listed.expires)), default=None))


def _deleted_from_text(accepted: Config, text: str, *, parses: bool) -> set[str]:
    """The digests of the keys whose mention has gone from the file, which shows even where it cannot be understood.

    A file that was cut short, or replaced by something else, says nothing about its keys.
    """
    if not parses and accepted.file_text.startswith(text):
        return set()
    before, now = _words(accepted.file_text), _words(text)
    gone, grants = before - now, accepted.keyring.grants
    deleted = {digest for digest, grant in grants.items() if _words(grant.written_as) <= gone}
    is_same_file = len(deleted) < len(grants) or gone.total() <= before.total() / 2
    return deleted if is_same_file else set()


def _words(text: str) -> Counter[str]:
    without_comments = re.sub(r"(?<!\S)#.*", "", text)
    return Counter(re.findall(r"[\w./-]+", without_comments.casefold()))


def _metrics_key_digest(file: ConfigFile, serving: str | None, place: Place, secrets: Secrets) -> str | None:
    if key := secrets.read("metrics_key", file.metrics_key_env, file.metrics_key_file, place):
        return key_digest(key.encode())
    return _NO_KEY_MATCHES if file.metrics_key_file and serving is not None else serving
