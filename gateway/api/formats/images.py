"""A request's images, as TypeSafe's `assets`: each is named by a placeholder that stands for it in the text."""

from collections.abc import Mapping
from io import BytesIO
from string import ascii_letters, digits
from typing import Literal, TypeVar

import msgspec
import multipart
from msgspec import Struct
from msgspec.json import Decoder

from gateway.api.http.body import decode_body, too_large
from gateway.api.http.exchange import Exchange
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.questions import QuestionSet
from gateway.domain.quotations import plain_name
from providers import Box, Image

T = TypeVar("T")

_BASE64 = f"{ascii_letters}{digits}+/".encode()
_MAX_IMAGES = 128
_MAX_IMAGE_BYTES = 16 * 1024 * 1024
_MAX_PLACEHOLDER_BYTES = 1024
_MAX_MENTIONS = 10_000  # of all the images together, as each costs work in the cache key
_FORMAT_BY_OPENING = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}


class Asset(Struct, forbid_unknown_fields=True):
    """An image: its `data_base64`, or the name of its `part` in a multipart body."""

    type: Literal["image"] | None = None
    format: Literal["png", "jpg", "jpeg"] | None = None
    data_base64: bytes | None = None
    part: str | None = None


def split_multipart(body: bytes, content_type: str) -> tuple[bytes, dict[str, bytes]]:
    """The part named `request`, and the others by name."""
    boundary = multipart.parse_options_header(content_type)[1].get("boundary", "")
    try:
        parser = multipart.MultipartParser(
            BytesIO(body), boundary, part_limit=_MAX_IMAGES + 1, spool_limit=len(body), memory_limit=len(body)
        )
        named = [(part.name, part.raw) for part in parser]
    except (multipart.MultipartError, ValueError, LookupError):
        raise malformed(f"The body is not valid multipart/form-data with at most {_MAX_IMAGES} images.") from None
    parts = dict(named)
    if "request" not in parts or len(parts) < len(named):
        raise malformed("A multipart body needs its JSON in a part named `request`, and each part named once.")
    return parts.pop("request"), parts


def image_body_limit(exchange: Exchange) -> int:
    limits = exchange.config.limits
    return max(limits.image_body_bytes, limits.body_bytes)


def decode_body_with_images(exchange: Exchange, decoder: Decoder[T], text: bytes) -> T:
    """A body that is too large for text, and is plainly not base64, is refused before it is parsed."""
    limit = exchange.config.limits.body_bytes
    if len(text) > limit and len(text.translate(None, _BASE64)) > limit:
        raise too_large(limit)
    return decode_body(decoder, text)


def read_images(
    assets: dict[str, Asset], state: bytes, questions: QuestionSet, parts: Mapping[str, bytes]
) -> dict[str, Image]:
    """`parts` are those of a multipart body."""
    if not assets and Box in map(type, questions.questions.values()):
        raise malformed("A box question needs an image in `assets`.")
    if not assets and not parts:
        return {}
    if len(assets) > _MAX_IMAGES:
        raise malformed(f"The request has {len(assets)} images: send at most {_MAX_IMAGES}.")
    if parts.keys() - {asset.part for asset in assets.values()}:
        raise malformed("The body has a part that no asset names: name it in `assets`, or leave it out.")
    text = b"".join(msgspec.json.encode(msgspec.json.decode(part)) for part in (state, questions.json))
    images, mentions = {}, 0
    for number, (placeholder, asset) in enumerate(assets.items(), 1):
        what = f"Asset {plain_name(placeholder, otherwise=str(number))}"
        encoded = msgspec.json.encode(placeholder)[1:-1]
        if not 0 < len(encoded) <= _MAX_PLACEHOLDER_BYTES or encoded not in text:
            raise malformed(f"{what} is not used: put its name, of up to 1,024 bytes, in the state or a question.")
        if (mentions := mentions + text.count(encoded)) > _MAX_MENTIONS:
            raise malformed(f"{what} is mentioned too often: give it a name that ordinary text does not hold.")
        data = asset.data_base64 if asset.part is None else parts.get(asset.part)
        if not data or (asset.part is not None and asset.data_base64 is not None):
            raise malformed(f"{what} needs either `data_base64` or the name of a `part` that was sent.")
        if len(data) > _MAX_IMAGE_BYTES:
            raise GatewayError(Reason.TOO_LARGE, f"{what} is over 16 MiB: shrink it.")
        seen = next((name for opening, name in _FORMAT_BY_OPENING.items() if data.startswith(opening)), None)
        if (image_format := asset.format or seen) is None:
            raise malformed(f"{what} is not a PNG or JPEG image.")
        images[placeholder] = Image(image_format.replace("jpg", "jpeg"), data)
    return images
