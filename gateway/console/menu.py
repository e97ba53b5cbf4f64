"""The console's sections, and the scope that opens each."""

from typing import NamedTuple

from gateway.workspaces.principal import Scope


class Section(NamedTuple):
    name: str  # also that of its icon, and its pages' block `section`
    path: str
    scope: Scope
    starts_group: bool = False
    item_path: str | None = None  # of its items' pages, where they are not under `path`


MENU = (
    Section("Overview", "", "records"),
    Section("Decisions", "/decisions", "records"),
    Section("Runs", "/runs", "records", item_path="/run"),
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


def section_at(path: str) -> Section:
    """The one that holds this path below the console's home. A path that none holds is guarded as the overview is."""
    start = "/".join(path.removesuffix(".csv").split("/")[:2])
    return next((section for section in MENU if start in (section.path, section.item_path)), MENU[0])
