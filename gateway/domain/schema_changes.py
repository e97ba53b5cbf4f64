"""How two versions of a schema differ in what a caller can get back."""

from collections.abc import Iterator

from gateway.domain.errors import quoted
from gateway.domain.labels import allowed_labels, spelt_out
from gateway.domain.schemas import Schema


def changes_for_callers(old: Schema, new: Schema) -> list[str]:
    """In words. A change of wording, threshold or model is not among them, as no caller's code can notice it."""
    return [*_question_changes(old, new), *_routing_changes(old, new)]


def _question_changes(old: Schema, new: Schema) -> Iterator[str]:
    before, after = old.questions.questions, new.questions.questions
    for name in before | after:
        if name not in after:
            yield f"{quoted(name)} is no longer answered"
        elif name not in before:
            yield f"{quoted(name)} is new"
        elif type(before[name]) is not type(after[name]):
            yield f"{quoted(name)} has another type"
        else:
            was, now = allowed_labels(name, old.questions), allowed_labels(name, new.questions)
            if added := [label for label in now if label not in was]:
                yield f"{quoted(name)} can now be {spelt_out(added)}"
            if removed := [label for label in was if label not in now]:
                yield f"{quoted(name)} can no longer be {spelt_out(removed)}"


def _routing_changes(old: Schema, new: Schema) -> Iterator[str]:
    if old.routing and not new.routing:
        yield "it is no longer a router, so it is asked at `/v1/decide` and gives no branch"
    elif new.routing and not old.routing:
        yield "it is now a router, so it is asked at `/v1/route`"
    elif old.routing and new.routing:
        if new.routing.default != old.routing.default:
            yield f"the default branch is now {new.routing.default}"
        if new.routing.on_low_confidence != old.routing.on_low_confidence:
            yield f"`on_low_confidence` is now {new.routing.on_low_confidence}"
