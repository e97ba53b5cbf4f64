"""The Jinja environment. All that a template prints is escaped, unless it is marked as safe."""

import hashlib
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from litestar.plugins.jinja import JinjaTemplateEngine
from litestar.template import TemplateConfig

from gateway.console import formatting
from gateway.console.answers import answers_of, values_of
from gateway.console.states import state_view
from gateway.domain.labels import label_text
from gateway.domain.schema_outline import content_text, kind_of, options_of


def template_config(static: Path) -> TemplateConfig[JinjaTemplateEngine]:
    environment = Environment(
        loader=PackageLoader("gateway.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (answers_of, values_of, state_view, label_text, content_text, kind_of, options_of, *formatting.FILTERS)
    environment.filters |= {function.__name__: function for function in filters}
    # In the address of each static file, so that browsers may cache it and still see an upgrade.
    contents = b"".join(path.read_bytes() for path in sorted(static.iterdir()))
    environment.globals["static_version"] = hashlib.sha256(contents).hexdigest()[:8]
    return TemplateConfig(instance=JinjaTemplateEngine.from_environment(environment))
