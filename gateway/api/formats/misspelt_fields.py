"""Unknown fields are ignored, as Hashbrown's format asks. These would be a safeguard lost in silence."""

from msgspec import Raw
from msgspec.json import Decoder

from gateway.domain.errors import malformed
from gateway.domain.json_text import decode

_FIELDS = Decoder(dict[str, Raw])
_ON_THE_WIRE = {"min_confidence": "minConfidence", "on_low_confidence": "onLowConfidence"}


def refuse_file_spellings(body: bytes) -> None:
    if b'_confidence"' in body:
        for written in _ON_THE_WIRE.keys() & decode(_FIELDS, body, "The body"):
            raise malformed(
                f"`{written}` is how a schema file spells it: in a request, write `{_ON_THE_WIRE[written]}`."
            )
