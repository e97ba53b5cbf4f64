"""Each question's error against its target, and for one question the evidence and what other thresholds would do."""

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.config_lines import threshold_lines
from gateway.console.visit import HOME, CurrentVisit, Visit
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.schemas import Schema
from gateway.quality import charts
from gateway.quality.evidence import reliability
from gateway.quality.targets import Stream, list_quality, quality_of
from gateway.quality.tradeoffs import Tradeoff, tradeoff_of


@get(f"{HOME}/quality")
async def show_targets(visit: CurrentVisit) -> ASGIResponse:
    found = await visit.read(list_quality, visit.viewer.workspace, visit.service.config.schemas)
    items = sorted(found.items, key=lambda item: (item.retired, item.status != "broken"))
    return await visit.page("quality.html", items=items)


@get(f"{HOME}/quality/question")
async def show_question(visit: CurrentVisit) -> ASGIResponse:
    schemas, workspace = visit.service.config.schemas, visit.page_workspace() or ""
    stream = Stream(workspace, *(visit.parameter(name) or "" for name in ("schema", "question", "model")))
    found = await visit.read(quality_of, stream, schemas)
    if found is None:
        raise GatewayError(Reason.NOT_FOUND, "No answer to that question has been drawn for audit.")
    item, history = found
    schema = schemas.get(stream.schema)
    tradeoff = await _tradeoff(visit, stream, schema) if schema else None
    return await visit.page(
        "quality_question.html",
        item=item,
        history_chart=charts.history_chart(history, item.max_error) if history else None,
        thresholds=_thresholds(visit, tradeoff, schema) if tradeoff and schema else None,
    )


async def _tradeoff(visit: Visit, stream: Stream, schema: Schema) -> Tradeoff | None:
    workspace = visit.service.config.workspaces.get(stream.workspace)
    escalates = bool(workspace and workspace.escalation and workspace.escalation.covers(schema))
    return await visit.read(tradeoff_of, stream, schema, escalates=escalates)


def _thresholds(visit: Visit, tradeoff: Tradeoff, schema: Schema) -> dict[str, object]:
    evidence, wanted = tradeoff.evidence, visit.parameter("threshold")
    offered = {str(option.threshold): option.threshold for option in tradeoff.options}
    chosen = offered.get(wanted or "", schema.thresholds[evidence.question])
    return {
        "options": tradeoff.options,
        "chosen": chosen,
        "reliability_chart": charts.reliability_chart(reliability(evidence.answers)),
        "coverage_chart": charts.coverage_chart(evidence.cuts(), schema.max_errors.get(evidence.question), chosen),
        "lines": threshold_lines(schema, evidence.question, chosen),
    }


HANDLERS = (show_targets, show_question)
