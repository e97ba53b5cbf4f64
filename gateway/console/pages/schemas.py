"""Each version of each schema, and what changed in it."""

from litestar import get
from litestar.response.base import ASGIResponse

from gateway.console.visit import HOME, CurrentVisit
from gateway.domain.errors import GatewayError, Reason, quoted
from gateway.domain.question_format import write_questions
from gateway.domain.schema_changes import changes_for_callers
from gateway.domain.schema_outline import differences
from gateway.domain.schemas import Schema


@get(f"{HOME}/schemas")
async def show_schema(visit: CurrentVisit) -> ASGIResponse:
    versions: dict[str, list[Schema]] = {}
    for known in sorted(visit.schemas.values(), key=lambda schema: (schema.name, schema.version)):
        versions.setdefault(known.name, []).append(known)
    if not versions:
        return await visit.page("schemas.html", schema=None)
    wanted = visit.parameter("schema") or next(iter(versions))
    schema = versions[wanted][-1] if wanted in versions else visit.schemas.get(wanted)
    if schema is None:
        raise GatewayError(Reason.NOT_FOUND, f"There is no schema {quoted(wanted)} here.")
    earlier = next((known for known in reversed(versions[schema.name]) if known.version < schema.version), None)
    rollouts = {workspace.name: workspace.rollouts.get(schema.name) for workspace in visit.workspaces}
    return await visit.page(
        "schemas.html",
        versions=versions,
        schema=schema,
        questions=write_questions(schema.questions),
        serving=[workspace.name for workspace in visit.workspaces if schema in workspace.schemas],
        trying=[name for name, tried in rollouts.items() if tried and tried.candidate == schema != tried.baseline],
        earlier=earlier,
        differences=differences(earlier, schema) if earlier else [],
        for_callers=changes_for_callers(earlier, schema) if earlier else [],
    )


HANDLERS = (show_schema,)
