"""Reading a request's `questions`, one by one so that an error can name the question."""

from collections.abc import Callable
from typing import Any

from cachetools import FIFOCache
from msgspec import Raw
from msgspec.json import Decoder

from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.domain.json_text import check_nesting, decode
from gateway.domain.question_format import WrittenQuestion, read_questions
from gateway.domain.questions import QuestionSet
from providers import Question

_BY_NAME = Decoder(dict[str, Raw])
_REMEMBERED_BYTES = 512 * 1024


class QuestionReader:
    """Callers send the same few sets again and again, so each is checked, encoded and hashed once."""

    def __init__(self, kind: Any, to_set: Callable[[dict[str, Any]], QuestionSet], forms: str) -> None:
        self._forms = forms
        self._question = Decoder(kind)
        self._to_set = to_set
        self._known: FIFOCache[bytes, tuple[QuestionSet, int]] = FIFOCache(_REMEMBERED_BYTES, lambda it: it[1])

    def read(self, text: bytes, most: int) -> QuestionSet:
        if (known := self._known.get(text)) and len(known[0].questions) <= most:
            return known[0]
        questions = self._to_set(self._decode(text, most))
        if len(text) <= _REMEMBERED_BYTES // 8:
            self._known[text] = questions, len(text)
        return questions

    def _decode(self, text: bytes, most: int) -> dict[str, Any]:
        if not text:
            raise malformed("`questions` is missing: send some, or post to a pinned schema's route.")
        check_nesting(text, "A question", enclosing=2)
        by_name = decode(_BY_NAME, text, "`questions`")
        if len(by_name) > most:
            raise malformed(f"`questions` has {len(by_name)} entries: send at most {most}.")
        try:
            return {name: decode(self._question, raw, f"Question {quoted(name)}") for name, raw in by_name.items()}
        except GatewayError as error:
            raise malformed(f"{error.message} A question's `type` is {self._forms}.") from None


class QuestionReaders:
    def __init__(self) -> None:
        self.decide = QuestionReader(
            WrittenQuestion,
            read_questions,
            'yesNo, choice with `options`, or score with `levels` like {"1": "Calm", "2": "Angry"}',
        )
        self.systemone = QuestionReader(
            Question, QuestionSet, "noul, box, choice with an object of `criteria`, or score with a list of them"
        )
