"""What the common chat hosts do in their own ways. The replies are synthetic, in the shapes that their users report."""

import json

import pytest

from gateway.domain.money import PICO
from gateway.upstream.prices import Prices
from providers import Fault, Usage
from providers.chat import Chat
from providers.chat.truncation import truncation_notice
from tests.providers.asking import ask, ask_each, connect, request
from tests.support.answers import chat_token, completion
from tests.support.site import connection
from tests.support.upstream import Says

STATED = json.dumps({"q1": "a", "q1_probabilities": {"a": 0.7, "b": 0.3}})
MILLION = Usage(input_tokens=10**6)


@pytest.fixture
def chat(shared_upstream):
    return lambda **options: connect(Chat, f"{shared_upstream.url}/v1/", **options)


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "thinking", "thinking": [{"text": "{}"}]}, {"type": "text", "text": STATED}]},
        {"content": f'<think>Perhaps {{"q1": "b"}}</think>\n{STATED}'},
        {"content": f"<thought>Perhaps</thought>{STATED}"},
        {"content": f"[THINK]Perhaps[/THINK]{STATED}"},
        {"content": f"```json\n{STATED}\n```"},
        {"content": "", "reasoning_content": STATED},
        {"content": STATED, "reasoning_content": '{"q1": "b"}'},
    ],
)
def test_the_answer_is_found_beside_the_thinking(chat, shared_upstream, message):
    shared_upstream.script.append(Says(200, completion("", message=message)))
    assert ask(chat()).answers["q"].probabilities == {"a": 0.7, "b": 0.3}


def saying(status, message, **fields):
    return Says(status, {"error": {"message": message, **fields}})


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (completion("", message=None, finish_reason="content_filter: PROHIBITED_CONTENT"), Fault.CONTENT_BLOCKED),
        (completion("", finish_reason="SAFETY"), Fault.CONTENT_BLOCKED),
        (completion("", message={"content": [{"type": "refusal", "refusal": "No"}]}), Fault.REFUSED),
        (completion("{", finish_reason="model_length"), Fault.TOO_LARGE),
        (Says(400, [{"error": {"code": 400, "message": "API key not valid."}}]), Fault.PROVIDER_KEY),
        (saying(404, "models/gemini-9 is not found for API version v1main", code=404), Fault.UNKNOWN_MODEL),
        (saying(400, "The input token count (2000000) exceeds the maximum"), Fault.TOO_LARGE),
        (saying(404, "The API deployment does not exist.", code="DeploymentNotFound"), Fault.UNKNOWN_MODEL),
        (Says(400, {"message": "Invalid model: x", "type": "invalid_model", "code": "1500"}), Fault.UNKNOWN_MODEL),
        (Says(400, {"message": "Prompt contains 140000 tokens and 0 draft tokens, too large"}), Fault.TOO_LARGE),
        (Says(400, {"error": "Trying to keep the first 9000 tokens when context overflows."}), Fault.TOO_LARGE),
        (saying(400, 'Failed to load model "big".'), Fault.UNAVAILABLE),
        (saying(400, "The decoder prompt (length 9000) is longer than the maximum model length"), Fault.TOO_LARGE),
        (completion("", finish_reason="refusal"), Fault.REFUSED),
        ({"object": "chat.completion", "usage": {"prompt_tokens": 200}}, Fault.CONTENT_BLOCKED),
        ({"object": "list"}, Fault.MALFORMED_REPLY),
        (saying(400, "You passed 9000 input tokens and requested 0 output tokens."), Fault.TOO_LARGE),
        (saying(429, "Request too large for gpt-4o on tokens per min", code="rate_limit_exceeded"), Fault.TOO_LARGE),
        (saying(400, "The model `m` has been decommissioned", code="model_decommissioned"), Fault.UNKNOWN_MODEL),
        (Says(400, {"error": "Model unloaded."}), Fault.UNAVAILABLE),
        (saying(400, "Bad input: API key not valid"), Fault.BAD_REQUEST),
    ],
)
def test_each_failure_is_blamed_on_its_cause(chat, shared_upstream, reply, fault):
    shared_upstream.script.append(reply if isinstance(reply, Says) else Says(200, reply))
    assert ask(chat()).fault is fault


@pytest.mark.parametrize(
    ("said", "then_asked"),
    [
        ("Invalid value for 'top_logprobs': must be less than or equal to 5.", 5),
        ("Requested sample logprobs of 20, which is greater than max allowed: 10", 10),
        ("Range of top_logprobs should be [0, 5]", 5),
        ("It has a logprobs value of 20 but the supported range is from 1 (inclusive) to 6 (exclusive).", 5),
        ("Logprobs is not enabled for models/gemini-2.5-flash", None),
    ],
)
def test_it_asks_for_as_many_alternatives_as_the_host_allows(chat, shared_upstream, said, then_asked):
    shared_upstream.script.append(saying(400, said))
    replies = ask_each(chat(), [request()] * 2)
    assert [call.body.get("top_logprobs") for call in shared_upstream.calls] == [20, then_asked, then_asked]
    assert [reply.stated_probabilities for reply in replies] == [then_asked is None] * 2


