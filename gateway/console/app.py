"""The console's Litestar application."""

import hashlib
from pathlib import Path

from litestar import Litestar, get
from litestar.config.csrf import CSRFConfig
from litestar.datastructures import CacheControlHeader, State
from litestar.di import Provide
from litestar.response import Redirect
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp

from gateway.console import failures, sessions, single_sign_on
from gateway.console.browser_rules import with_browser_rules
from gateway.console.pages import (
    activity,
    confusions,
    decisions,
    keys,
    overview,
    people,
    playground,
    quality,
    review,
    rollouts,
    runs,
    schemas,
    usage,
)
from gateway.console.session_guards import Guesses, SignOuts
from gateway.console.templating import template_config
from gateway.console.visit import HOME
from gateway.service import Service

MAX_FORM_BYTES = 1024 * 1024

_STATIC = Path(__file__).with_name("static")


@get("/")
async def to_console() -> Redirect:
    return Redirect(HOME)


def create_app(service: Service, secret: str) -> ASGIApp:
    # Browsers share cookies among a host's ports, so each gateway gives its own a name of their own.
    cookie_name = f"decide-{_derived(secret, 'name').hex()[:8]}"
    pages = (
        activity,
        overview,
        decisions,
        runs,
        review,
        quality,
        confusions,
        rollouts,
        schemas,
        playground,
        usage,
        keys,
        people,
        sessions,
        single_sign_on,
    )
    static_files = create_static_files_router(
        f"{HOME}/static", [_STATIC], cache_control=CacheControlHeader(max_age=86_400), opt={"exclude_from_csrf": True}
    )
    app = Litestar(
        [to_console, static_files, *(handler for page in pages for handler in page.HANDLERS)],
        state=State(
            {
                "service": service,
                "guesses": Guesses(service),
                "sign_outs": SignOuts(service),
                "issuers": single_sign_on.Issuers(),
            }
        ),
        dependencies={"visit": Provide(sessions.current_visit)},
        middleware=[sessions.session_middleware(f"{cookie_name}-session", _derived(secret, "session"))],
        csrf_config=CSRFConfig(
            _derived(secret, "csrf").hex(), cookie_name=f"{cookie_name}-csrf", cookie_path=HOME, cookie_httponly=True
        ),
        template_config=template_config(_STATIC),
        exception_handlers={Exception: failures.failure_page},
        request_max_body_size=MAX_FORM_BYTES,
        openapi_config=None,
        logging_config=None,
    )
    return with_browser_rules(app)


def _derived(secret: str, use: str) -> bytes:
    return hashlib.sha256(f"{use} {secret}".encode()).digest()
