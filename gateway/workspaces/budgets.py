"""What each workspace with a budget has spent in the current day or month (UTC)."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import usd_text
from gateway.domain.shared_state import SharedState
from gateway.workspaces.workspace import Budget, Workspace


@dataclass
class _Spending:
    account: str  # names the workspace and the period
    total: int = 0
    # The part that the ledger or the other replicas are known to hold. Only this may be used to repair
    # a shared total that was lost: `total` includes amounts that are still on their way there.
    confirmed: int = 0

    def confirm(self, amount: int) -> None:
        self.confirmed = max(self.confirmed, amount)
        self.total = max(self.total, amount)


class Budgets:
    def __init__(self, shared: SharedState) -> None:
        self._shared = shared
        self._spending: dict[tuple[str, str], _Spending] = {}  # by `per` too, which a reload may change

    def remaining(self, workspace: Workspace, budget: Budget) -> int:
        return max(0, budget.pico_usd - self._current(workspace, budget).total)

    def check_for(self, workspace: Workspace) -> "_BudgetCheck | None":
        if workspace.budget is None:
            return None
        return _BudgetCheck(self, workspace, workspace.budget)

    async def charge(self, workspace: Workspace, budget: Budget, amount: int) -> None:
        spending = self._current(workspace, budget)
        spending.total += amount
        spending.confirm(await self._shared.add_spending(spending.account, spending.confirmed, amount) or 0)

    def reconcile(self, workspace: Workspace, budget: Budget, since: date, recorded: int) -> None:
        """Take in the ledger's total since a day, which is how a budget survives restarts."""
        if since == period_start(budget):
            self._current(workspace, budget).confirm(recorded)

    def _current(self, workspace: Workspace, budget: Budget) -> _Spending:
        account = f"{workspace.name}:{budget.per}:{period_start(budget)}"
        spending = self._spending.get((workspace.name, budget.per))
        if spending is None or spending.account != account:
            spending = self._spending[workspace.name, budget.per] = _Spending(account)
        return spending


@dataclass(frozen=True)
class _BudgetCheck:
    """One workspace's budget, as the dispatcher sees it."""

    budgets: Budgets
    workspace: Workspace
    budget: Budget

    async def refusal(self) -> GatewayError | None:
        if self.budgets.remaining(self.workspace, self.budget):
            await self.charge(0)  # this also fetches what the other replicas have spent
        if self.budgets.remaining(self.workspace, self.budget):
            return None
        message = f"This workspace has spent its ${usd_text(self.budget.pico_usd)} for the {self.budget.per} (UTC)."
        return GatewayError(Reason.BUDGET, f"{message} Raise `budget.usd` or wait.")

    async def charge(self, amount: int) -> None:
        await self.budgets.charge(self.workspace, self.budget, amount)


def period_start(budget: Budget) -> date:
    today = datetime.now(UTC).date()
    return today if budget.per == "day" else today.replace(day=1)
