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

    def of(self, kind: ChangeKind[T], workspace: str) -> dict[str, T]:
        return {name: kind.decode(text) for name, text in self.values.get(kind.name, {}).get(workspace, {}).items()}
