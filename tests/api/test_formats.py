"""Every format is only a translation: the same questions reach a provider the same, and get the same answers."""

import base64
import json
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.api.ways_in import FORMATS, QUESTIONS, answers, ask
from tests.support import needs
from tests.support.site import connection

PROVIDERS = ["typesafe", "openrouter", "openai", "systemone", "chat"]
NO_STORE = {"cache-control": "no-store"}
PNG = base64.b64encode(b"\x89PNG-photo").decode()
PNG_URL = f"data:image/png;base64,{PNG}"

TEXT = st.text(min_size=1, max_size=8) | st.sampled_from(["true", "0", "urgent", "unclear", 'a "b"\n', "é😀"])
NAME = TEXT.filter(lambda name: "." not in name)  # the decide API nests at dots
QUESTION = st.one_of(
    st.fixed_dictionaries({"type": st.just(kind), "instructions": TEXT, **criteria})
    for kind, criteria in {
        "noul": {},
        "choice": {"criteria": st.dictionaries(TEXT, st.none() | TEXT, min_size=2, max_size=5)},
        "score": {"criteria": st.lists(TEXT, min_size=2, max_size=10)},
    }.items()
)
VALUE = st.none() | st.booleans() | TEXT | st.integers(-(10**30), 10**30) | st.floats(-1e9, 1e9)
STATE = TEXT | st.dictionaries(TEXT, VALUE | st.lists(VALUE, max_size=2), max_size=3) | st.lists(VALUE, max_size=3)


@pytest.fixture(scope="module")
def gateway(shared_site):
    upstream, own_model = shared_site.upstream, {"model": "open-model"}
    connections = {name: connection(upstream, name) for name in PROVIDERS[:3]} | {
        "systemone": connection(upstream, "systemone", **own_model),
        "chat": connection(upstream, "chat", base_url=f"{upstream.url}/v1", **own_model),
        "private": connection(upstream, "openrouter", options={"provider": {"zdr": True, "only": ["typesafe"]}}),
        "fake": {"provider": "fake"},
    }
    others = {name: {"connections": [name]} for name in connections} | {
        "mixed": {"connections": PROVIDERS},
        "leaky": {"connections": ["private"], "escalate": {"connection": "chat"}},
        "pinned": {"connections": ["typesafe"], "allow_questions": False},
    }
    others["support"] = others["typesafe"]
    gateway = shared_site.serve(connections, others=others, top={"limits": {"body_bytes": 100_000}})
    gateway.decide(key="key-of-chat")  # its first call differs, as it finds out whether the host has log-probabilities
    return gateway


@pytest.fixture
def sent(shared_upstream):
    return lambda: shared_upstream.calls[-1].body


def record(gateway, response):
    return gateway.get(f"/v1/decisions/{response.headers['decide-id']}").json()


def problem(response):
    return response.status_code, response.json()["error"]["message"]


@pytest.mark.parametrize("provider", PROVIDERS)
@given(state=STATE, questions=st.dictionaries(NAME, QUESTION, min_size=1, max_size=3))
@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck), max_examples=15)
def test_any_questions_are_the_same_in_every_format(gateway, shared_upstream, provider, state, questions):
    shared_upstream.calls.clear()
    got = [answers(api, ask(gateway, api, state, questions, f"key-of-{provider}", NO_STORE)) for api in FORMATS]
    assert got == [got[0]] * len(FORMATS) and list(got[0]) == list(questions)
    assert [call.text for call in shared_upstream.calls] == [shared_upstream.calls[0].text] * len(FORMATS)


def test_the_formats_share_a_cache_and_are_recorded_apart(gateway):
    responses = [ask(gateway, api, "shared") for api in FORMATS]
    assert [response.headers["decide-cache"] for response in responses] == ["miss"] + ["hit"] * (len(FORMATS) - 1)
    assert [record(gateway, response)["api"] for response in responses] == FORMATS


@pytest.mark.parametrize("api", FORMATS)
def test_a_pinned_workspace_may_ask_its_schemas_alone(gateway, sent, api):
    gateway.decide("x", key="key-of-pinned", headers=NO_STORE)
    pinned = dict(reversed(sent()["questions"].items()))
    found = answers(api, ask(gateway, api, "urgent refund", pinned, "key-of-pinned"))
    assert (found["step"][0], found["urgent"]) == ("refund", 0.95)
    assert ask(gateway, api, key="key-of-pinned").status_code == 403


