"""Labels as people and spreadsheets write them."""

import re
from typing import Any

from gateway.batch.files.names import meant_names
from gateway.domain.errors import malformed, quoted
from gateway.domain.labels import Label, label_text, spelt_out

_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0")
_BOOLEANS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def given_labels(written: dict[str, Any]) -> dict[str, Any]:
    """A null leaves its question unlabelled, but a case needs at least one label."""
    given = {name: label for name, label in written.items() if label is not None}
    if not given:
        raise malformed("There is no right answer: give one, or remove the case.")
    return given


def meant_label(name: str, written: Any, allowed: list[Label]) -> Label:
    text = label_text(written).strip()
    matches: list[Label]
    if isinstance(allowed[0], bool):
        matches = [_BOOLEANS[text.casefold()]] if text.casefold() in _BOOLEANS else []
    elif isinstance(allowed[0], str):
        matches = [*meant_names(text, [*map(str, allowed)])]
    elif _NUMBER.fullmatch(text):
        readings = {float(text.replace(",", "."))}
        readings |= {float(text.replace(",", ""))} if _THOUSANDS_OR_DECIMALS.fullmatch(text) else set()
        matches = [level for level in allowed if level in readings]
    else:
        matches = []
    if len(matches) > 1:
        raise malformed(f"{quoted(text)} under {quoted(name)} could be any of {spelt_out(matches)}: write it exactly.")
    if not matches:
        raise malformed(f"{quoted(text)} is not an answer to {quoted(name)}: use one of {spelt_out(allowed)}.")
    return matches[0]
