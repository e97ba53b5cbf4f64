"""Reading a request's `questions`, one by one so that an error can name the question."""

from typing import TypeVar

from msgspec import Raw
from msgspec.json import Decoder

from gateway.core.errors import malformed, quoted
from gateway.core.json_text import check_nesting, decode

Q = TypeVar("Q")

_BY_NAME = Decoder(dict[str, Raw])


def decode_questions(text: bytes, question: Decoder[Q], most: int) -> dict[str, Q]:
    if not text:
        raise malformed("`questions` is missing: send some, or post to a pinned schema's route.")
    check_nesting(text, "A question", enclosing=2)
    by_name = decode(_BY_NAME, text, "`questions`")
    if len(by_name) > most:
        raise malformed(f"`questions` has {len(by_name)} entries: send at most {most}.")
    return {name: decode(question, raw, f"Question {quoted(name)}") for name, raw in by_name.items()}
