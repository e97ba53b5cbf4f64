"""The console's sections, and the scope that opens each."""

from typing import NamedTuple


class Section(NamedTuple):
    name: str  # also that of its icon, and its pages' block `section`
    path: str
    scope: str
    starts_group: bool = False


MENU = (
    Section("Overview", "", "records"),
    Section("Decisions", "/decisions", "records"),
    Section("Runs", "/runs", "records"),
    Section("Usage", "/usage", "usage"),
    Section("Review", "/review", "review", starts_group=True),
    Section("Quality", "/quality", "records"),
    Section("Rollouts", "/rollouts", "records"),
    Section("Schemas", "/schemas", "records", starts_group=True),
    Section("Playground", "/playground", "records"),
    Section("Activity", "/activity", "records", starts_group=True),
    Section("Keys", "/keys", "manage"),
    Section("People", "/people", "manage"),
)
