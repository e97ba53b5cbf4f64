"""Names as people and spreadsheets write them."""

import re
import unicodedata


def meant_names(written: str, names: list[str]) -> list[str]:
    """The exact name, or else all that differ only in letter case and in what separates their words."""
    if written in names:
        return [written]
    loose = _loosely(written)
    return [name for name in dict.fromkeys(names) if _loosely(name) == loose]


def _loosely(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", unicodedata.normalize("NFC", name).strip().casefold())
