"""What a caller says about a decision, apart from asking for it. None of this changes the cache key."""

from msgspec import Struct

from gateway.domain.errors import malformed, quoted
from gateway.domain.records import Purpose

MAX_ID_LENGTH = 200
MAX_TAGS = 16


class Context(Struct, frozen=True, kw_only=True):
    run: str | None = None
    subject: str | None = None
    tags: dict[str, str] = {}
    purpose: Purpose = "live"
    traceparent: str | None = None
    tracestate: str | None = None
    may_hand_off: bool = True

    @property
    def is_low_priority(self) -> bool:
        return self.purpose in ("batch", "eval")


def checked_context(
    *,
    run: object = None,
    subject: object = None,
    tags: object = None,
    purpose: Purpose = "live",
    traceparent: str | None = None,
    tracestate: str | None = None,
    handoff: object = None,
) -> Context:
    """From values as a caller sent them, which may be of any type."""
    if handoff not in (None, "never"):
        raise malformed("`Decide-Handoff` can only be never: leave it out to allow a hand-off.")
    return Context(
        run=checked_id(run, "run id"),
        subject=checked_id(subject, "subject"),
        tags={} if tags is None else _checked_tags(tags),
        purpose=purpose,
        traceparent=traceparent,
        tracestate=tracestate,
        may_hand_off=handoff is None,
    )


def checked_id(value: object, what: str) -> str | None:
    if value is None or value == "":
        return None
    if not is_id(value):
        raise malformed(f"The {what} must be text of at most {MAX_ID_LENGTH} printable characters.")
    return str(value)


def is_id(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_ID_LENGTH and value.isprintable()


def _checked_tags(tags: object) -> dict[str, str]:
    if not isinstance(tags, dict) or len(tags) > MAX_TAGS:
        raise malformed(f"The tags must be at most {MAX_TAGS} pairs of a name and a value.")
    for name, value in tags.items():
        if not is_id(name) or "=" in name:
            raise malformed(f"A tag's name must be 1 to {MAX_ID_LENGTH} printable characters, with no `=`.")
        if not (value == "" or is_id(value)):
            raise malformed(f"The tag {quoted(name)} must be text of at most {MAX_ID_LENGTH} printable characters.")
    return tags
