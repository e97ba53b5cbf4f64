"""From a plan to its answers. A decision's first call, its escalation and its shadow all come through here."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from gateway.domain.calls import Result
from gateway.pipeline.ask import Ask
from gateway.pipeline.cache import Cache
from gateway.pipeline.cache_key import cache_key
from gateway.pipeline.decision import Decision, Plan
from gateway.pipeline.pinning import capable_targets
from gateway.upstream.call import Call, CallPurpose
from gateway.workspaces.budgets import Budgets
from providers import Request


class Answering:
    def __init__(self, cache: Cache, budgets: Budgets) -> None:
        self._cache = cache
        self._budgets = budgets
        self._image_hashing = ThreadPoolExecutor(1, "images")  # it can take long enough to hold up other callers

    async def answer(self, decision: Decision, ask: Ask, plan: Plan, purpose: CallPurpose, seconds: float) -> Result:
        """From the cache, an identical call in flight, or a provider. What it costs goes on the decision's bill."""
        assert decision.caller is not None and decision.state is not None
        workspace, state = decision.caller.workspace, decision.state
        request = Request(
            state_json=state.json,
            questions=plan.questions.questions,
            questions_json=plan.questions.json,
            scales=plan.questions.scales,
            images=ask.images,
            long_context=ask.long_context,
        )
        if decision.context.is_low_priority:
            purpose = "batch"
        call = Call(
            workspace=workspace.name,
            request=request,
            targets=capable_targets(workspace, plan, request),
            model_is_named=plan.model is not None,
            model_is_configured=plan.model is not None and plan.model != ask.model,
            deadline=monotonic() + seconds,
            purpose=purpose,
            wait_limit=workspace.wait_limit,
            budget=self._budgets.check_for(decision.caller),
            hedge_share=0.0 if purpose == "batch" else workspace.hedge_share,
        )
        parts = workspace.name, plan, request, state.digest
        if request.images:
            key = await asyncio.get_running_loop().run_in_executor(self._image_hashing, cache_key, *parts)
        else:
            key = cache_key(*parts)
        return await self._cache.answer(workspace, key, ask.cache, call, decision.bill)
