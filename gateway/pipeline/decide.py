"""The life of a decision, whichever way it came in."""

import asyncio
import hashlib
from time import monotonic

from gateway.domain.errors import GatewayError, Reason, internal
from gateway.domain.shared_state import SharedState
from gateway.pipeline.accounting import Accounting
from gateway.pipeline.ask import Arrival
from gateway.pipeline.cache import Cache
from gateway.pipeline.cache_key import cache_key
from gateway.pipeline.decision import Decision, State
from gateway.pipeline.judge import choose_route, judge
from gateway.pipeline.pinning import capable_targets, make_plan, pin_model, plan_unread
from gateway.telemetry.scrubbing import crash_site
from gateway.upstream.call import Call
from gateway.workspaces.budgets import Budgets
from gateway.workspaces.workspace import Workspace
from providers import Request


class Pipeline:
    def __init__(self, shared: SharedState, budgets: Budgets, cache: Cache, accounting: Accounting) -> None:
        self._shared = shared
        self._budgets = budgets
        self._cache = cache
        self._accounting = accounting
        self._detached: set[asyncio.Task[Decision]] = set()

    async def decide(self, arrival: Arrival) -> Decision:
        """Never raises: a failure is the decision's `error`. Use `decide_detached` if you may be cancelled."""
        decision = Decision.begin(arrival.api)
        try:
            # Identify the caller.
            decision.caller = arrival.identify()
            workspace = decision.caller.workspace
            decision.context = arrival.context()

            # Admit it first, so that a workspace over its limit cannot make the gateway parse large bodies.
            over_limit = await self._rate_limit_error(workspace)
            if over_limit and not arrival.is_small:
                decision.plan = plan_unread(workspace, arrival.schema)
                raise over_limit
            ask = await arrival.read(workspace)
            decision.context, decision.ignored_fields = ask.completed(decision.context), ask.ignored_fields
            state = decision.state = State(ask.state, hashlib.sha256(ask.state).hexdigest())

            # Pin the questions and the model.
            plan = decision.plan = make_plan(workspace, ask)
            model = pin_model(workspace, plan.schema, ask)
            request = Request(
                state_json=state.json,
                questions=plan.questions.questions,
                questions_json=plan.questions.json,
                images=ask.images,
                long_context=ask.long_context,
            )
            targets = capable_targets(workspace, model, request)
            if over_limit:  # only now, so that a router can still give its default branch
                raise over_limit

            # Answer from the cache, from an identical call in flight, or else from a provider.
            call = Call(
                workspace=workspace.name,
                request=request,
                targets=targets,
                model_is_named=model is not None,
                deadline=monotonic() + workspace.timeout,
                purpose="primary" if decision.context.purpose == "live" else "batch",
                wait_limit=workspace.wait_limit,
                budget=self._budgets.check_for(workspace),
            )
            key = cache_key(workspace.name, model, request, plan.questions.fingerprint, state.digest)
            decision.result = await self._cache.answer(workspace, key, ask.cache, call, decision.bill)

            # Judge how sure each answer is.
            decision.verdict = judge(plan, decision.result.answers)
        except GatewayError as error:
            decision.error = error.with_traceback(None)  # its frames would keep the body in memory
        except Exception as bug:
            decision.error, decision.crash = internal(), crash_site(bug)
        if decision.plan and decision.plan.routing:
            decision.route = choose_route(decision.plan.routing, decision.verdict)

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

    async def _rate_limit_error(self, workspace: Workspace) -> GatewayError | None:
        limit = workspace.rate_limit
        if limit and (wait := await self._shared.take(f"rate:{workspace.name}", limit.interval, limit.burst)):
            return GatewayError(Reason.WORKSPACE_LIMIT, "This workspace is over its `rate_limit`.", retry_after=wait)
        return None
