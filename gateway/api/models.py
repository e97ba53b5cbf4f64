"""A workspace's models, as the SDKs list them."""

from litestar import get
from msgspec import Struct

from gateway.api.formats.systemone import SystemOneError, render_error
from gateway.api.http.dependencies import Given
from gateway.api.http.guards import caller_with
from gateway.workspaces.keys import Caller
from providers import jev


class ModelDescription(Struct):
    name: str
    description: str
    release_date: str = ""  # the SDKs require it, and the gateway does not know it


class ModelList(Struct):
    models: list[ModelDescription]


@get(
    "/v1/models",
    summary="The workspace's models.",
    guards=[caller_with(None)],
    opt={"error": SystemOneError, "render_error": render_error},
)
async def list_models(caller: Given[Caller]) -> ModelList:
    descriptions = {jev.LATEST: "Whichever model this workspace prefers."}
    for connection in caller.workspace.connections:
        name = connection.provider.canonical(connection.provider.model)
        descriptions.setdefault(name, f"The model of the connection {connection.name}.")
    return ModelList([ModelDescription(name, about) for name, about in descriptions.items()])


HANDLERS = (list_models,)
