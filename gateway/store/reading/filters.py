"""What decisions can be searched by. The route, the command and the console all read their filters here."""

from collections.abc import Iterable
from typing import Any, get_args

from msgspec import Struct

from gateway.domain.errors import Reason, malformed, quoted
from gateway.domain.records import Purpose, Variant

TEXT_FILTERS = {
    "schema": "A schema's name, or name@N for one version.",
    "api": "The way in, such as decide or mcp.",
    "key": "A key's name.",
    "outcome": "ok, or an error's code.",
    "model": "A model that gave any of the answers.",
    "connection": "A connection that answered, or that was tried.",
    "run": "A run's id.",
    "subject": "Whom the decision is about.",
    "labelled_by": "The author of one of its labels.",
    "purpose": "live, batch, eval or shadow. Shadows are listed only if asked for.",
    "variant": "baseline or candidate.",
}
PAIR_FILTERS = {"tag": "name=value. May be repeated.", "answer": "question=value. May be repeated."}
BOOLEAN_FILTERS = {
    "unsure": "Some answer is unsure.",
    "escalated": "Some question was escalated.",
    "audit": "Drawn for audit.",
    "labelled": "Has a label.",
    "disagrees": "A label differs from the answer, or a shadow from its parent.",
    "failed_over": "Answered by a connection other than the first choice.",
}
FILTERS = TEXT_FILTERS | PAIR_FILTERS | BOOLEAN_FILTERS

CHOICES: dict[str, tuple[str, ...]] = {
    "outcome": ("ok", *dict.fromkeys(reason.code for reason in Reason)),
    "purpose": get_args(Purpose),
    "variant": get_args(Variant),
}
MAX_PAIRS = 16


class Filters(Struct, frozen=True, kw_only=True):
    """A decision must match all that are set."""

    schema: str | None = None
    api: str | None = None
    key: str | None = None
    outcome: str | None = None
    model: str | None = None
    connection: str | None = None
    run: str | None = None
    subject: str | None = None
    labelled_by: str | None = None
    purpose: str | None = None
    variant: str | None = None
    tag: tuple[str, ...] = ()
    answer: tuple[str, ...] = ()
    unsure: bool | None = None
    escalated: bool | None = None
    audit: bool | None = None
    labelled: bool | None = None
    disagrees: bool | None = None
    failed_over: bool | None = None
    rollout: str | None = None  # a rollout's identity, which only the gateway's own queries ask for


def read_filters(parameters: Iterable[tuple[str, str]]) -> Filters:
    """From names and texts, as in a query string. Names that are not filters are left to the caller."""
    fields: dict[str, Any] = {}
    for name, text in parameters:
        if name not in FILTERS:
            continue
        if not text or (name != "answer" and not text.isprintable()):
            raise malformed(f"`{name}` must be printable text, and not empty.")
        if name in PAIR_FILTERS:
            fields[name] = (*fields.get(name, ()), _checked_pair(name, text))
            if len(fields[name]) > MAX_PAIRS:
                raise malformed(f"`{name}` may be given at most {MAX_PAIRS} times.")
        elif name in fields:
            raise malformed(f"`{name}` may be given only once.")
        elif name in BOOLEAN_FILTERS:
            fields[name] = _checked_choice(name, text.lower(), ("true", "false")) == "true"
        else:
            fields[name] = _checked_choice(name, text, CHOICES[name]) if name in CHOICES else text
    return Filters(**fields)


def _checked_pair(name: str, text: str) -> str:
    if "=" not in text[1:]:
        example = "tag=ticket=4410" if name == "tag" else "answer=step=refund"
        raise malformed(f"`{name}` must be a name, `=` and a value, as in {example}.")
    return text


def _checked_choice(name: str, text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise malformed(f"`{name}` cannot be {quoted(text)}: use one of {', '.join(choices)}.")
    return text
