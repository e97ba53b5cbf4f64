"""What makes two requests the same request."""

import hashlib
import re

import msgspec

from gateway.pipeline.decision import Plan
from providers import Request

_JSON_STRING = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")(:?)')


def cache_key(workspace: str, plan: Plan, request: Request, state_digest: str) -> bytes:
    """Key order and option order sway the model, so nothing is sorted."""
    content = _with_images(request) if request.images else [plan.questions.fingerprint, state_digest]
    if plan.connection is not None:  # its answers must not take the place of the workspace's usual ones
        content.append(plan.connection.name)
    return hashlib.sha256(msgspec.json.encode((workspace, plan.model, request.long_context, content))).digest()


def _with_images(request: Request) -> list[str]:
    """SDKs name each image with a random placeholder, so an image is known by its content instead."""
    contents = {placeholder: hashlib.sha256(image.data).hexdigest() for placeholder, image in request.images.items()}
    placeholders = re.compile(f"({'|'.join(map(re.escape, sorted(contents, key=len, reverse=True)))})")

    def by_content(string: re.Match[bytes]) -> bytes:
        if string[2]:  # an object's key, where a placeholder is only text
            return string[0]
        pieces = placeholders.split(msgspec.json.decode(string[1], type=str))
        pieces[1::2] = [contents[placeholder] for placeholder in pieces[1::2]]
        return b"\0" + msgspec.json.encode(pieces)

    text = _JSON_STRING.sub(by_content, request.questions_json + request.state_json)
    kinds = [type(question).__name__ for question in request.questions.values()]  # a placeholder may spell one
    return [hashlib.sha256(text).hexdigest(), *kinds, *sorted(contents.values())]
