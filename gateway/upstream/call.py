"""What the pipeline asks the dispatcher for."""

from typing import Literal, Protocol

from msgspec import Struct

from gateway.domain.calls import Attempt
from gateway.domain.errors import GatewayError
from gateway.upstream.admission.wait_limits import WaitLimit
from gateway.upstream.connection import Target
from providers import Request

# A `batch` call has low priority. A `shadow` gets one attempt, and only if a connection has room to spare.
CallPurpose = Literal["primary", "escalation", "shadow", "batch"]


class BudgetCheck(Protocol):
    """One workspace's budget."""

    async def refusal(self) -> GatewayError | None:
        """The error for a paid call, if the budget is used up."""

    async def charge(self, amount: int) -> None: ...


class Call(Struct, frozen=True, kw_only=True):
    """One request that needs one valid answer, from any of its targets, by its deadline."""

    workspace: str
    request: Request
    targets: list[Target]  # in order of preference
    model_is_named: bool  # if so, an answer from another model is refused
    model_is_configured: bool = False  # the name comes from a schema or a rollout, not from the caller
    deadline: float  # by `time.monotonic`
    purpose: CallPurpose
    wait_limit: WaitLimit
    budget: BudgetCheck | None
    hedge_share: float = 0.0

    async def charge(self, attempt: Attempt) -> None:
        if self.budget and (amount := (attempt.cost or 0) + attempt.estimate):
            await self.budget.charge(amount)
