"""Each question's error against its target, and for one question the evidence and what other thresholds would do."""

from typing import Any

from litestar import get
from litestar.response.base import ASGIResponse
from sqlalchemy import Connection

from gateway.config import Config
from gateway.console.config_lines import threshold_edit
from gateway.console.visit import HOME, CurrentVisit
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.schemas import Schema
from gateway.domain.standings import Stream
from gateway.quality import charts
from gateway.quality.audits import Audit
from gateway.quality.confusions import AuditedMistakes
from gateway.quality.evidence import reliability
from gateway.quality.history import automation_history, error_history, threshold_moves
from gateway.quality.targets import Quality, list_quality, quality_of
from gateway.quality.tradeoffs import options_of, recent_evidence

_WRONG_PER_PAGE = 10
_MOVES_SHOWN = 12


@get(f"{HOME}/quality")
async def show_targets(visit: CurrentVisit) -> ASGIResponse:
    visit.refuse_other_parameters()
    found = await visit.read(list_quality, visit.service.config, visit.viewer.workspace)
    items = sorted(found.items, key=lambda item: (item.retired, item.status != "broken"))
    return await visit.page("quality.html", items=items)


@get(f"{HOME}/quality/question")
async def show_question(visit: CurrentVisit) -> ASGIResponse:
    schema, question, model = (visit.parameter(name) or "" for name in ("schema", "question", "model"))
    stream = Stream(schema, question, model, visit.parameter("connection"))
    asked = visit.page_workspace() or "", stream, visit.parameter("threshold"), visit.parameter("cursor")
    return await visit.page("quality_question.html", **await visit.read(_question, visit.service.config, *asked))


def _question(
    connection: Connection, config: Config, workspace: str, stream: Stream, threshold: str | None, cursor: str | None
) -> dict[str, Any]:
    """All that the page shows comes from one reading of the labels."""
    audit, item = find_audit(connection, config, workspace, stream)
    errors, automation = error_history(audit), automation_history(audit)
    wrong = [it for it in reversed(audit.counted) if it.is_wrong and (cursor is None or it.decision_id < cursor)]
    return {
        "item": item,
        "error_chart": charts.history_chart(errors, item.max_error) if errors else None,
        "automation_chart": charts.automation_chart(automation) if automation else None,
        "mistakes": AuditedMistakes(audit),
        "moves": threshold_moves(connection, audit)[:_MOVES_SHOWN],
        "passed_over": audit.replay.passed_over if audit.is_automatic else 0,
        "wrong": wrong[:_WRONG_PER_PAGE],
        "next": wrong[_WRONG_PER_PAGE - 1].decision_id if len(wrong) > _WRONG_PER_PAGE else None,
        "thresholds": audit.schema and _thresholds(connection, config, audit, audit.schema, item, threshold),
    }


def find_audit(connection: Connection, config: Config, workspace: str, stream: Stream) -> tuple[Audit, Quality]:
    own = config.workspaces.get(workspace)
    wanted = stream._replace(model=own.model_name(stream.model)) if own else stream
    for audit, item in quality_of(connection, config, workspace, stream.schema, stream.question):
        if audit.stream in (stream, wanted):
            return audit, item
    raise GatewayError(Reason.NOT_FOUND, "No answer to that question has been drawn for audit.")


def _thresholds(
    connection: Connection, config: Config, audit: Audit, schema: Schema, item: Quality, wanted: str | None
) -> dict[str, object] | None:
    evidence, own = recent_evidence(audit), config.workspaces.get(audit.workspace)
    escalates = bool(own and own.escalation and own.escalation.covers(schema))
    options = options_of(connection, audit, schema, item.threshold, escalates=escalates) if evidence.answers else []
    if not options:
        return None
    offered: dict[str, float | str] = {str(option.threshold): option.threshold for option in options}
    may_be_automatic = bool(item.max_error and own and own.audit_rate and not item.tuning)
    chosen = offered.get(wanted or "", "auto" if may_be_automatic else None)
    marked = chosen if isinstance(chosen, float) else item.threshold
    return {
        "options": options,
        "chosen": chosen,
        "marked": marked,
        "reliability_chart": charts.reliability_chart(reliability(evidence.answers)),
        "coverage_chart": charts.coverage_chart(evidence.cuts(), item.max_error, marked),
        "edit": None if chosen is None else threshold_edit(schema, item.question, chosen),
    }


HANDLERS = (show_targets, show_question)
