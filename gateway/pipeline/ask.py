"""What a way in hands to the pipeline."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gateway.domain.questions import QuestionSet
from gateway.domain.schemas import Routing, Schema
from gateway.pipeline.context import Context
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Workspace
from providers import Image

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
    version_is_open: bool = False  # the schema was named without a version, so a canary may pick another
    fallback_run: str | None = None  # from the body, if the context has none
    fallback_subject: str | None = None  # likewise, and already through `checked_id`
    ignored_fields: list[str] = []  # what the format allowed but had no use for

    def completed(self, context: Context) -> Context:
        if self.fallback_run is None and self.fallback_subject is None:
            return context
        return replace(context, run=context.run or self.fallback_run, subject=context.subject or self.fallback_subject)


class Arrival(Struct, frozen=True):
    """A request that is not read yet. The pipeline calls its parts, so that their failures are accounted too."""

    api: str
    identify: Callable[[], Caller]
    read: Callable[[Workspace], Awaitable[Ask]]  # called only for a known caller
    context: Callable[[], Context] = Context
    schema: str = ""  # as the path names it, for a request that is refused unread
    is_small: bool = True  # its body is known to be cheap to read, even for a caller that is over its rate limit
    is_admitted: bool = False  # its way in has already counted it against the rate limit

    @classmethod
    def of(cls, api: str, caller: Caller, ask: Ask, context: Context | None = None) -> "Arrival":
        """For a command, which already has its caller and its request."""

        async def read(_: Workspace) -> Ask:
            return ask

        return cls(api, lambda: caller, read, lambda: context or Context())
