"""The names of TypeSafe's Jev, which every host spells in its own way."""

import re

LATEST = "jev-latest"
RELEASES = ("jev-1.13.0", "jev-1.14.0")
ALIASES = (LATEST, "jev-preview")

_NAME = re.compile(
    r"(?:~?typesafe(?:-ai)?/)?jev"
    r"(?:-(?P<alias>latest|preview)|-(?P<release>\d{1,3}\.\d{1,3})(?:\.(?P<patch>\d{1,3}))?(?:-\d{8})?)?",
    re.ASCII,
)


def canonical(name: str) -> str | None:
    """TypeSafe's own name for any spelling of a Jev model; None for any other model."""
    match = _NAME.fullmatch(name)
    if match is None:
        return None
    if match["release"]:
        return f"jev-{match['release']}.{match['patch'] or 0}"
    return f"jev-{match['alias'] or 'latest'}"


def draws_boxes(name: str) -> bool:
    return canonical(name) not in (None, "jev-1.13.0")
