"""The config in force: what the files say, with what has been changed at run time."""

from gateway.config.load import Config
from gateway.config.standings import with_standings
from gateway.domain.changes import Changes


class ConfigInForce:
    """The only place where `current` is made. A request reads it once, and so costs no query."""

    def __init__(self, from_files: Config) -> None:
        self.from_files = self.current = from_files
        self.changes = Changes()

    def take_files(self, from_files: Config) -> None:
        self.current, self.from_files = _with_changes(from_files, self.changes), from_files

    def take_changes(self, changes: Changes) -> None:
        self.current, self.changes = _with_changes(self.from_files, changes), changes


def _with_changes(config: Config, changes: Changes) -> Config:
    return with_standings(config, changes)
