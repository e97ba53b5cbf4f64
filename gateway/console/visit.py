"""One request to the console, from someone who may read it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import parse_qsl, urlencode

from litestar import Request
from litestar.di import NamedDependency
from litestar.params import SkipValidation
from litestar.response import Template
from litestar.response.base import ASGIResponse
from litestar.response.redirect import ASGIRedirectResponse
from litestar.utils.scope.state import ScopeState
from sqlalchemy import Connection

from gateway.config.fake import FAKE
from gateway.config.problems import suggestion
from gateway.console.addresses import HOME as HOME
from gateway.console.addresses import address
from gateway.console.menu import MENU, Section, section_at
from gateway.domain.errors import malformed, quoted
from gateway.domain.records import DecisionRecord
from gateway.domain.schemas import Schema
from gateway.reviews.claims import Reviewer
from gateway.service import Service
from gateway.workspaces.principal import Principal, Scope, Viewer, allows, no_such_workspace
from gateway.workspaces.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")

_PLACES = ("workspace", "cursor", "at", "after", "only", "questions")  # parameters that point into one workspace

AnyRequest = Request[Any, Any, Any]


class NotAllowed(Exception):
    """The visitor may use the console, but not this section of it."""

    def __init__(self, visit: "Visit") -> None:
        self.visit = visit


@dataclass(frozen=True)
class Visit:
    """`viewer` is narrowed to the workspace that an admin has chosen, and links made here keep that choice."""

    request: AnyRequest
    service: Service
    principal: Principal
    viewer: Viewer

    def __post_init__(self) -> None:
        """Every page takes a visit, so this guards them all."""
        if not self.viewer.may(self.section.scope):
            raise NotAllowed(self)

    @property
    def section(self) -> Section:
        return section_at(self.request.scope["path_template"].removeprefix(HOME))

    @property
    def reviewer(self) -> Reviewer:
        return reviewer_in(self.request, self.viewer.name, self.viewer.workspace)

    @property
    def workspaces(self) -> list[Workspace]:
        configured = self.service.config.workspaces.values()
        return [workspace for workspace in configured if self.viewer.workspace in (None, workspace.name)]

    @property
    def schemas(self) -> dict[str, Schema]:
        """By label: those that the workspaces list or are trying. An admin of all of them sees the whole folder."""
        if self.viewer.workspace is None:
            return self.service.config.schemas
        listed = [schema for workspace in self.workspaces for schema in workspace.schemas]
        tried = [rollout.candidate for workspace in self.workspaces for rollout in workspace.rollouts.values()]
        return {schema.label: schema for schema in (*listed, *tried)}

    @property
    def menu(self) -> list[Section]:
        served = {route.path for route in self.request.app.routes}
        return [section for section in MENU if HOME + section.path in served and self.viewer.may(section.scope)]

    @property
    def workspace_choices(self) -> list[str]:
        names = [name for name in self.service.config.workspaces if any(self._may_in(name, own.scope) for own in MENU)]
        return names if len(names) > 1 else []

    @property
    def section_after_switching(self) -> Section:
        """This one if it is open to the visitor in each of their workspaces, or else the start."""
        is_open = all(self._may_in(name, self.section.scope) for name in self.workspace_choices)
        return self.section if is_open else MENU[0]

    @property
    def workspace_with_section(self) -> str | None:
        """The first in which this section is open to the visitor."""
        return next((name for name in self.workspace_choices if self._may_in(name, self.section.scope)), None)

    def _may_in(self, workspace: str, scope: Scope) -> bool:
        return self.viewer.is_admin or allows(self.principal.scopes.get(workspace, frozenset()), scope)

    @property
    def sees_many_workspaces(self) -> bool:
        return len(self.workspaces) > 1

    @property
    def fake_connections(self) -> list[str]:
        used = {connection for workspace in self.workspaces for connection in workspace.all_connections}
        return sorted(connection.name for connection in used if connection.provider.is_fake)

    def is_made_up(self, record: DecisionRecord) -> bool:
        """A record of `serve --fake` is known by its connection's name, also after the gateway has a real provider."""
        asked = {record.connection, record.escalated_to and record.escalated_to.connection}
        return not asked.isdisjoint([FAKE, *self.fake_connections])

    def parameter(self, name: str) -> str | None:
        text = self.request.query_params.get(name) or None
        if text and not text.isprintable():
            raise malformed(f"`{name}` must be printable text.")
        return text

    def refuse_other_parameters(self, *known: str) -> None:
        """A filter that is ignored would pass for one that matched."""
        for name in self.request.query_params:
            if name not in (*known, "workspace", "cursor"):
                raise malformed(f"This page has no filter {quoted(name)}: {suggestion(name, known)}")

    def page_workspace(self) -> str | None:
        """The workspace of the thing that the page is about. It is named by `in`, so the admin's choice stays."""
        named = self.parameter("in") or self.viewer.workspace
        return self.principal.viewer(self.section.scope, workspace=named).workspace

    def configured_workspace(self) -> Workspace:
        """`page_workspace`, or else the first."""
        configured = self.service.config.workspaces
        name = self.page_workspace() or next(iter(configured))
        if name not in configured:
            raise no_such_workspace(name)
        return configured[name]

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.service.ledger.read_for(self.viewer.workspace, query, *args, **kwargs)

    async def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.service.ledger.write_for(self.viewer.workspace, change, *args, **kwargs)

    async def decision(self, decision_id: str) -> DecisionRecord:
        return await self.service.ledger.decision(self.viewer.workspace, decision_id)

    def link(self, path: str = "", within: str | None = None, **parameters: object) -> str:
        """`within` is the `page_workspace` of the page that is linked to."""
        named = {"workspace": self.parameter("workspace"), "in": within, **parameters}
        return address(self.service.config, HOME + path, named.items())

    def link_here(self, without: tuple[str, str] | None = None, **changes: object) -> str:
        """This page from its start, with some parameters changed. None removes one."""
        dropped = {"cursor", *changes}
        kept = [pair for pair in self.request.query_params.multi_items() if pair[0] not in dropped and pair != without]
        return address(self.service.config, self.request.url.path, [*kept, *changes.items()])

    def link_from_list(self, path: str, within: str | None = None, **parameters: object) -> str:
        """To an item of this list. Its page is told the list's filters and place, for `link_to_list`."""
        filters = [pair for pair in self.request.query_params.multi_items() if pair[0] != "workspace"]
        return self.link(path, within, **parameters, list=urlencode(filters))

    def link_to_list(self, path: str) -> str:
        kept = [("workspace", self.parameter("workspace")), *parse_qsl(self.parameter("list") or "")]
        return address(self.service.config, HOME + path, kept)

    @property
    def filters(self) -> list[tuple[str, str]]:
        """Those of this page, or of the list that led here, which mean the same in another workspace."""
        query = self.request.query_params
        is_list = self.request.url.path == HOME + self.section.path and "in" not in query
        pairs = query.multi_items() if is_list else parse_qsl(query.get("list", ""))
        return [(name, value) for name, value in pairs if name not in _PLACES]

    def redirect(self, path: str, **parameters: Any) -> ASGIResponse:
        return ASGIRedirectResponse(self.link(path, **parameters), status_code=303)

    async def page(self, template: str, status_code: int = 200, **context: object) -> ASGIResponse:
        """Rendered on a thread, so that a large page does not hold up decisions."""
        response = Template(template, context={"visit": self, **context}, status_code=status_code)
        return await asyncio.to_thread(response.to_asgi_response, None, self.request)


CurrentVisit = NamedDependency[SkipValidation[Visit]]


async def form_of(request: AnyRequest) -> dict[str, str]:
    """Browsers send a text area's line ends as CR LF, which is not what was typed."""
    form = await request.form()
    return {name: value.replace("\r\n", "\n") for name, value in form.multi_items() if isinstance(value, str)}


def reviewer_in(request: AnyRequest, name: str | None, workspace: str | None) -> Reviewer:
    """The CSRF token stands for the browser: it outlasts a session, and a gateway with no key has one too."""
    return Reviewer(name, workspace, str(ScopeState.from_scope(request.scope).csrf_token))
