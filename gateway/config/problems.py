"""Mistakes in the files, gathered so that they are all reported at once."""

import difflib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from msgspec import Struct

T = TypeVar("T")


class ConfigError(Exception):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class RefusedReload(Struct, frozen=True):
    time: datetime
    problems: list[str]


class Findings(Struct):
    """What reading the files has found so far."""

    problems: list[str] = []
    tolerated: list[str] = []  # problems for `check`, but only warnings for a gateway that is serving
    warnings: list[str] = []

    def raise_problems(self) -> None:
        if self.problems:
            raise ConfigError(self.problems)


class Place(Struct, frozen=True):
    """A key in a file, where a problem can be noted."""

    findings: Findings
    file: str
    key: str = ""

    def __truediv__(self, key: str | int) -> "Place":
        step = f"[{key}]" if isinstance(key, int) else f".{key}"
        return Place(self.findings, self.file, (self.key + step).removeprefix("."))

    def problem(self, fix: str) -> None:
        self.findings.problems.append(self._line(fix))

    def warning(self, advice: str) -> None:
        self.findings.warnings.append(self._line(advice))

    def _line(self, text: str) -> str:
        return ": ".join(part for part in (self.file, self.key, text) if part)


def defined_connection(name: str, known: Mapping[str, T | None], place: Place) -> T | None:
    return _defined(name, known, place, "add it under `connections`")


def defined_schema(label: str, known: Mapping[str, T | None], place: Place) -> T | None:
    name, _, version = label.partition("@")
    path = f"schemas/{name}.v{version or 1}.yaml"
    return _defined(label, known, place, f"no schema was found, so save it as {path}, or check `schemas_dir`")


def _defined(name: str, known: Mapping[str, T | None], place: Place, if_none: str) -> T | None:
    """What a name refers to. None if it is unknown, which is a problem here, or has problems of its own."""
    if name not in known:
        place.problem(f"{name} is not defined: {suggestion(name, known, if_none)}")
    return known.get(name)


def suggestion(wrong: str, known: Iterable[str], if_none: str = "there are none here") -> str:
    choices = list(known)
    if close := difflib.get_close_matches(wrong.casefold(), choices, n=1):
        return f"did you mean {close[0]}?"
    return f"use one of {', '.join(choices[:30])}" if choices else if_none
