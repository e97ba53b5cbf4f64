"""The console's addresses as a browser must write them, which is under the path of the config's `public_url`.

Handlers see, and redirect to, paths that start with `HOME`.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from litestar import Request
from litestar.datastructures import MutableScopeHeaders
from litestar.types import Message, Send

from gateway.config import Config

HOME = "/console"


def address(config: Config, path: str, parameters: Iterable[tuple[str, object]] = ()) -> str:
    """`path` is any of the gateway's. Parameters with no value are left out."""
    given = [(name, _text(value)) for name, value in parameters if value not in (None, "")]
    query = urlencode(given, doseq=True, safe="@:")
    return config.public_path + path + (f"?{query}" if query else "")


def full_address(request: Request[Any, Any, Any], path: str) -> str:
    """For use outside the browser. Without a `public_url`, the host is the one that the browser asked."""
    origin = request.headers.get("origin") or str(request.base_url)
    return (request.app.state.service.config.public_url or origin).rstrip("/") + path


def with_public_addresses(config: Config, send: Send) -> Send:
    """Moves the redirects and the cookies of a response under the public path."""
    home = address(config, HOME)

    async def send_moved(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableScopeHeaders.from_message(message)
            location, cookies = headers.get("location", ""), headers.getall("set-cookie", [])
            if location.startswith(HOME) and not location.startswith(home):
                headers["location"] = address(config, location)
            del headers["set-cookie"]
            for cookie in cookies:
                headers.add("set-cookie", cookie.replace(f"; Path={HOME}", f"; Path={home}"))
        await send(message)

    return send if home == HOME else send_moved


def _text(value: object) -> object:
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else value
