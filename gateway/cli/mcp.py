import click
import httpx
import uvloop

from gateway.api.tools.toolbox import OwnToolbox, RemoteToolbox
from gateway.cli.options import own_key, source_options
from gateway.config import ConfigSource, load
from gateway.config.defaults import KEY_VARIABLE
from gateway.config.files import Files
from gateway.domain.errors import GatewayError
from gateway.reload import Reloader
from gateway.service import Service
from gateway.telemetry.log import make_log
from gateway.workspaces.principal import Caller

_BAD_KEY = f"Set {KEY_VARIABLE} to a workspace key that has the `decide` scope."
_NO_GATEWAY = "No gateway answers at --url: give one like http://127.0.0.1:8400."


@click.command()
@source_options
@click.option("--url", help="A running gateway to pass calls to. Without it, this process decides by itself.")
def mcp(source: ConfigSource, url: str | None) -> None:
    """Serve the tools over MCP on standard input and output. DECIDE_API_KEY picks the workspace."""
    uvloop.run(_relay(url) if url else _serve(source))


async def _serve(source: ConfigSource) -> None:
    from gateway.api.tools.mcp_server import serve_stdio

    files = Files()
    config = load(source, files)
    async with Service.running(config, make_log()) as service:

        def identify() -> Caller:
            return service.config.keyring.identify(own_key(), "decide")

        try:
            identify()  # only now, as an issued key is known from the ledger
        except GatewayError:
            raise click.ClickException(_BAD_KEY) from None
        service.keep_running("reload", Reloader(service, source, files).watch)
        await serve_stdio(OwnToolbox(service, identify))


async def _relay(url: str) -> None:
    from gateway.api.tools.mcp_server import serve_stdio

    headers = {b"authorization": b"Bearer " + own_key()} if own_key() else {}
    root = url.rstrip("/").removesuffix("/mcp")
    try:
        client = httpx.AsyncClient(base_url=root, headers=headers, timeout=120)
    except httpx.InvalidURL:
        raise click.ClickException(_NO_GATEWAY) from None
    async with client:
        toolbox = RemoteToolbox(client)
        try:
            await toolbox.definitions()
        except (httpx.HTTPError, ValueError) as error:
            refused = isinstance(error, httpx.HTTPStatusError) and _refuses_the_key(error.response)
            raise click.ClickException(_BAD_KEY if refused else _NO_GATEWAY) from None
        await serve_stdio(toolbox)


def _refuses_the_key(response: httpx.Response) -> bool:
    """An admin's key is accepted, but is asked to name a workspace."""
    return response.status_code in (401, 403) or "Decide-Workspace" in response.text
