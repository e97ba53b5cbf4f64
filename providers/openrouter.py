"""OpenRouter's Decisions API: TypeSafe's format, with its own model names, errors and stated cost."""

import re
from typing import Any, Literal

import msgspec
from msgspec import Struct

from providers import jev
from providers.answers import Reply
from providers.confidence import with_standard_confidence
from providers.errors import SettingsError
from providers.jev_format import JevFormatProvider
from providers.provider import Settings
from providers.questions import Request

_DATE_SUFFIX = re.compile(r"-\d{8}$")


class _Preferences(Struct, frozen=True, omit_defaults=True):
    """Spelt out so that a misspelt privacy setting stops the start instead of being ignored."""

    order: list[str] | None = None
    only: list[str] | None = None
    ignore: list[str] | None = None
    allow_fallbacks: bool | None = None
    require_parameters: bool | None = None
    data_collection: Literal["allow", "deny"] | None = None
    zdr: bool | None = None
    tee: bool | None = None
    enforce_distillable_text: bool | None = None
    quantizations: list[str] | None = None
    max_price: dict[str, str] | None = None
    sort: Any = None
    preferred_max_latency: Any = None
    preferred_min_throughput: Any = None
    options: Any = None


PREFERENCES = frozenset(_Preferences.__struct_fields__)


class OpenRouter(JevFormatProvider):
    class Options(Struct, frozen=True, omit_defaults=True):
        provider: _Preferences | None = None
        user: str | None = None
        session_id: str | None = None
        trace: dict[str, Any] | None = None

    default_base_url = "https://openrouter.ai"
    path = "/api/alpha/decisions"
    default_model = jev.LATEST
    key_variable = "OPENROUTER_API_KEY"
    price_list = "openrouter"
    states_cost = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        model = self.model_for(self.model)
        if model is None:
            raise SettingsError("model", f"OpenRouter has no {self.model}: name one like typesafe/jev-1.14")
        self.model = model
        self._options: dict[str, Any] = msgspec.to_builtins(settings.options) or {}

    async def decide(self, request: Request, model: str) -> Reply:
        reply = await super().decide(request, model)
        # Confidence is optional here, and models other than Jev define it in their own ways.
        is_jev = jev.canonical(reply.model) is not None
        for name, answer in reply.answers.items():
            if not is_jev or getattr(answer, "confidence", 0) is None:
                reply.answers[name] = with_standard_confidence(answer)
        return reply

    def extra_fields(self, request: Request) -> dict[str, Any]:
        return super().extra_fields(request) | self._options

    def extra_headers(self, request: Request) -> dict[str, str]:
        return {}  # images and long context are always on

    def model_for(self, name: str) -> str | None:
        version = jev.canonical(name)
        if version is None:
            return super().model_for(name)
        if version == jev.LATEST:
            return "~typesafe/jev-latest"
        if name.startswith("typesafe/") and _DATE_SUFFIX.search(name):
            return name
        # OpenRouter names a release by two numbers, so it has no name for a patch release or the preview.
        return f"typesafe/{version.removesuffix('.0')}" if version.endswith(".0") else None

    def canonical(self, name: str) -> str:
        return jev.canonical(name) or _DATE_SUFFIX.sub("", name)
