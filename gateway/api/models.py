"""A workspace's models, in one body that TypeSafe's, OpenAI's and OpenRouter's SDKs can all read."""

from typing import Any

from litestar import get
from msgspec import Struct

from gateway.api.formats import openrouter, systemone
from gateway.api.http.dependencies import Given
from gateway.api.http.guards import caller_with
from gateway.domain.errors import GatewayError
from gateway.pipeline.decision import Decision
from gateway.workspaces.principal import Caller
from providers import jev


class ModelDescription(Struct):
    name: str
    description: str
    release_date: str = ""  # the SDKs require it, and the gateway does not know it


class ModelList(Struct):
    """TypeSafe's SDKs read `models`. OpenAI's and OpenRouter's read `data`, in which a model's name is its `id`."""

    models: list[ModelDescription]
    data: list[dict[str, Any]]
    total_count: int
    links: dict[str, None]
    object: str = "list"


class ModelsError(systemone.SystemOneError):
    error: openrouter.OpenRouterProblem


def _render_error(error: GatewayError, _: Decision | None) -> ModelsError:
    return ModelsError(systemone.render_error(error, None).detail, openrouter.render_error(error, None).error)


@get(
    ["/v1/models", "/api/v1/models"],
    summary="The workspace's models.",
    guards=[caller_with(None)],
    opt={"error": ModelsError, "render_error": _render_error},
)
async def list_models(caller: Given[Caller]) -> ModelList:
    descriptions = {jev.LATEST: "Whichever model this workspace prefers."}
    for connection in caller.workspace.connections:
        name = connection.provider.canonical(connection.provider.model)
        descriptions.setdefault(name, f"The model of the connection {connection.name}.")
    models = [ModelDescription(name, about) for name, about in descriptions.items()]
    return ModelList(models, [_for_other_vendors(model) for model in models], len(models), {"next": None})


def _for_other_vendors(model: ModelDescription) -> dict[str, Any]:
    """The SDKs require all of these fields. A price of -1 is how OpenRouter says that it varies."""
    return {
        **dict.fromkeys(("id", "name", "canonical_slug"), model.name),
        **dict.fromkeys(("context_length", "default_parameters", "per_request_limits", "supported_voices")),
        "description": model.description,
        "object": "model",
        "created": 0,
        "owned_by": "decide-gateway",
        "architecture": {"modality": None, "input_modalities": ["text"], "output_modalities": ["decisions"]},
        "endpoints": [],
        "links": {"details": ""},
        "pricing": {"prompt": "-1", "completion": "-1"},
        "supported_parameters": [],
        "top_provider": {"is_moderated": False},
    }


HANDLERS = (list_models,)