def test_recorded_requests_are_taken_as_their_vendors_took_them(gateway):
    exchanges = [json.loads(path.read_text()) for path in sorted(needs.data("recorded").glob("*.json"))]
    answered = [it for it in exchanges if it["request"] and it["status"] == 200]
    assert len(answered) == 14
    for exchange in answered:
        request, theirs = exchange["request"], exchange["response"]["answers"]
        images = {asset["part"]: ("a.png", b"\x89PNG") for asset in request.get("assets", {}).values()}
        body = {"files": {"request": (None, json.dumps(request)), **images}} if images else {"json": request}
        headers = {"typesafe-danger-zone-images": "true"}
        ours = (
            gateway.post(urlsplit(exchange["url"]).path, headers=headers, **body).raise_for_status().json()["answers"]
        )
        pairs = zip(ours, theirs, strict=True) if isinstance(ours, list) else [(ours[it], theirs[it]) for it in theirs]
        assert all(mine.keys() == real.keys() or real["type"] == "refusal" for mine, real in pairs)
    (too_many_levels,) = (it["request"] for it in exchanges if it["request"] and it["status"] == 400)
    assert gateway.post("/v1/decisions", json=too_many_levels).status_code == 400


@pytest.mark.parametrize(
    ("workspace", "model", "connection"),
    [
        ("typesafe", "gpt-6-luna", "typesafe"),
        ("mixed", "gpt-6-luna", "openai"),
        ("mixed", "openai/gpt-6-luna", "openai"),
        ("openai", "typesafe-ai/jev", "openai"),
        ("mixed", "open-model", "systemone"),
        ("typesafe", "openai/gpt-6-luna", None),
        ("openai", "typesafe/jev-1.14", None),
        ("openrouter", "liquid/d1", None),
    ],
)
def test_a_vendors_default_model_leaves_the_choice_to_the_workspace(gateway, workspace, model, connection):
    for api, named in (("openai", {"model": model}), ("ai_sdk", {"headers": {"ai-model-id": model}})):
        response = ask(gateway, api, key=f"key-of-{workspace}", **named)
        assert (response.status_code, response.headers.get("decide-connection")) == (
            200 if connection else 400,
            connection,
        )


def test_openai_questions_keep_their_order_labels_and_booleans(gateway, sent):
    levels = [{"label": "Low"}, {"label": "High", "description": "Now"}, {"label": "3", "description": "Yesterday"}]
    questions = [
        {"type": "choice", "instructions": "Paid?", "choices": [{"value": False}, {"value": True}]},
        {"type": "score", "name": "hurry", "instructions": [{"type": "input_text", "text": "When?"}], "levels": levels},
        {"type": "predicate", "instructions": [{"type": "input_json", "data": {"is": "late"}}]},
    ]
    paid, hurry, late = ask(gateway, "openai", "true", questions=questions).json()["answers"]
    assert paid["choice"] is True and [share["value"] for share in paid["probabilities"]] == [False, True]
    assert [(share["value"], share["label"]) for share in hurry["probabilities"]] == [(0, "Low"), (1, "High"), (2, "3")]
    assert (paid["name"], hurry["name"], late) == (
        None,
        "hurry",
        {"type": "predicate", "name": None, "probability": 0.1},
    )
    _, score, predicate = sent()["questions"].values()
    assert (score["instructions"], score["criteria"]) == ("When?", ["Low", "High: Now", "Yesterday"])
    assert predicate["instructions"] == {"is": "late"}