@pytest.mark.parametrize(("others", "is_measured"), [([-9999], False), ([None], False), ([], False), ([-21.5], True)])
def test_certainty_counts_only_beside_a_real_alternative(chat, shared_upstream, others, is_measured):
    label = chat_token("a")
    label["top_logprobs"] += [{"token": "b", "logprob": logprob} for logprob in others]
    shared_upstream.script.append(Says(200, completion(STATED, [chat_token('{"q1": "'), label, chat_token('"}')])))
    reply = ask(chat())
    assert reply.stated_probabilities != is_measured
    assert reply.answers["q"].probabilities["a"] == (1 if is_measured else 0.7)


@pytest.mark.parametrize(("tokens", "is_cut"), [(2050, True), (19_000, False), (0, False)])
def test_a_prompt_that_the_host_cut_is_reported(chat, shared_upstream, tokens, is_cut):
    shared_upstream.script.append(Says(200, completion(STATED, tokens=tokens)))
    assert bool(ask(chat(), state="My parcel has not come yet. " * 3000).truncated) == is_cut


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Please refund me. ", 4),
        ("我的包裹还没有到。", 6),
        ('{"id":123456},', 6),
        ("-" * 64 + " " * 64, 2),
        ("Здравствуйте ", 1),
    ],
)
def test_no_text_looks_cut_when_it_was_read_whole_and_any_does_at_a_third(text, tokens):
    assert truncation_notice(text * 3000, tokens * 3000) is None
    assert truncation_notice(text * 3000, tokens * 1000)


@pytest.mark.parametrize("text", ["Здравствуйте " * 2900, "พัสดุของฉันยังไม่มาถึง" * 850, "荷物がまだ届きません。" * 830])
def test_a_count_that_stops_at_a_contexts_size_shows_a_cut_in_any_script(text):
    assert truncation_notice(text, 4096) and not truncation_notice(text, 5000)
    assert not truncation_notice("Please refund me. " * 1000, 4096)


def test_an_azure_deployment_answers_under_its_models_name(chat, shared_upstream):
    provider = chat(model="my-deployment")
    assert not provider.answers_for("my-deployment", "gpt-4o-mini-2024-07-18")
    shared_upstream.script.append(lambda reply: reply | {"model": "gpt-4o-mini", "prompt_filter_results": []})
    assert provider.answers_for("my-deployment", ask(provider).model)
    assert connect(Chat, "https://team.openai.azure.com/openai/v1").answers_for("my-deployment", "gpt-4o-mini")


def test_a_probe_tells_of_another_name_and_the_start_of_a_guessed_price(site, upstream):
    upstream.otherwise = lambda reply: reply | {"model": "another-name"}
    gateway = site.serve({"big": connection(upstream, "chat", base_url=f"{upstream.url}/v1", model="gpt-4o-mini")})
    assert "it is priced as at openai" in gateway.stderr
    assert "options.answers_as" in site.launch("check", "--config", site.config, "--probe").wait().stdout


@pytest.mark.parametrize(("tier", "usd"), [("default", 0.15), ("priority", 0.25), ("unheard-of", None)])
def test_a_service_tier_has_its_own_price_or_none(chat, shared_upstream, tier, usd):
    shared_upstream.script.append(lambda reply: reply | {"service_tier": tier, "usage": {"prompt_tokens": 10**6}})
    provider = chat(model="gpt-4o-mini")
    assert Prices(provider, None).cost("gpt-4o-mini", ask(provider).usage) == (usd and round(usd * PICO))


def test_an_open_model_at_an_unknown_host_has_no_price_and_a_closed_one_a_guessed_one(chat):
    assert Prices(chat(), None).cost("gpt-oss-120b", MILLION) is None
    assert Prices(chat(price_list="openai"), None).cost("gpt-oss-120b", MILLION)
    assert Prices(chat(model="gpt-4o-mini"), None).guesses_default_price()
    assert not Prices(chat(model="gpt-4o-mini", price_list="openai"), None).guesses_default_price()


@pytest.mark.parametrize("parameters", [{}, {"max_completion_tokens": 4000}, {"service_tier": "priority"}])
def test_an_unanswered_call_is_estimated_above_what_its_reasoning_cost(chat, parameters):
    prices = Prices(chat(model="gpt-5", parameters=parameters), None)
    used = Usage(input_tokens=300, output_tokens=4000, service_tier=parameters.get("service_tier"))
    assert prices.estimate("gpt-5", Usage(), request()) > prices.cost("gpt-5", used)
