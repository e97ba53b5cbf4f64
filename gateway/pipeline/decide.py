"""The life of a decision, whichever way it came in."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason, internal, malformed
from gateway.domain.shared_state import SharedState
from gateway.pipeline.accounting import Accounting
from gateway.pipeline.cache import Cache
from gateway.pipeline.cache_key import cache_key
from gateway.pipeline.decision import Ask, Decision
from gateway.pipeline.judge import choose_branch, judge
from gateway.pipeline.pinning import capable_targets, pin_model, pin_questions
from gateway.telemetry.scrubbing import crash_site
from gateway.upstream.dispatch import Dispatcher
from gateway.workspaces.workspace import Caller, Workspace
from providers import Request

MAX_RUN_ID = 200


class Arrival(Struct, frozen=True):
    """What a way in hands over. The pipeline calls its parts, so that their failures are accounted too."""

    api: str
    identify: Callable[[], Caller]
    read: Callable[[Workspace], Awaitable[Ask]]  # called only for a known caller
    run: object = None

    @classmethod
    def of(cls, api: str, caller: Caller, ask: Ask, run: str | None = None) -> "Arrival":
        """For a command, which knows its caller and has its request in hand."""

        async def read(_: Workspace) -> Ask:
            return ask

        return cls(api, lambda: caller, read, run)


class Pipeline:
    def __init__(self, shared: SharedState, cache: Cache, dispatcher: Dispatcher, accounting: Accounting) -> None:
        self._shared = shared
        self._cache = cache
        self._dispatcher = dispatcher
        self._accounting = accounting
        self._detached: set[asyncio.Task[Decision]] = set()

    async def decide(self, arrival: Arrival) -> Decision:
        """Never raises: a failure is the decision's `error`. Use `decide_detached` if you may be cancelled."""
        decision = Decision.begin(arrival.api)
        try:
            # Identify.
            decision.caller = arrival.identify()
            workspace = decision.caller.workspace
            decision.run = checked_run_id(arrival.run)
            ask = await arrival.read(workspace)
            decision.run = decision.run or ask.fallback_run
            decision.state = ask.state
            decision.state_digest = digest = hashlib.sha256(ask.state).hexdigest()

            # Pin the questions and the model.
            schema, questions = decision.schema, decision.questions = pin_questions(workspace, ask)
            decision.routing = schema.routing if schema else ask.routing
            model = pin_model(workspace, schema, ask)
            request = Request(
                state_json=ask.state,
                questions=questions.questions,
                questions_json=questions.json,
                images=ask.images,
                long_context=ask.long_context,
            )
            targets = capable_targets(workspace, model, request)

            # Admit. The budget is the dispatcher's to check, as only a paid call needs one.
            if workspace.rate_limit is not None:
                await self._admit(workspace.name, workspace.rate_limit.interval, workspace.rate_limit.burst)

            # Answer from the cache, from an identical call in flight, or else from a provider.
            key = cache_key(workspace.name, model, request, questions.fingerprint, digest)
            dispatch = partial(self._dispatcher.answer, decision, workspace, request, targets, model is not None)
            decision.result = await self._cache.answer(key, ask.cache, decision, workspace, request, targets, dispatch)

            # Judge confidence.
            judge(decision, questions, decision.result.answers, ask.min_confidence)
        except GatewayError as error:
            decision.error = error.with_traceback(None)  # its frames would keep the body alive
        except Exception as bug:
            decision.error, decision.crash = internal(), crash_site(bug)
        if decision.routing is not None:
            choose_branch(decision, decision.routing)

        await self._accounting.account(decision)
        return decision

    async def decide_detached(self, arrival: Arrival) -> Decision:
        """`decide`, carried through to the ledger even if the caller is cancelled: the call is still billed."""
        task = asyncio.create_task(self.decide(arrival))
        self._detached.add(task)
        task.add_done_callback(self._detached.discard)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        await asyncio.gather(*self._detached)

    async def _admit(self, workspace: str, interval: float, burst: float) -> None:
        if wait := await self._shared.take(f"rate:{workspace}", interval, burst):
            raise GatewayError(Reason.WORKSPACE_LIMIT, "This workspace is over its `rate_limit`.", retry_after=wait)


def checked_run_id(run: object) -> str | None:
    if run is None or run == "":
        return None
    if not is_run_id(run):
        raise malformed(f"The run id must be text of at most {MAX_RUN_ID} printable characters.")
    return str(run)


def is_run_id(run: object) -> bool:
    return isinstance(run, str) and 0 < len(run) <= MAX_RUN_ID and run.isprintable()
