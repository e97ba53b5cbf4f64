"""What a way in hands to the pipeline."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from gateway.domain.errors import malformed
from gateway.domain.questions import QuestionSet
from gateway.domain.schemas import Routing, Schema
from gateway.workspaces.keys import Caller
from gateway.workspaces.workspace import Workspace
from providers import Image

MAX_RUN_ID = 200

CacheUse = Literal["use", "refresh", "skip"]


class Ask(Struct, frozen=True, kw_only=True):
    """A request in the pipeline's terms. It has a `schema` or `questions`."""

    state: bytes  # from `compact_state`
    schema: Schema | None = None
    questions: QuestionSet | None = None
    routing: Routing | None = None  # for a router that the caller brought
    questions_allowed: bool = False  # the way in has made its own check
    model: str | None = None
    min_confidence: float | None = None
    long_context: bool = False
    images: dict[str, Image] = {}
    cache: CacheUse = "use"
    fallback_run: str | None = None  # the run, if the caller named none


class Arrival(Struct, frozen=True):
    """A request that is not read yet. The pipeline calls its parts, so that their failures are accounted too."""

    api: str
    identify: Callable[[], Caller]
    read: Callable[[Workspace], Awaitable[Ask]]  # called only for a known caller
    run: object = None

    @classmethod
    def of(cls, api: str, caller: Caller, ask: Ask, run: str | None = None) -> "Arrival":
        """For a command, which already has its caller and its request."""

        async def read(_: Workspace) -> Ask:
            return ask

        return cls(api, lambda: caller, read, run)


def checked_run_id(run: object) -> str | None:
    if run is None or run == "":
        return None
    if not is_run_id(run):
        raise malformed(f"The run id must be text of at most {MAX_RUN_ID} printable characters.")
    return str(run)


def is_run_id(run: object) -> bool:
    return isinstance(run, str) and 0 < len(run) <= MAX_RUN_ID and run.isprintable()
