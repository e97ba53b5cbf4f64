import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

current_run: ContextVar[str | None] = ContextVar("decide_run", default=None)


@contextmanager
def run_scope(run_id: str | None = None) -> Iterator[str]:
    """Group the decisions made inside, in this thread or task and in tasks that it starts, as one run."""
    run_id = run_id or f"run_{uuid.uuid4().hex}"
    if len(run_id) > 200 or not run_id.isprintable() or run_id != run_id.strip():
        raise ValueError("A run id has at most 200 printable characters, and no space at either end.")
    token = current_run.set(run_id)
    try:
        yield run_id
    finally:
        current_run.reset(token)
