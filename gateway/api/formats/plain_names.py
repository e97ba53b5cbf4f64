"""Errors and ignored fields are recorded without redaction, so they repeat only a name such as code has."""

import re

_PLAIN_NAME = re.compile(r"<?[A-Za-z_][A-Za-z_.-]{0,59}\d{0,2}>?")


def plain(name: str, otherwise: str = "…") -> str:
    return name if _PLAIN_NAME.fullmatch(name) else otherwise
