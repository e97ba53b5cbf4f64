"""The config in force: what the files say, with what has been changed at run time."""

import dataclasses

from msgspec.structs import replace

from gateway.config.load import Config
from gateway.config.standings import with_standings
from gateway.domain.changes import Changes
from gateway.workspaces.issued_keys import IssuedGrants
from gateway.workspaces.keys import Grant


class ConfigInForce:
    """The only place where `current` is made. A request reads it once, and so costs no query."""

    def __init__(self, from_files: Config) -> None:
        self.from_files = self.current = from_files
        self.changes = Changes()
        self._issued = IssuedGrants()

    def take_files(self, from_files: Config) -> None:
        self.current, self.from_files = self._combined(from_files, self.changes), from_files

    def take_changes(self, changes: Changes) -> None:
        self.current, self.changes = self._combined(self.from_files, changes), changes

    def _combined(self, from_files: Config, changes: Changes) -> Config:
        config = with_standings(from_files, changes)
        if not config.keyring.issuing:
            return config
        grants: dict[str, Grant] = {}
        for workspace in config.keyring.issuing:
            grants |= self._issued.of(workspace, changes)
        grants |= config.keyring.grants
        return dataclasses.replace(config, keyring=replace(config.keyring, grants=grants))
