"""Unknown fields are ignored, as Hashbrown's format asks. A threshold spelt as in a file is refused instead.

Ignoring it would silently leave the caller with a lower threshold than it asked for.
"""

from msgspec import Raw
from msgspec.json import Decoder

from gateway.api.http.body import decode_body
from gateway.domain.errors import malformed

_FIELDS = Decoder(dict[str, Raw])
_ON_THE_WIRE = {"min_confidence": "minConfidence", "on_low_confidence": "onLowConfidence"}


def refuse_file_spellings(body: bytes) -> None:
    if b'_confidence"' in body:
        for written in _ON_THE_WIRE.keys() & decode_body(_FIELDS, body):
            raise malformed(
                f"`{written}` is how a schema file spells it: in a request, write `{_ON_THE_WIRE[written]}`."
            )
