"""Where a ledger's files on local disk are: its spool, its set-aside records and its budgets' totals."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import URL


@dataclass(frozen=True)
class LocalFiles:
    """Their names begin with the ledger's, so that ledgers that share a data folder keep their records apart."""

    folder: Path
    ledger_name: str

    @classmethod
    def of(cls, url: URL, data_folder: Path) -> "LocalFiles":
        if url.get_backend_name() == "sqlite":
            path = Path(url.database or "").resolve()
            return cls(path.parent, path.name)
        host = url.host or url.query.get("host") or "local"
        address = f"postgresql-{host}-{url.port or 5432}-{url.database or url.username}"
        return cls(data_folder, quote(address, safe="")[-150:])

    def path(self, ending: str) -> Path:
        return self.folder / f"{self.ledger_name}.{ending}"

    def open(self, ending: str, flags: int) -> int:
        """A file descriptor. A file that is missing is created, for this user alone to read."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(self.path(ending), flags | os.O_CREAT, 0o600)
