"""The tool that waits for a person's answer. It makes no decision, so it is neither billed nor recorded."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.json import Decoder

from gateway.api.tools.calls import no_such_tool
from gateway.api.tools.definitions import USUAL_WAIT_SECONDS, WAIT
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.json_text import decode
from gateway.service import Service
from gateway.workspaces.principal import Caller

MAX_ARGUMENT_BYTES = 1024


class WaitArguments(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(pattern=r"^\w+$")]
    wait: Annotated[float, Meta(ge=0)] | None = None


_ARGUMENTS = Decoder(WaitArguments)


async def wait_result(service: Service, identify: Callable[[], Caller], arguments: bytes) -> dict[str, Any]:
    workspace = identify().workspace
    if workspace.handoff is None:
        raise no_such_tool(workspace, WAIT)
    try:
        if len(arguments) > MAX_ARGUMENT_BYTES:
            raise malformed("The arguments are too long.")
        given = decode(_ARGUMENTS, arguments, "The arguments")
        seconds = USUAL_WAIT_SECONDS if given.wait is None else given.wait
        handoff = await service.handoffs.wait(workspace.name, given.id, seconds)
    except GatewayError as error:
        if error.reason not in (Reason.MALFORMED, Reason.NOT_FOUND):
            raise
        # To MCP, "not found" would mean the tool, and the language model would never read why.
        raise malformed(f'{error.message} Call {WAIT} again with {{"id": "<a result\'s handoff.id>"}}.') from None
    identify()  # the key may have been revoked meanwhile
    return dict(msgspec.to_builtins(handoff))
