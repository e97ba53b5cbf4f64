"""The page that says what went wrong, and what to do about it."""

from typing import Any
from urllib.parse import urlencode

from litestar.exceptions import HTTPException
from litestar.response import Redirect, Response, Template

from gateway.console.addresses import address
from gateway.console.sessions import SIGN_IN, NotSignedIn
from gateway.console.visit import HOME, AnyRequest, NotAllowed
from gateway.domain.errors import GatewayError, Reason
from gateway.telemetry.scrubbing import crash_site

_LEDGER_ADVICE = (
    "Decisions are still answered, and their records are kept. "
    "If this goes on, check the ledger's database and the gateway's log."
)
_TITLES = {403: "Not for this key", 404: "Not found"}
_HTTP_FAILURES = {
    403: ("This form has expired", "Nothing was changed. Go back, load the page again, and send the form once more."),
    404: ("Not found", "The console has no such page."),
    413: ("Too large", "The console takes forms of up to 1 MiB. Send a larger state through the API."),
}


def failure_page(request: AnyRequest, error: Exception) -> Response[Any]:
    if isinstance(error, NotSignedIn):
        wanted = _page_behind(request)
        return Redirect(f"{SIGN_IN}?{urlencode({'next': wanted})}" if wanted != HOME else SIGN_IN, status_code=303)
    if isinstance(error, NotAllowed):
        request.state.visit = visit = error.visit
        if request.scope["path_template"] == HOME and visit.menu:
            start = min(visit.menu, key=lambda section: section.scope != "review")
            return Redirect(visit.link(start.path), status_code=303)
        if request.method == "GET" and not request.query_params and (workspace := visit.workspace_with_section):
            return Redirect(f"{request.url.path}?{urlencode({'workspace': workspace})}", status_code=303)
        status, title = 403, "Not for you" if visit.principal.is_person else _TITLES[403]
        advice = f"This page needs the scope `{visit.section.scope}`, which you do not have in this workspace."
    elif isinstance(error, GatewayError) and error.reason is Reason.UNAVAILABLE:
        status, title, advice = 503, "The ledger did not answer", f"{error.message} {_LEDGER_ADVICE}"
    elif isinstance(error, GatewayError):
        status, advice = error.reason.status, error.message
        title = _TITLES.get(status, "That cannot be done")
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status = error.status_code
        title, advice = _HTTP_FAILURES.get(status, ("That cannot be done", "The console cannot read this request."))
    else:
        request.app.state.service.log.error("console page failed", crash=crash_site(error))
        status, title, advice = 500, "The console failed", "The gateway's log has the details."
    context = {"visit": request.state.get("visit"), "title": title, "advice": advice, "status": status}
    context["form_page"] = _page_behind(request) if request.method == "POST" else None
    return Template("failure.html", context=context, status_code=status)


def _page_behind(request: AnyRequest) -> str:
    """The page that was asked for, or else the one that offered this download or held this form."""
    if request.method == "GET":
        return f"{request.url.path.removesuffix('.csv')}?{request.url.query}".removesuffix("?")
    home = address(request.app.state.service.config, HOME)
    _, is_ours, rest = request.headers.get("referer", "").partition("//")[2].partition(f"{home}/")
    return f"{HOME}/{rest}" if is_ours else HOME
