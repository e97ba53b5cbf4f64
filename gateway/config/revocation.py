"""Taking access away while the files as a whole are refused.

Nothing is granted from refused files, and a slip of the keyboard must not lock out callers who are still listed.
"""

import dataclasses
import re

from msgspec.structs import replace

from gateway.config.edited_text import EditedText
from gateway.config.file_format import ConfigFile
from gateway.config.files import UNREADABLE, Files
from gateway.config.keys import digest_of_key_file, load_grants
from gateway.config.load import Config, ConfigSource
from gateway.config.people import load_roles
from gateway.config.problems import Findings, Place
from gateway.config.reader import read
from gateway.config.secrets import Secrets
from gateway.workspaces.keys import Grant, Keyring, key_digest
from gateway.workspaces.people import Roles
from gateway.workspaces.principal import Scope

_NO_KEY_MATCHES = ""


def without_revoked_keys(accepted: Config, serving: Config, source: ConfigSource, files: Files) -> Config:
    """`serving`, with the keys and people of `accepted` (the last config that loaded) that the files still allow."""
    if source.file is None:
        return serving
    place, secrets = Place(Findings(), ""), Secrets(files, source.folder)
    raw = files.read_yaml(source.file, place)
    file = (None if raw is UNREADABLE else read(raw, ConfigFile, place)) or ConfigFile()
    grants, roles = load_grants(file, place, secrets), load_roles(file, place)
    problems = [*place.findings.problems]
    text = EditedText(accepted, files.yaml_text.get(source.file, ""), parses=raw is not UNREADABLE)
    left = _WhatIsLeft(accepted.keyring, serving.keyring, text, problems, raw is not None and not problems)
    keyring = replace(
        accepted.keyring,
        grants=left.grants(grants, place, secrets),
        roles=left.roles(roles),
        issuing=frozenset(name for name in accepted.keyring.issuing if left.still_issues(name, file)),
    )
    metrics_key_digest = _metrics_key_digest(file, serving.metrics_key_digest, place, secrets)
    return dataclasses.replace(serving, keyring=keyring, metrics_key_digest=metrics_key_digest)


@dataclasses.dataclass
class _WhatIsLeft:
    accepted: Keyring
    serving: Keyring
    text: EditedText
    problems: list[str]
    is_understood: bool  # what the file does not list has then been taken out

    def grants(self, listed: dict[str, Grant], place: Place, secrets: Secrets) -> dict[str, Grant]:
        mentioned = self.text.key_digests(place, secrets)

        def is_revoked(digest: str, grant: Grant) -> bool:
            if digest in listed:
                return listed[digest].workspace != grant.workspace
            if self.is_understood or digest not in self.serving.grants:
                return True
            if digest in mentioned:
                return False
            is_rotated = grant.is_in_file and digest_of_key_file(grant.written_as, place, secrets) != digest
            return is_rotated or self.text.has_lost(grant.written_as)

        return {
            digest: self._narrowed(grant, listed[digest]) if digest in listed else self.serving.grants[digest]
            for digest, grant in self.accepted.grants.items()
            if not is_revoked(digest, grant)
        }

    def roles(self, listed: Roles) -> Roles:
        left: Roles = {}
        for members, scopes in self.accepted.roles.items():
            if members in listed:
                left[members] = self._scopes(scopes, listed[members], f"{members.workspace}.people")
            elif members in self.serving.roles and not (
                self.is_understood or self.text.has_lost_entry(members.by, members.value)
            ):
                left[members] = self.serving.roles[members]
        return left

    def still_issues(self, name: str, file: ConfigFile) -> bool:
        is_misspelt = any(it.startswith(f"workspaces.{name}.") and "issue_keys" in it for it in self.problems)
        if name in file.workspaces and not is_misspelt:
            return file.workspaces[name].issue_keys
        is_turned_off = not is_misspelt and self.text.has_turned_off("issue_keys")
        return name in self.serving.issuing and not self.is_understood and not is_turned_off

    def _narrowed(self, accepted: Grant, listed: Grant) -> Grant:
        """Fewer scopes and an earlier expiry apply."""
        scopes = self._scopes(accepted.scopes, listed.scopes, f"{accepted.workspace}.keys")
        expires = min(filter(None, (accepted.expires, listed.expires)), default=None)
        return replace(accepted, scopes=scopes, expires=expires)

    def _scopes(self, accepted: frozenset[Scope], listed: frozenset[Scope], under: str) -> frozenset[Scope]:
        """A scope that is only misspelt has not been taken away."""
        is_misspelt = any(re.match(rf"workspaces\.{re.escape(under)}\[\d+\]\.scope", it) for it in self.problems)
        return accepted if is_misspelt else accepted & listed


def _metrics_key_digest(file: ConfigFile, serving: str | None, place: Place, secrets: Secrets) -> str | None:
    if key := secrets.read("metrics_key", file.metrics_key_env, file.metrics_key_file, place):
        return key_digest(key.encode())
    return _NO_KEY_MATCHES if file.metrics_key_file and serving is not None else serving
