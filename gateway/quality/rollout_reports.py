"""How each rollout's candidate compares with its baseline, from the ledger."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, select

from gateway.domain.records import DecisionRecord
from gateway.quality.rollout_sides import Side, first_values, summarise_side
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Page, Window
from gateway.store.reading.queries import find_row
from gateway.store.reading.search import search
from gateway.store.rows.row import to_record
from gateway.store.tables import shadow_agreement
from gateway.workspaces.workspace import Rollout, Workspace


class RolloutReport(Struct):
    """`agreement` is, for each question, the share of shadows that gave their parent's answer. A canary has none."""

    workspace: str
    schema: str
    mode: Literal["shadow", "canary"]
    share: float
    baseline: Side
    candidate: Side
    agreement: dict[str, float] | None


class Disagreement(Struct):
    decision: DecisionRecord
    shadow: DecisionRecord
    questions: list[str]


def rollout_reports(connection: Connection, workspaces: Iterable[Workspace]) -> list[RolloutReport]:
    """One for each rollout in the config. A new candidate starts from nothing, and a new `share` does not."""
    return [
        rollout_report(connection, workspace.name, rollout)
        for workspace in workspaces
        for rollout in workspace.rollouts.values()
    ]


def rollout_report(connection: Connection, workspace: str, rollout: Rollout) -> RolloutReport:
    return RolloutReport(
        workspace,
        rollout.baseline.name,
        rollout.mode,
        rollout.share,
        summarise_side(connection, workspace, rollout, "baseline"),
        summarise_side(connection, workspace, rollout, "candidate"),
        _agreement(connection, workspace, rollout) if rollout.mode == "shadow" else None,
    )


def disagreements(connection: Connection, workspace: str, rollout: Rollout, window: Window) -> Page[Disagreement]:
    """The shadows that answered otherwise than their parent's first model did, newest first."""
    shadows = search(connection, workspace, Filters(purpose="shadow", rollout=rollout.identity, disagrees=True), window)
    found = []
    for shadow in shadows.items:
        if row := find_row(connection, workspace, shadow.parent or ""):
            parent = to_record(row)
            theirs, ours = first_values(parent), first_values(shadow)
            found.append(
                Disagreement(parent, shadow, [name for name in ours if theirs.get(name, ours[name]) != ours[name]])
            )
    return Page(found, shadows.next)


def _agreement(connection: Connection, workspace: str, rollout: Rollout) -> dict[str, float]:
    column = shadow_agreement.c
    query = select(shadow_agreement).where(column.workspace == workspace, column.rollout == rollout.identity)
    shares = {row.question: row.agreed / row.compared for row in connection.execute(query)}
    return {name: shares[name] for name in rollout.candidate.questions.questions if name in shares}
