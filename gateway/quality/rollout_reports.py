"""How each rollout's candidate compares with its baseline, from the ledger."""

from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, func, select

from gateway.domain.records import DecisionRecord
from gateway.domain.standings import Stop
from gateway.quality.audits import InForce
from gateway.quality.rollout_errors import Verdict, rollout_errors
from gateway.quality.rollout_sides import Side, first_values, summarise_side
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Page, Window, within
from gateway.store.reading.queries import find_row
from gateway.store.reading.search import search
from gateway.store.rows.row import to_record
from gateway.store.tables import shadow_agreement, traffic
from gateway.workspaces.rollouts import RolloutName

_ENDED_LISTED = 10


class RolloutReport(Struct):
    """`agreement` is, for each question, the share of shadows that gave their parent's answer. A canary has none.

    `verdict` says how the candidate's audited error compares. One that has left the config has a `share` of 0.
    """

    workspace: str
    schema: str
    mode: Literal["shadow", "canary"]
    share: float
    baseline: Side
    candidate: Side
    agreement: dict[str, float] | None
    verdict: Verdict
    stopped: Stop | None


class Disagreement(Struct):
    decision: DecisionRecord
    shadow: DecisionRecord
    questions: list[str]


def rollout_reports(
    connection: Connection, config: InForce, workspace: str | None, *, ended: bool = False
) -> list[RolloutReport]:
    """A new candidate starts from nothing, and a new `share` does not."""
    listed = ended_rollouts(connection, config, workspace) if ended else current_rollouts(config, workspace)
    return [rollout_report(connection, config, *named) for named in listed]


def current_rollouts(config: InForce, workspace: str | None) -> list[tuple[str, RolloutName]]:
    seen = [own for own in config.workspaces.values() if workspace in (None, own.name)]
    return [(own.name, rollout.name) for own in seen for rollout in own.rollouts.values()]


def ended_rollouts(connection: Connection, config: InForce, workspace: str | None) -> list[tuple[str, RolloutName]]:
    """The latest few that have left the config."""
    column, current = traffic.c, current_rollouts(config, workspace)
    query = select(column.workspace, column.rollout).group_by(column.workspace, column.rollout)
    query = query.where(column.hours == 24, column.rollout != "", *within(traffic, workspace))
    rows = connection.execute(query.order_by(func.max(column.first_hour).desc(), column.workspace, column.rollout))
    found = [(name, RolloutName.of(identity)) for name, identity in rows]
    return [named for named in found if named not in current][:_ENDED_LISTED]


def rollout_report(connection: Connection, config: InForce, workspace: str, name: RolloutName) -> RolloutReport:
    own, errors = config.workspaces.get(workspace), rollout_errors(connection, config, workspace, name)
    rollout = next((it for it in own.rollouts.values() if it.name == name), None) if own else None
    return RolloutReport(
        workspace,
        name.schema,
        name.mode,
        rollout.share if rollout else 0,
        summarise_side(connection, workspace, name, "baseline", errors),
        summarise_side(connection, workspace, name, "candidate", errors),
        _agreement(connection, config, workspace, name) if name.mode == "shadow" else None,
        errors.verdict(),
        own.stop_of(rollout) if own and rollout else None,
    )


def disagreements(connection: Connection, workspace: str, rollout: RolloutName, window: Window) -> Page[Disagreement]:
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


def _agreement(connection: Connection, config: InForce, workspace: str, rollout: RolloutName) -> dict[str, float]:
    column = shadow_agreement.c
    query = select(shadow_agreement).where(column.workspace == workspace, column.rollout == rollout.identity)
    shares = {row.question: row.agreed / row.compared for row in connection.execute(query)}
    schema = config.schemas.get(rollout.candidate)
    return {name: shares[name] for name in (schema.questions.questions if schema else shares) if name in shares}