def test_a_conversation_reaches_the_model_whole(gateway, sent):
    call = {"type": "function_call", "call_id": "1", "name": "look_up", "arguments": "{}"}
    said = {"role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]}
    ask(gateway, "openai", input=[{"role": "system", "content": "Be fair"}, said, call]).raise_for_status()
    assert sent()["state"] == [{"role": "system", "content": "Be fair"}, said | {"content": "Hello"}, call]


@pytest.mark.parametrize(
    ("state", "reaches"),
    [
        ([{"type": "text", "text": "a"}], "a"),
        ([{"type": "json", "value": {"b": 10**25}}], {"b": 10**25}),
        ([{"type": "text", "text": "a"}, {"type": "json", "value": {"b": 1}}], 'a\n{"b":1}'),
        ([{"type": "text", "text": "a", "author": "Ann"}], ...),
        ([{"type": "text", "text": "a"}, {"type": "order"}], ...),
        ({"image_url": "https://example.com/a.png"}, ...),
    ],
)
def test_parts_are_unwrapped_but_a_callers_own_json_is_not(gateway, sent, state, reaches):
    ask(gateway, "openrouter", state, headers=NO_STORE).raise_for_status()
    assert sent()["state"] == (state if reaches is ... else reaches)


def with_image(api, url=PNG_URL):
    text = {"type": "text", "text": "See"}
    if api == "openrouter":
        return {"state": [text, {"type": "image_url", "image_url": {"url": url}}]}
    if api == "openai":
        parts = [{"type": "input_text", "text": "See"}, {"type": "input_image", "image_url": url, "detail": "low"}]
        return {"input": [{"role": "user", "content": parts}]}
    data = {"type": "data", "data": url.partition(",")[2]}
    return {"stateParts": [text, {"type": "file", "mediaType": "image/png", "data": data}]}


@pytest.mark.parametrize("api", ["openrouter", "openai", "ai_sdk"])
def test_an_image_reaches_the_model_as_an_image_and_may_be_larger_than_text(gateway, sent, api):
    data = base64.b64encode(b"\x89PNG" * 50_000).decode()
    ask(gateway, api, headers=NO_STORE, **with_image(api, f"data:image/png;base64,{data}")).raise_for_status()
    ((placeholder, asset),) = sent()["assets"].items()
    assert (sent()["state"], asset["data_base64"]) == (f"See\n{placeholder}", data)
    assert ask(gateway, api, key="key-of-openai", **with_image(api)).status_code == 422
    assert ask(gateway, api, "x" * 100_000).status_code == 413


@pytest.mark.parametrize(
    ("api", "fields", "named"),
    [
        ("openai", with_image("openai", "http://127.0.0.1/a.png"), "fetches no image"),
        ("openai", with_image("openai", "data:image/gif;base64,R0lGODlh"), "PNG or JPEG"),
        ("openai", {"input": []}, "`input` is empty"),
        ("openai", {"input": {"a": 1}}, "`input`"),
        ("openai", {"input": [{"role": "user", "content": [{"type": "input_audio"}]}]}, "input_audio"),
        ("openai", {"temperature": 0}, "temperature"),
        ("openai", {"questions": [{"type": "predicate", "name": "a", "instructions": "x"}] * 2}, "named 'a'"),
        ("openai", {"questions": [{"type": "choice", "choices": [{"value": True}, {"value": "true"}]}]}, "twice"),
        ("openai", {"safety_identifier": "x" * 201}, "safety_identifier"),
        ("openrouter", {"state": {"photo": with_image("openrouter")["state"][1]}}, "image_url"),
        ("openrouter", {"models": ["a"]}, "models"),
        ("ai_sdk", with_image("ai_sdk", ",not base64"), "base64"),
        ("ai_sdk", {"questions": {"q": {"type": "box"}}}, "boolean, choice"),
    ],
)
def test_what_cannot_be_passed_on_is_refused_by_name(gateway, shared_upstream, api, fields, named):
    status, message = problem(ask(gateway, api, **fields))
    assert status == 400 and named in message and not shared_upstream.calls


@pytest.mark.parametrize(
    ("workspace", "preferences", "refused"),
    [
        ("private", {"zdr": True, "only": ["typesafe"]}, None),
        ("private", {"zdr": False, "data_collection": "allow", "order": None}, None),
        ("typesafe", {"allow_fallbacks": True, "ignore": []}, None),
        ("fake", {"zdr": True}, None),
        ("private", {"only": ["other"]}, "provider.only"),
        ("private", {"data_collection": "deny"}, "provider.data_collection"),
        ("openrouter", {"zdr": True}, "provider.zdr"),
        ("typesafe", {"allow_fallbacks": False}, "provider.allow_fallbacks"),
        ("leaky", {"zdr": True}, "connection chat"),
    ],
)
def test_a_preference_is_honoured_or_refused_and_never_loosens(
    gateway, shared_upstream, workspace, preferences, refused
):
    response = ask(gateway, "openrouter", key=f"key-of-{workspace}", headers=NO_STORE, provider=preferences)
    if refused:
        assert response.status_code == 400 and refused in response.text and not shared_upstream.calls
    else:
        assert response.status_code == 200
    if workspace == "private" and not refused:
        assert shared_upstream.calls[0].body["provider"] == {"zdr": True, "only": ["typesafe"]}


def test_the_ai_sdks_options_are_honoured_refused_or_warned_of(gateway, shared_upstream):
    def with_options(workspace="support", **options):
        return ask(gateway, "ai_sdk", key=f"key-of-{workspace}", headers=NO_STORE, providerOptions=options)

    assert with_options("private", gateway={"zeroDataRetention": True}).status_code == 200
    for name, value in {"zeroDataRetention": True, "models": ["other"], "byok": {"a": [{"key": "secret"}]}}.items():
        status, message = problem(with_options(gateway={name: value}))
        assert status == 400 and f"gateway.{name}" in message and "secret" not in message
    (warning,) = with_options(gateway={"tags": ["a"]}, typesafe={"longContext": True}).json()["warnings"]
    assert "gateway.tags" in warning["message"]
    assert shared_upstream.calls[-1].headers["typesafe-danger-zone-long-context"] == "true"
    assert "quotaEntityId" in with_options(gateway={"quotaEntityId": "org-1"}).json()["warnings"][0]["message"]


def test_openrouters_session_header_is_the_run_unless_the_body_names_one(gateway):
    headers = {"x-session-id": "from-header"}
    assert record(gateway, ask(gateway, "openrouter", headers=headers))["run"] == "from-header"
    assert record(gateway, ask(gateway, "openrouter", headers=headers, session_id="from-body"))["run"] == "from-body"


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("openrouter", {"provider": {"ann@example.com": True}}),
        ("openrouter", {"assets": {"ann@example.com": {"data_base64": "AAAA"}}}),
        ("openrouter", {"questions": {"q": {"type": "noul", "instructions": "It is", "ann@example.com": 1}}}),
        ("ai_sdk", {"providerOptions": {"gateway": {"ann@example.com": True}}}),
    ],
)
def test_personal_data_in_place_of_a_name_is_not_recorded(gateway, api, fields):
    assert "ann@" not in str(record(gateway, ask(gateway, api, **fields)))


