"""What a workspace's pinned schemas ask."""

from litestar import get
from litestar.params import FromPath
from msgspec import Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import caller_with
from gateway.domain.question_format import WrittenQuestion, write_questions
from gateway.domain.schemas import OnLowConfidence, Schema
from gateway.workspaces.principal import Caller


class SchemaDescription(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`default` and `onLowConfidence` are present for routers.

    `automatic` lists the questions whose threshold the gateway chooses. They have 1 in `thresholds`, and
    GET /v1/quality gives the one in force.
    """

    schema: str
    name: str
    version: int
    description: str | None
    model: str | None
    fingerprint: str
    questions: dict[str, WrittenQuestion]
    thresholds: dict[str, float]
    automatic: list[str] = []
    always_unsure: dict[str, list[str]] = {}
    default: str | None = None
    on_low_confidence: OnLowConfidence | None = None


class SchemaList(Struct):
    schemas: list[SchemaDescription]


@get("/v1/schemas", summary="The workspace's schemas.", guards=[caller_with(None)])
async def list_schemas(caller: Given[Caller]) -> SchemaList:
    return SchemaList([_describe(schema) for schema in caller.workspace.schemas])


@get("/v1/schemas/{schema:str}", summary="One schema.", guards=[caller_with(None)])
async def get_schema(caller: Given[Caller], schema: FromPath[str]) -> SchemaDescription:
    return _describe(caller.workspace.schema(schema))


def _describe(schema: Schema) -> SchemaDescription:
    return SchemaDescription(
        schema=schema.label,
        name=schema.name,
        version=schema.version,
        description=schema.description,
        model=schema.model,
        fingerprint=schema.questions.fingerprint,
        questions=write_questions(schema.questions),
        thresholds=schema.thresholds,
        automatic=sorted(schema.automatic),
        always_unsure={name: sorted(options) for name, options in schema.always_unsure.items()},
        default=schema.routing.default if schema.routing else None,
        on_low_confidence=schema.routing.on_low_confidence if schema.routing else None,
    )


HANDLERS = (list_schemas, get_schema)
