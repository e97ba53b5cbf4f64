"""TypeSafe's own API."""

from providers import jev
from providers.jev_format import JevFormatProvider
from providers.provider import Settings


class TypeSafe(JevFormatProvider):
    default_base_url = "https://api.typesafe.ai"
    default_model = jev.LATEST
    key_variable = "TYPESAFE_API_KEY"
    price_list = "typesafe"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.model = self.canonical(self.model)

    def model_for(self, name: str) -> str | None:
        return jev.canonical(name) or super().model_for(name)
