"""Noticing a case's text in a draft. A schema's file is shared widely and never erased, so it must hold none."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

_FEWEST_NEW_LETTERS = 12  # a case that adds less to the schema's own words, such as "a refund please", is anyone's
_SHORTEST_EXCERPT = 40
_WORD = re.compile(r"[\w@]+")
_DENSE_EXCERPT = re.compile(r"(?=([\u3040-\u9fff]{14}))")  # Chinese and Japanese say more in fewer characters
# An email address, a long number, or one in groups such as a phone's.
_IDENTIFIER = re.compile(r"(?<!\w)\w+@\w+|\d{5,}|\d{2,4}(?: \d{2,4}){2,}|\d{3} \d{4}")


def comparable(text: str) -> str:
    """Its words, without the letter case, spacing and punctuation."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("_", " ")))


def comparable_texts(state: bytes) -> list[str]:
    return [comparable(text) for text in _texts(json.loads(state, parse_int=str, parse_float=str))]


def copied_text(draft: str, before: str, states: Iterable[bytes]) -> str | None:
    """Something new in the draft that a case says too. `before` is the wording that it was made from."""
    draft, before = comparable(draft), comparable(before)
    new_parts, old_words = _telling_parts(draft) - _telling_parts(before), set(before.split())
    for text in (text for state in states for text in comparable_texts(state)):
        if text in draft and sum(len(word) for word in text.split() if word not in old_words) >= _FEWEST_NEW_LETTERS:
            return text
        if shared := new_parts & _telling_parts(text):
            return min(shared, key=draft.index)
    return None


def _telling_parts(text: str) -> set[str]:
    excerpts = {text[start : start + _SHORTEST_EXCERPT] for start in range(len(text) - _SHORTEST_EXCERPT + 1)}
    excerpts.update(_DENSE_EXCERPT.findall(text))
    return excerpts | {*_IDENTIFIER.findall(text)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in [value[key] for key in sorted(value)] if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value)