@pytest.mark.parametrize(
    ("api", "fields", "run", "ignored"),
    [
        ("openrouter", {"user": "ann", "session_id": "s1", "trace": {"a": 1}}, "s1", ["trace"]),
        ("openrouter", {"user": "ann", "session_id": "s" * 256}, None, ["session_id"]),
        ("openai", {"safety_identifier": "ann", "prompt_cache_key": "k"}, None, ["prompt_cache_key"]),
        ("ai_sdk", {"providerOptions": {"gateway": {"user": "ann"}}, "reasoning": "low"}, None, ["reasoning"]),
    ],
)
def test_a_user_becomes_the_subject_unless_the_header_names_one(gateway, api, fields, run, ignored):
    found = record(gateway, ask(gateway, api, **fields))
    assert (found["subject"], found["run"], found["ignoredFields"]) == ("ann", run, ignored)
    assert record(gateway, ask(gateway, api, headers={"decide-subject": "bob"}, **fields))["subject"] == "bob"


def test_replies_state_the_cost_where_their_format_has_a_place_for_it(gateway):
    theirs = ask(gateway, "openrouter", headers=NO_STORE)
    assert theirs.json()["usage"]["cost"] == float(theirs.headers["decide-cost-usd"]) > 0
    assert (theirs.json()["id"], theirs.json()["provider"]) == (theirs.headers["decide-id"], "typesafe")
    vercels = ask(gateway, "ai_sdk", headers=NO_STORE)
    assert vercels.json()["providerMetadata"] == {
        "gateway": {"generationId": vercels.headers["decide-id"], "cost": vercels.headers["decide-cost-usd"]},
        "typesafe": {"confidence": {"desk": 0.88, "mood": 1}},
    }
    assert "cost" not in ask(gateway, "openrouter", key="key-of-systemone", headers=NO_STORE).json()["usage"]


@pytest.mark.parametrize("api", ["systemone", "openrouter"])
def test_stray_fields_in_a_question_are_ignored_and_named(gateway, sent, api):
    stray = QUESTIONS["urgent"] | {"weight": 2, "criteria": {"yes": "Now", "no": "Later"}}
    response = ask(gateway, api, "urgent", {"q": stray}, headers=NO_STORE)
    assert answers(api, response) == {"q": 0.95} and sent()["questions"] == {"q": QUESTIONS["urgent"]}
    named = ["questions.q.weight", "questions.q.criteria.yes", "questions.q.criteria.no"]
    assert record(gateway, response)["ignoredFields"] == gateway.log("decision")[-1]["ignoredFields"] == named


def test_too_many_options_in_all_are_refused(site):
    options = dict.fromkeys(map(str, range(255)))
    questions = {f"q{number}": QUESTIONS["desk"] | {"criteria": options} for number in range(258)}
    gateway = site.serve()
    for api in ("decide", "systemone"):
        refused = ask(gateway, api, "x", questions)
        assert refused.status_code == 400 and "65790 options in all" in refused.text
