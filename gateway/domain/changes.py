"""What has been changed at run time, within the rules that the files give."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


@dataclass(frozen=True)
class ChangeKind(Generic[T]):
    """A release ignores the kinds that it does not know."""

    name: str
    value_type: type[T]

    def decode(self, text: str) -> T:
        return msgspec.json.decode(text, type=self.value_type)


class Changes(Struct, frozen=True):
    """The latest value of each thing that has one."""

    version: int = 0
    values: dict[str, dict[str, dict[str, str]]] = {}  # JSON, by kind, workspace and name
    last_number: int = 0
    rows: int = 0  # how many changes the ledger held up to `last_number`

    def texts(self, kind: ChangeKind[T], workspace: str) -> dict[str, str]:
        """The same object for as long as none of them changes."""
        return self.values.get(kind.name, {}).get(workspace, {})

    def of(self, kind: ChangeKind[T], workspace: str) -> dict[str, T]:
        return {name: kind.decode(text) for name, text in self.texts(kind, workspace).items()}
