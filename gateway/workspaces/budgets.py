"""What each workspace or key with a budget has spent in the current day or month (UTC).

Three places know: the ledger, which lags; Redis, if replicas share one; and a file in the data folder, which is there
when the other two are not. A budget goes by the highest of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Protocol

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import usd_text
from gateway.domain.shared_state import SharedState
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Budget, Workspace

KeySpending = Mapping[date, Mapping[str, int]]  # pico-dollars since a day, by `holder`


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
        self._spending: dict[tuple[str, str], _Spending] = {}  # by holder and `per`, which a reload may change
        self._recorded_for_keys: KeySpending = {}

    def remaining(self, workspace: Workspace, budget: Budget, key_name: str | None = None) -> int:
        return max(0, budget.pico_usd - self._current(holder(workspace.name, key_name), budget).total)

    def check_for(self, caller: Caller) -> "_BudgetCheck | None":
        workspace, own = caller.workspace, caller.limits and caller.limits.budget
        if own is None and workspace.budget is None:
            return None
        both = (caller.key_name, own), (None, workspace.budget)
        return _BudgetCheck(self, workspace, [(key_name, budget) for key_name, budget in both if budget])

    async def charge(self, workspace: Workspace, budget: Budget, amount: int, key_name: str | None = None) -> None:
        spending = self._current(holder(workspace.name, key_name), budget)
        self._add(spending, amount)
        account = f"{spending.budget}:{spending.period}"
        spending.confirm(await self._shared.add_spending(account, spending.confirmed, amount) or 0)

    def reconcile(self, workspace: Workspace, budget: Budget, since: date, recorded: int) -> None:
        """Take in the ledger's total since a day."""
        if since == period_start(budget):
            self._confirm(self._current(workspace.name, budget), recorded)

    def reconcile_keys(self, recorded: KeySpending) -> None:
        """Keep the ledger's totals. There may be thousands, so each is taken in only when its key is next used."""
        self._recorded_for_keys = recorded

    def _confirm(self, spending: _Spending, recorded: int) -> None:
        spending.confirm(recorded)
        self._add(spending, 0)

    def _add(self, spending: _Spending, amount: int) -> None:
        saved = self._saved.add(spending.budget, spending.period, spending.confirmed, amount)
        spending.total = max(spending.total + amount, saved or 0)

    def _current(self, whose: str, budget: Budget) -> _Spending:
        since = period_start(budget)
        period = since.isoformat()
        spending = self._spending.get((whose, budget.per))
        if spending is None or spending.period != period:
            spending = self._spending[whose, budget.per] = _Spending(f"{whose}:{budget.per}", period)
            self._add(spending, 0)
        if (recorded := self._recorded_for_keys.get(since, {}).get(whose, 0)) > spending.confirmed:
            self._confirm(spending, recorded)
        return spending


@dataclass(frozen=True)
class _BudgetCheck:
    """The budgets that one caller spends, as the dispatcher sees them."""

    budgets: Budgets
    workspace: Workspace
    limits: list[tuple[str | None, Budget]]  # each with its key's name, or None for the workspace's

    async def refusal(self) -> GatewayError | None:
        for key_name, budget in self.limits:
            if self.budgets.remaining(self.workspace, budget, key_name):
                # This also fetches what the other replicas have spent.
                await self.budgets.charge(self.workspace, budget, 0, key_name)
            if not self.budgets.remaining(self.workspace, budget, key_name):
                spent = f"has spent its ${usd_text(budget.pico_usd)} for the {budget.per} (UTC)"
                if key_name:
                    return GatewayError(Reason.BUDGET, f"This key {spent}. Ask for one with a larger budget, or wait.")
                return GatewayError(Reason.BUDGET, f"This workspace {spent}. Raise `budget.usd` or wait.")
        return None

    def have_more_than(self, share: float) -> bool:
        return all(self.budgets.remaining(self.workspace, it, name) > share * it.pico_usd for name, it in self.limits)

    async def charge(self, amount: int) -> None:
        for key_name, budget in self.limits:
            await self.budgets.charge(self.workspace, budget, amount, key_name)


def holder(workspace: str, key_name: str | None) -> str:
    """Whose budget it is."""
    return f"{workspace}/{key_name}" if key_name else workspace


def period_start(budget: Budget) -> date:
    today = datetime.now(UTC).date()
    return today if budget.per == "day" else today.replace(day=1)
