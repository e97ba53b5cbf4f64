"""The interface between the gateway and a decision model."""

from abc import ABC, abstractmethod
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field

from providers.answers import Reply, Usage
from providers.errors import SettingsError
from providers.questions import Box, Request


class Settings(Struct, frozen=True, kw_only=True):
    """One connection's part of the config."""

    api_key: str | None = None
    base_url: str | None = None
    model: str | None = None
    options: Any = None  # an instance of the provider's `Options`
    folder: Path = field(default_factory=Path)  # what relative paths among the options start from

    def __repr__(self) -> str:
        return f"Settings(model={self.model!r})"  # never the key


class NoOptions(Struct, frozen=True):
    pass


class Provider(ABC):
    """An adapter: it translates, and leaves retries, checks, caching and cost to the gateway.

    The constructor only checks settings, as it also runs for `decide-gateway check` and on every reload.
    """

    Options: ClassVar[type[Struct]] = NoOptions
    default_model: ClassVar[str | None] = None
    key_variable: ClassVar[str | None] = None  # if set, a key is required and is read from here by default
    known_models: ClassVar[frozenset[str]] = frozenset()  # canonical names that may become metric labels
    max_concurrency: ClassVar[int] = 512
    price_list: str | None = None  # the provider's id in genai-prices
    guesses_price_list: bool = False  # the host is not known to be that provider
    states_cost: bool = False
    uncounted_usage: Usage = Usage()  # the output and the tier to assume of a call whose tokens are not reported
    free: ClassVar[bool] = False
    # What a token that is read from or written to the provider's prompt cache costs, against an ordinary one.
    cache_read_factor: ClassVar[Decimal] = Decimal(1)
    cache_write_factor: ClassVar[Decimal] = Decimal(1)
    wrong_model_advice: ClassVar[str] = ""  # added to the error for a reply from another model than the one named
    is_fake: ClassVar[bool] = False  # its answers are made up

    def __init__(self, settings: Settings) -> None:
        model = settings.model or self.default_model
        if model is None:
            raise SettingsError("model", "is missing: name the model that this connection asks")
        self.settings = settings
        self.model = model

    @abstractmethod
    async def decide(self, request: Request, model: str) -> Reply:
        """Make one attempt, or raise `ProviderError`. The gateway cancels it when time is up."""

    def unsupported(self, request: Request, model: str) -> str | None:
        """What in the request this connection cannot take, such as "images", so that it is passed over."""
        if request.images or any(isinstance(question, Box) for question in request.questions.values()):
            return "images"
        return None

    def model_for(self, name: str) -> str | None:
        """What to ask for when a schema or a request names a model; None if it is not served here."""
        return self.model if self.canonical(name) == self.canonical(self.model) else None

    def price_list_for(self, model: str) -> str | None:
        return self.price_list

    def canonical(self, name: str) -> str:
        """One spelling for all the names of a model."""
        return name

    def answers_for(self, asked: str, answered: str) -> bool:
        """Whether a reply from the model `answered` is a reply from the model that was asked for."""
        return self.canonical(asked) == self.canonical(answered)

    async def start(self) -> None:  # noqa: B027
        """Do slow set-up before the first call. May raise `SettingsError`."""

    async def close(self) -> None:  # noqa: B027
        """Release whatever `start` and `decide` hold."""
