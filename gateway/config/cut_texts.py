"""In `kettle: Recall #12`, YAML takes the # for the start of a comment, and the model is told only `Recall`."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, SequenceNode

from gateway.config.problems import Place

_LOOKS_LIKE_TEXT = re.compile(r":?\s*(?P<rest>#(?:[^\s#]| \d).*)")  # a comment is written `# like this`
_READ_BY_THE_MODEL = ("description", "instructions", "options", "levels", "branches", "criteria")


def warn_of_cut_texts(text: str, place: Place) -> None:
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff") + "\n")
    for end in _ends_of_bare_texts(YAML(typ="safe", pure=True).compose("\n".join(lines)), is_text=False):
        if found := _LOOKS_LIKE_TEXT.match(lines[end.line], end.column):
            fix = "if it belongs to the text before it, put the whole text in quotes"
            place.warning(f"line {end.line + 1}: {found['rest'][:40]!r} is read as a comment: {fix}")


def _ends_of_bare_texts(node: Any, *, is_text: bool, key: Any = None) -> Iterator[Any]:
    if isinstance(node, MappingNode):
        for name, value in node.value:
            yield from _ends_of_bare_texts(value, is_text=is_text or name.value in _READ_BY_THE_MODEL, key=name)
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from _ends_of_bare_texts(item, is_text=is_text)
    elif is_text and not node.style:
        yield (node if node.value or not key else key).end_mark  # an empty text has no place of its own
