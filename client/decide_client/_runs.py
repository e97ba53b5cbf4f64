import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

current_run: ContextVar[str | None] = ContextVar("decide_run", default=None)


@contextmanager
def run_scope(run_id: str | None = None) -> Iterator[str]:
    """Group the decisions made inside, in this thread or task and in tasks that it starts, as one run."""
    run_id = checked_id(run_id or f"run_{uuid.uuid4().hex}", "run id")
    token = current_run.set(run_id)
    try:
        yield run_id
    finally:
        current_run.reset(token)


def checked_id(text: str, what: str) -> str:
    if not 0 < len(text) <= 200 or not text.isprintable() or text != text.strip():
        raise ValueError(f"A {what} has from 1 to 200 printable characters, and no space at either end.")
    return text
