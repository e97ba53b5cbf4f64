"""A state that is sent as a list of parts: text, JSON and images."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from gateway.api.formats.images import Asset
from gateway.domain.errors import malformed
from gateway.domain.json_text import compact_state


class _Part(Struct, kw_only=True, forbid_unknown_fields=True, rename="camel"):
    provider_options: dict[str, Any] | None = None


class TextPart(_Part, tag="text"):
    text: str


class JsonPart(_Part, tag="json"):
    value: Raw


class FileData(Struct):
    """`data` is base64."""

    data: Raw


class FilePart(_Part, tag="file"):
    """A PNG or JPEG image."""

    media_type: str
    data: FileData
    filename: str | None = None


StatePart = TextPart | JsonPart | FilePart  # as the AI SDK writes them
Piece = str | Raw  # text, or JSON as it was sent


def piece_of(part: StatePart, assets: dict[str, Asset]) -> Piece:
    """An image is added to `assets`, and its placeholder is returned."""
    if isinstance(part, FilePart):
        return _add_image(part.data.data, assets)
    return part.text if isinstance(part, TextPart) else part.value


def add_image_url(url: str, assets: dict[str, Asset]) -> str:
    """Returns the image's placeholder."""
    kind, _, data = url.partition(";base64,")
    if not kind.startswith("data:"):
        raise malformed("The gateway fetches no image: send it as a URL like `data:image/png;base64,…`.")
    return _add_image(msgspec.json.encode(data), assets)


def joined(pieces: Sequence[Piece]) -> bytes:
    """One state. Several pieces become lines of text, as in TypeSafe's own provider for the AI SDK."""
    if len(pieces) == 1 and isinstance(pieces[0], Raw):
        return compact_state(pieces[0])
    lines = [piece if isinstance(piece, str) else compact_state(piece).decode() for piece in pieces]
    return msgspec.json.encode("\n".join(lines))


def _add_image(base64_json: bytes | Raw, assets: dict[str, Asset]) -> str:
    try:
        data = msgspec.json.decode(base64_json, type=bytes)
    except msgspec.DecodeError:
        raise malformed("An image's data is not base64 text.") from None
    placeholder = f"<image {hashlib.sha256(data).hexdigest()[:16]}>"  # which no other text holds by chance
    assets[placeholder] = Asset(data_base64=data)
    return placeholder
