"""JSON that a person typed. The API ignores some slips, as its formats ask, but a form should point at them."""

import json
from collections import Counter
from typing import Any, get_args

from gateway.config.problems import suggestion
from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import check_nesting
from gateway.domain.question_format import WrittenQuestion

_FIELDS = {kind.__struct_config__.tag: ("type", *kind.__struct_fields__) for kind in get_args(WrittenQuestion)}


def check_json(text: str, what: str) -> Any:
    """Returns its value, with the numbers left as text."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for name, times in Counter(name for name, _ in pairs).items():
            if times > 1:
                raise malformed(f"{what}: {quoted(name)} is given {times} times in one object. Keep one.")
        return dict(pairs)

    check_nesting(text.encode(), what, enclosing=2)
    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise malformed(f"{what}: not JSON at line {error.lineno}, column {error.colno} ({error.msg}).") from None


def check_questions(text: str) -> None:
    """What is wrong with them in other ways is left to the API's reader."""
    questions = check_json(text, "The questions")
    for name, question in questions.items() if isinstance(questions, dict) else ():
        known = _FIELDS.get(str(question.get("type"))) if isinstance(question, dict) else None
        if known and (stray := [field for field in question if field not in known]):
            raise malformed(f"Question {quoted(name)} has no field {quoted(stray[0])}: {suggestion(stray[0], known)}")
