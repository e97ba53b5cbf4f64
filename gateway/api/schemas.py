"""What a workspace's pinned schemas ask."""

from msgspec import Struct

from gateway.api.http.exchange import Endpoint, Exchange, Response, json_response
from gateway.domain.question_format import WrittenQuestion, write_questions
from gateway.domain.schemas import OnLowConfidence, Schema


class SchemaDescription(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`default` and `onLowConfidence` are present for routers."""

    schema: str
    name: str
    version: int
    description: str | None
    model: str | None
    fingerprint: str
    questions: dict[str, WrittenQuestion]
    thresholds: dict[str, float]
    default: str | None = None
    on_low_confidence: OnLowConfidence | None = None


class SchemaList(Struct):
    schemas: list[SchemaDescription]


async def list_schemas(exchange: Exchange) -> Response:
    return json_response(SchemaList([_describe(schema) for schema in exchange.caller(None).workspace.schemas]))


async def get_schema(exchange: Exchange) -> Response:
    return json_response(_describe(exchange.caller(None).workspace.schema(exchange.path("schema"))))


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
        default=schema.routing.default if schema.routing else None,
        on_low_confidence=schema.routing.on_low_confidence if schema.routing else None,
    )


ENDPOINTS = (
    Endpoint(
        method="GET", path="/v1/schemas", handle=list_schemas, summary="The workspace's schemas.", answer=SchemaList
    ),
    Endpoint(
        method="GET", path="/v1/schemas/{schema}", handle=get_schema, summary="One schema.", answer=SchemaDescription
    ),
)
