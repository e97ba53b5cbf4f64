"""A request to OpenAI's Decisions API, and its `input` and `questions` in the pipeline's terms."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.api.formats.images import Asset
from gateway.api.formats.question_reader import NotEmpty, check_count, with_few_enough_options
from gateway.api.formats.state_parts import Piece, add_image_url, joined
from gateway.domain.errors import malformed, quoted
from gateway.domain.json_text import decode
from gateway.domain.question_format import described
from gateway.domain.questions import QuestionSet
from providers import Choice, Question, Score, YesNo
from providers.questions import Content


class InputText(Struct, tag="input_text"):
    text: str


class InputJson(Struct, tag="input_json"):
    data: Raw


class _InputImage(Struct, tag="input_image"):
    image_url: str


class _OutputText(Struct, tag="output_text"):
    text: str


class _OutputRefusal(Struct, tag="refusal"):
    text: str = msgspec.field(name="refusal")


class _Question(Struct, kw_only=True, forbid_unknown_fields=True):
    name: str | None = None
    instructions: str | list[InputText | InputJson] | None = None


class OpenAiOption(Struct, forbid_unknown_fields=True):
    value: str | bool
    description: str | None = None


class OpenAiLevel(Struct, forbid_unknown_fields=True):
    label: str
    description: str | None = None


class OpenAiPredicate(_Question, tag="predicate"):
    pass


class OpenAiChoice(_Question, tag="choice"):
    choices: list[OpenAiOption]


class OpenAiScore(_Question, tag="score"):
    levels: list[OpenAiLevel]


OpenAiQuestion = OpenAiPredicate | OpenAiChoice | OpenAiScore


class _Fields(Struct, kw_only=True, forbid_unknown_fields=True):
    model: str | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_options: dict[str, Any] | None = None


class OpenAiRequest(_Fields, kw_only=True):
    """`input` is text, or a list of messages and tool calls. `safety_identifier` is the subject."""

    input: str | list[dict[str, Any]]
    questions: NotEmpty[list[OpenAiQuestion]]


class Body(_Fields, kw_only=True):
    input: Raw
    questions: Raw


_Part = InputText | InputJson | _InputImage | _OutputText | _OutputRefusal
_ITEMS, _ROLE = Decoder(list[dict[str, Raw]]), Decoder(str)
_PARTS: Decoder[list[_Part]] = Decoder(list[_Part])
_QUESTIONS: Decoder[list[OpenAiQuestion]] = Decoder(list[OpenAiQuestion])


def read_input(sent: Raw, assets: dict[str, Asset]) -> bytes | Raw:
    """The state: what a lone user message says, or else the whole conversation as JSON."""
    if _starts_with(sent, b'"'):
        return sent
    items = decode(_ITEMS, sent, "`input`")
    if not items:
        raise malformed("`input` is empty: send text, or at least one message.")
    for item in items:
        for field in ("content", "output"):
            if field in item and _starts_with(item[field], b"["):
                parts = decode(_PARTS, item[field], f"An `input` item's `{field}`")
                item[field] = Raw(joined([_piece(part, assets) for part in parts]))
    first = items[0]
    is_users = first.keys() >= {"role", "content"} and decode(_ROLE, first["role"], "A message's `role`") == "user"
    return first["content"] if is_users and len(items) == 1 else msgspec.json.encode(items)


def read_questions(text: bytes, max_questions: int) -> tuple[QuestionSet, dict[str, OpenAiQuestion]]:
    """Ours, and the caller's under the same ids, as the answers must repeat their names and labels."""
    listed = decode(_QUESTIONS, text, "`questions`")
    check_count(len(listed), max_questions)
    written: dict[str, OpenAiQuestion] = {}
    for index, question in enumerate(listed):
        name = question.name or f"question_{index}"
        if written.setdefault(name, question) is not question:
            raise malformed(f"Two questions are named {quoted(name)}: give each its own `name`.")
    ours = QuestionSet({name: _question(name, question) for name, question in written.items()})
    return with_few_enough_options(ours), written


def option_name(option: OpenAiOption) -> str:
    return option.value if isinstance(option.value, str) else str(option.value).lower()


def _question(name: str, question: OpenAiQuestion) -> Question:
    instructions: Content | None = question.instructions or None
    if isinstance(instructions, list):
        instructions = msgspec.json.decode(joined([_piece(part, {}) for part in instructions]))
    if isinstance(question, OpenAiChoice):
        options = described(name, [option_name(option) for option in question.choices])
        options.update((option_name(option), option.description) for option in question.choices)
        return Choice(instructions=instructions, criteria=options)
    if isinstance(question, OpenAiScore):
        return Score(instructions=instructions, criteria=[_level(level) for level in question.levels])
    return YesNo(instructions)


def _level(level: OpenAiLevel) -> str:
    """A label that is a number only counts the levels, but any other is part of what the level means."""
    if level.description is None:
        return level.label
    return level.description if level.label.isdecimal() else f"{level.label}: {level.description}"


def _piece(part: _Part, assets: dict[str, Asset]) -> Piece:
    if isinstance(part, _InputImage):
        return add_image_url(part.image_url, assets)
    return part.data if isinstance(part, InputJson) else part.text


def _starts_with(value: Raw, opening: bytes) -> bool:
    return memoryview(value)[:1] == opening
