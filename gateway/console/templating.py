"""The Jinja environment. All that a template prints is escaped, unless it is marked as safe."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.template import TemplateConfig

from gateway.console import formatting
from gateway.console.addresses import HOME, address
from gateway.console.answers import answer_text, answers_of, failover_route, is_late_bill, values_of
from gateway.console.states import state_opening, state_view
from gateway.domain.schema_outline import content_text, kind_of, options_of
from gateway.quality.calibration import rounded_up
from gateway.quality.rollout_sides import first_values

_FILTERS: tuple[Callable[..., object], ...] = (
    *formatting.FILTERS,
    answer_text,
    answers_of,
    content_text,
    failover_route,
    first_values,
    is_late_bill,
    kind_of,
    options_of,
    rounded_up,
    state_opening,
    state_view,
    values_of,
)


def template_config(static: Path) -> TemplateConfig[JinjaTemplateEngine]:
    environment = Environment(
        loader=PackageLoader("gateway.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    # In the address of each static file, so that browsers may cache it and still see an upgrade.
    contents = b"".join(path.read_bytes() for path in sorted(static.iterdir()))
    version = hashlib.sha256(contents).hexdigest()[:8]

    @pass_context
    def static_file(context: Context, name: str) -> str:
        return _address(context, f"{HOME}/static/{name}", v=version)

    environment.globals |= {"address": _address, "static": static_file}
    return TemplateConfig(instance=JinjaTemplateEngine.from_environment(environment))


@pass_context
def _address(context: Context, path: str, **parameters: object) -> str:
    """For what `visit.link` cannot give: an address outside the console, or on a page that has no visit."""
    return address(context["request"].app.state.service.config, path, parameters.items())
