"""The drop-in route, on the wire. `test_sdks.py` has the SDKs that speak it."""

import base64
import gzip
import json

import pytest

from tests.support.site import connection
from tests.support.upstream import Says

PNG = b"\x89PNG-first"
IMAGES = {"typesafe-danger-zone-images": "true"}
QUESTIONS = {
    "urgent": {"type": "noul", "instructions": {"is": "urgent"}, "criteria": {"true": "Now", "false": ["Later"]}},
    "desk": {"type": "choice", "instructions": "Which?", "criteria": {"claims": None, "billing": {"for": "money"}}},
    "mood": {"type": "score", "instructions": "How upset?", "criteria": ["calm", {"very": "upset"}]},
}


def ask(gateway, state="urgent billing", headers=None, **fields):
    body = {"model": "jev-latest", "state": state, "questions": QUESTIONS, **fields}
    return gateway.post("/v1/systemone", json=body, headers=headers)


def asset(data=PNG):
    return {"type": "image", "data_base64": base64.b64encode(data).decode()}


def failure(response):
    return response.status_code, response.json()["detail"]["error_type"]


def test_everything_sent_reaches_the_provider_and_its_answer_comes_back(shared_gateway, shared_upstream):
    response = ask(shared_gateway, headers={"typesafe-danger-zone-long-context": "true"})
    (call,) = shared_upstream.calls
    assert call.body == {"model": "jev-latest", "state": "urgent billing", "questions": QUESTIONS}
    assert call.headers["typesafe-danger-zone-long-context"] == "true"
    body = response.json()
    assert (body["model"], body["usage"]["output_tokens"]) == ("jev-1.14.0", 20)
    assert body["answers"]["urgent"] == {"type": "noul", "noul": 0.95}
    assert body["answers"]["desk"]["choice"] == "billing"
    assert body["answers"]["mood"]["legend"] == {"0": "calm", "1": {"very": "upset"}}
    assert float(response.headers["decide-cost-usd"]) > 0


@pytest.mark.parametrize(
    ("fields", "headers", "named"),
    [
        ({"temperature": 0}, {}, "temperature"),
        ({"questions": {"q": {"type": "box", "instructions": "x"}}}, {}, "box question"),
        ({"state": "<a>", "assets": {"<a>": asset()}}, {}, "TypeSafe-Danger-Zone-Images"),
        ({"assets": {"<unused>": asset()}}, IMAGES, "<unused>"),
        ({"state": "<a>", "assets": {"<a>": asset(b"GIF89a")}}, IMAGES, "PNG or JPEG"),
        ({"state": "<a>", "assets": {"<a>": {"part": "absent"}}}, IMAGES, "<a>"),
        ({}, {"typesafe-danger-zone-long-context": "maybe"}, "long-context"),
    ],
)
def test_what_cannot_be_passed_on_is_refused_by_name(shared_gateway, shared_upstream, fields, headers, named):
    response = ask(shared_gateway, headers=headers, **fields)
    assert failure(response) == (400, "malformed") and named in response.json()["detail"]["message"]
    assert not shared_upstream.calls


def test_errors_have_typesafes_own_types_where_it_has_one(shared_gateway, shared_upstream):
    shared_upstream.script.append(Says(400, {"detail": {"error_type": "max_tokens_exceeded"}}))
    assert failure(ask(shared_gateway)) == (413, "max_tokens_exceeded")
    assert failure(ask(shared_gateway, headers={"authorization": "Bearer no"})) == (401, "authentication_error")
    assert failure(ask(shared_gateway, model="gpt-2")) == (400, "api_usage_error")
    assert failure(ask(shared_gateway, headers={"authorization": "Bearer key-of-pinned"})) == (
        403,
        "questions_not_allowed",
    )


def test_a_gzipped_body(shared_gateway):
    body = gzip.compress(json.dumps({"state": "urgent", "questions": QUESTIONS}).encode())
    answered = shared_gateway.post("/v1/systemone", content=body, headers={"content-encoding": "gzip"})
    cut = shared_gateway.post("/v1/systemone", content=body[:-4], headers={"content-encoding": "gzip"})
    assert (answered.json()["answers"]["urgent"]["noul"], failure(cut)) == (0.95, (400, "malformed"))


def test_a_multipart_image_and_a_box(shared_gateway, shared_upstream):
    questions = {"dent": {"type": "box", "instructions": "The dent in <photo>"}}
    request = {"state": "a parcel", "questions": questions, "assets": {"<photo>": {"type": "image", "part": "p0"}}}
    files = {"request": (None, json.dumps(request), "application/json"), "p0": ("a.png", PNG, "image/png")}
    response = shared_gateway.post("/v1/systemone", files=files, headers=IMAGES)
    assert response.json()["answers"]["dent"]["box"] == {"top": 0.1, "bottom": 0.4, "left": 0.3, "right": 0.8}
    assert shared_upstream.calls[0].body["assets"] == {"<photo>": asset() | {"format": "png"}}


def test_images_are_known_to_the_cache_by_content_and_place(gateway):
    def cache(state, **images):
        assets = {name: asset(data) for name, data in images.items()}
        return ask(gateway, state, IMAGES, assets=assets).headers["decide-cache"]

    other = b"\x89PNG-second"
    assert cache("old x1, new y1", x1=PNG, y1=other) == "miss"
    assert cache("old y2, new x2", x2=other, y2=PNG) == "hit"
    assert cache("old y1, new x1", x1=PNG, y1=other) == "miss"


def test_a_connection_that_cannot_take_images_is_passed_over(site, upstream, fallback):
    connections = {"text": connection(fallback, "openai"), "jev": connection(upstream)}
    gateway = site.serve(connections, others={"blind": {"connections": ["text"]}})
    assert ask(gateway, "<a>", IMAGES, assets={"<a>": asset()}).headers["decide-connection"] == "jev"
    refused = ask(gateway, "<a>", IMAGES | {"authorization": "Bearer key-of-blind"}, assets={"<a>": asset()})
    assert failure(refused) == (422, "unsupported") and not fallback.calls
    assert ask(gateway).headers["decide-connection"] == "text"  # as jev-latest names no model


def test_a_placeholder_that_is_all_over_the_state_is_refused(shared_gateway):
    assets = {"1": {"data_base64": base64.b64encode(PNG).decode()}}
    refused = ask(shared_gateway, "1" * 20_000, IMAGES, assets=assets)
    assert refused.status_code == 400 and "mentioned too often" in refused.text
