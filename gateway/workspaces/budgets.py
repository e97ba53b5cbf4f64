"""What each workspace with a budget has spent in the current day or month (UTC).

Three places know: the ledger, which lags; Redis, if replicas share one; and a file in the data folder, which is there
when the other two are not. A budget goes by the highest of them.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Protocol

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import usd_text
from gateway.domain.shared_state import SharedState
from gateway.workspaces.workspace import Budget, Workspace


class SavedSpending(Protocol):
    def add(self, budget: str, period: str, at_least: int, amount: int) -> int | None:
        """Raise the period's saved total to `at_least`, add `amount` and return it; None if it cannot be saved."""


@dataclass
class _Spending:
    """One budget's total in one period."""

    budget: str
    period: str
    total: int = 0
    # The part that the ledger or the other replicas are known to hold. Only this may be used to repair
    # a shared total that was lost: `total` includes amounts that are still on their way there.
    confirmed: int = 0

    def confirm(self, amount: int) -> None:
        self.confirmed = max(self.confirmed, amount)
        self.total = max(self.total, amount)


class Budgets:
    def __init__(self, shared: SharedState, saved: SavedSpending) -> None:
        self._shared = shared
        self._saved = saved
        self._spending: dict[tuple[str, str], _Spending] = {}  # by `per` too, which a reload may change

    def remaining(self, workspace: Workspace, budget: Budget) -> int:
        return max(0, budget.pico_usd - self._current(workspace, budget).total)

    def check_for(self, workspace: Workspace) -> "_BudgetCheck | None":
        if workspace.budget is None:
            return None
        return _BudgetCheck(self, workspace, workspace.budget)

    async def charge(self, workspace: Workspace, budget: Budget, amount: int) -> None:
        spending = self._current(workspace, budget)
        self._add(spending, amount)
        account = f"{spending.budget}:{spending.period}"
        spending.confirm(await self._shared.add_spending(account, spending.confirmed, amount) or 0)

    def reconcile(self, workspace: Workspace, budget: Budget, since: date, recorded: int) -> None:
        """Take in the ledger's total since a day."""
        if since == period_start(budget):
            spending = self._current(workspace, budget)
            spending.confirm(recorded)
            self._add(spending, 0)

    def _add(self, spending: _Spending, amount: int) -> None:
        saved = self._saved.add(spending.budget, spending.period, spending.confirmed, amount)
        spending.total = max(spending.total + amount, saved or 0)

    def _current(self, workspace: Workspace, budget: Budget) -> _Spending:
        period = period_start(budget).isoformat()
        spending = self._spending.get((workspace.name, budget.per))
        if spending is None or spending.period != period:
            spending = self._spending[workspace.name, budget.per] = _Spending(f"{workspace.name}:{budget.per}", period)
            self._add(spending, 0)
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
