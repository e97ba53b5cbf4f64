import pytest

from providers.openai import OpenAI
from providers.openrouter import OpenRouter
from providers.systemone import SystemOne
from providers.testing import HttpProviderContract
from providers.typesafe import TypeSafe
from tests.providers.asking import ask, connect
from tests.support.answers import jev_reply, openai_reply
from tests.support.site import connection, outcome
from tests.support.upstream import DROP, KEY, Says, answers

CACHE_COUNTS = {"cached_tokens": 500, "cache_write_tokens": 200}
CHOICE = {"q": {"type": "choice", "instructions": "Which?", "options": ["a", "b"]}}


def chose(**fields):
    return answers({"q": {"type": "choice", "choice": "a", "probabilities": {"a": 0.9, "b": 0.1}, **fields}})


def with_usage(**usage):
    return lambda reply: reply | {"usage": usage}


class TestTypeSafeContract(HttpProviderContract):
    adapter = TypeSafe
    answer = staticmethod(jev_reply)


class TestOpenRouterContract(HttpProviderContract):
    adapter = OpenRouter
    answer = staticmethod(jev_reply)


class TestOpenAIContract(HttpProviderContract):
    adapter = OpenAI
    answer = staticmethod(openai_reply)


class TestSystemOneContract(HttpProviderContract):
    adapter, model = SystemOne, "open-model"

    def answer(self, body):
        return jev_reply(body, "open-model:latest")


@pytest.mark.parametrize("adapter", [TypeSafe, OpenRouter, OpenAI])
def test_pasted_base_urls_reach_the_same_place(shared_upstream, adapter):
    for tail in ("/", "/v1", "/v1/", "/api", "/api/v1", adapter.path):
        assert ask(connect(adapter, shared_upstream.url + tail)).answers
    assert [call.path for call in shared_upstream.calls] == [adapter.path] * 6


def test_a_key_is_trimmed_and_never_printed(site):
    site.environment["PROVIDER_KEY"] = f"{KEY}\r\n"
    assert site.serve().decide().status_code == 200
    site.environment["PROVIDER_KEY"] = "half-of-it\nthe-rest"
    check = site.run("check")
    assert check.code == 1 and "api_key_env" in check.stderr and "half-of-it" not in check.stderr


PRICES = [
    ("typesafe", None, {"input_tokens": 1000, "output_tokens": 50}, 0.000042),
    ("typesafe", {"input_per_million": 0.0375}, {"input_tokens": 1}, 0.0000000375),
    ("typesafe", {"input_per_million": 1, "output_per_million": 2}, {"input_tokens": 10, "output_tokens": 5}, 0.00002),
    ("openrouter", {"input_per_million": 1}, {"input_tokens": 1000, "cost": 0.0005}, 0.0005),
    ("openrouter", None, {"input_tokens": 1000}, 0.000042),
    ("openrouter", None, {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.3),
    ("openai", None, {"input_tokens": 300_000}, 0.06),
    ("openai", None, {"input_tokens": 1000, "input_tokens_details": CACHE_COUNTS}, 0.00006),
    (
        "openai",
        {"input_per_million": 1},
        {"input_tokens": 800, "input_tokens_details": {"cache_write_tokens": 800}},
        0.001,
    ),
    ("typesafe", None, {"prompt_tokens": 1000, "completion_tokens": 50}, 0.000042),
    ("openai", None, {"prompt_tokens": 1000, "input_tokens_details": None}, 0.0001),
    ("openrouter", None, {"input_tokens": "many", "cost": "0.0005"}, 0.0005),
    ("typesafe", None, {}, None),
    ("typesafe", None, {"input_tokens": -5}, None),
    ("openrouter", None, {"input_tokens": 10**30, "cost": 1e30}, None),
]
OPENROUTER_ERRORS = [
    (402, {"metadata": {"limit_source": "openrouter_credits"}}, "provider_key", 1),
    (402, {"metadata": {"limit_source": "openrouter_in_flight_budget"}}, "provider", 2),
    (403, {"metadata": {"reasons": ["violence"]}}, "content_blocked", 1),
    (403, {"message": "HTTP 403: <html>"}, "content_blocked", 1),
    (403, {"message": "Key limit exceeded"}, "provider_key", 1),
    (400, {"message": "x/y is not a valid model ID"}, "unknown_model", 1),
    (524, {}, "timeout", 2),
    (200, {"code": 429}, "provider", 2),
    (200, {"code": "odd"}, "unavailable", 2),
]


@pytest.fixture(scope="module")
def many_workspaces(shared_site):
    """One gateway, with a workspace and connections of its own for each test."""

    def to(provider, **settings):
        return connection(shared_site.upstream, provider, **settings)

    own = to("systemone", model="open-model", options={"max_options": 3})
    chains = {
        **{f"price{n}": [to(provider, price=price)] for n, (provider, price, _, _) in enumerate(PRICES)},
        **{f"error{n}": [to("openrouter", retries=1)] for n in range(len(OPENROUTER_ERRORS))},
        **{f"names{n}": [to("typesafe"), to("openrouter", options={"provider": {"zdr": True}})] for n in range(3)},
        **{name: [to("openai")] for name in ("order", "balance")},
        "unpriced": [to("typesafe")],
        "nan": [to("typesafe")],
        "openrouter": [to("openrouter")],
        "failover": [to("typesafe", retries=0), to("openai")],
        "own": [own, to("typesafe")],
        "family": [to("systemone", model="open-model")],
        "alias": [to("systemone", model="open-model", options={"answers_as": "family"})],
        "sockets": [to("typesafe", retries=0)],
    }
    connections = {f"{name}-{n}": entry for name, chain in chains.items() for n, entry in enumerate(chain)}
    others = {
        name: {"connections": [f"{name}-{n}" for n in range(len(chain))], "cache": {"ttl": 0}}
        for name, chain in chains.items()
    }
    return shared_site.serve(connections, others=others)


@pytest.fixture
def workspace(many_workspaces):
    def use(name):
        many_workspaces.http.headers["authorization"] = f"Bearer key-of-{name}"
        return many_workspaces

    return use


@pytest.mark.parametrize(
    ("number", "named", "typesafe", "openrouter"),
    [
        (0, None, "jev-latest", "~typesafe/jev-latest"),
        (1, "jev-1.13.0", "jev-1.13.0", "typesafe/jev-1.13"),
        (2, "typesafe/jev-1.14", "jev-1.14.0", "typesafe/jev-1.14"),
    ],
)
def test_model_names_are_mapped(workspace, shared_upstream, number, named, typesafe, openrouter):
    shared_upstream.script.append(Says(402))
    assert workspace(f"names{number}").decide(model=named).json()["connection"] == f"names{number}-1"
    assert [call.body["model"] for call in shared_upstream.calls] == [typesafe, openrouter]
    assert [call.body.get("provider") for call in shared_upstream.calls] == [None, {"zdr": True}]


def test_a_dead_pooled_socket_costs_no_answer_even_with_no_retries(workspace, shared_upstream):
    gateway = workspace("sockets")
    shared_upstream.script.extend([None, DROP])
    assert [gateway.decide().status_code for _ in range(2)] == [200, 200]


def test_a_named_model_does_not_fall_back_on_another(site, upstream, fallback):
    path = site.schemas / "next-step.v1.yaml"
    path.write_text(f"model: jev-1.14.0\n{path.read_text()}")
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openai")})
    upstream.otherwise = Says(401)
    assert (outcome(gateway.decide())[2], fallback.calls) == ("provider_key", [])
    assert outcome(gateway.decide(model="gpt-6-luna"))[2] == "unknown_model"
    assert outcome(gateway.decide(schema="triage", model="gpt-2"))[2] == "unknown_model"


class TestCost:
    @pytest.mark.parametrize("number", range(len(PRICES)))
    def test_stated_then_configured_then_listed(self, workspace, shared_upstream, number):
        _, _, usage, cost = PRICES[number]
        shared_upstream.script.append(with_usage(**usage))
        assert workspace(f"price{number}").decide().json()["costUsd"] == cost

    def test_an_unknown_price_is_null_and_counted(self, workspace, shared_upstream):
        shared_upstream.script.append(lambda reply: reply | {"model": "jev-9.0.0"})
        gateway = workspace("unpriced")
        response = gateway.decide()
        assert response.json()["costUsd"] is None and "decide-cost-usd" not in response.headers
        assert gateway.metric("decide_unpriced_total", model="jev-9.0.0") == 1
        assert gateway.get("/v1/usage").json()["items"][0]["unpriced"] == 1

    def test_a_reply_with_nan_is_refused_and_paid_for(self, workspace, shared_upstream):
        spoilt = {"answers": {"q": {"type": "noul", "noul": float("nan")}}, "usage": {"input_tokens": 1000}}
        shared_upstream.script.append(lambda reply: reply | spoilt)
        response = workspace("nan").decide()
        assert (response.status_code, response.headers["decide-cost-usd"]) == (502, "0.000042")


class TestOpenRouter:
    @pytest.mark.parametrize("number", range(len(OPENROUTER_ERRORS)))
    def test_errors(self, workspace, shared_upstream, number):
        status, error, reason, calls = OPENROUTER_ERRORS[number]
        body = {"error": {"code": status, **error}, "user_id": "account-7"}
        shared_upstream.script.extend([Says(status, body, {"retry-after-ms": "1"})] * 3)
        gateway = workspace(f"error{number}")
        response = gateway.decide()
        assert (response.json()["reason"], len(shared_upstream.calls)) == (reason, calls)
        assert "account-7" not in response.text + gateway.stderr

    def test_a_missing_confidence_is_computed(self, workspace, shared_upstream):
        shared_upstream.script.append(chose())
        assert workspace("openrouter").decide(questions=CHOICE).json()["meta"]["q"]["confidence"] == 0.8


class TestOpenAI:
    def test_structured_content_is_adapted_on_failover(self, workspace, shared_upstream):
        shared_upstream.script.append(Says(529))
        question = {"type": "noul", "instructions": {"field": "ill"}, "criteria": {"true": ["a"], "false": "b"}}
        body = {"state": {"z": 1, "a": 2}, "questions": {"q": question}}
        response = workspace("failover").post("/v1/systemone", json=body)
        assert response.json()["answers"] == {"q": {"type": "noul", "noul": 0.1}}
        assert shared_upstream.calls[1].body["input"] == '{"z":1,"a":2}'
        assert shared_upstream.calls[1].body["questions"][0]["instructions"] == '{"field":"ill"}\nYes: ["a"]\nNo: b'

    def test_answers_in_another_order_are_not_passed_on(self, workspace, shared_upstream):
        shared_upstream.script.append(lambda reply: reply | {"answers": reply["answers"][::-1]})
        questions = {name: {"type": "yesNo", "instructions": name} for name in "ab"}
        assert outcome(workspace("order").decide(questions=questions)) == (502, "invalid_response", "mismatch")

    def test_an_empty_balance_is_not_retried(self, workspace, shared_upstream):
        shared_upstream.script.append(Says(429, {"error": {"code": "insufficient_quota"}}))
        assert (workspace("balance").decide().json()["reason"], len(shared_upstream.calls)) == ("provider_key", 1)


class TestSystemOne:
    @pytest.fixture
    def gateway(self, workspace):
        return workspace("own")

    @pytest.mark.parametrize(("stated", "passed_on"), [(None, 0.8), (0.53, 0.8), (0.81, 0.81)])
    def test_confidence_is_recomputed_where_it_differs(self, gateway, shared_upstream, stated, passed_on):
        shared_upstream.script.append(chose(confidence=stated))
        assert gateway.decide(questions=CHOICE).json()["meta"]["q"]["confidence"] == passed_on

    def test_it_is_passed_over_for_what_it_cannot_take(self, gateway, shared_upstream):
        assert gateway.decide().json()["connection"] == "own-1"
        shared_upstream.script.append(Says(501, {"error": "unsupported"}))
        assert gateway.decide(questions=CHOICE).json()["connection"] == "own-1"
        assert [call.body["model"] for call in shared_upstream.calls] == ["jev-latest", "open-model", "jev-latest"]

    def test_structured_levels_go_as_text_and_come_back_as_sent(self, gateway, shared_upstream):
        question = {"type": "score", "criteria": [{"is": "low"}, "high"]}
        answer = gateway.post("/v1/systemone", json={"state": "x", "questions": {"q": question}}).json()["answers"]
        sent = shared_upstream.calls[0].body["questions"]["q"]
        assert sent["criteria"] == ['{"is":"low"}', "high"] and sent["instructions"]
        assert answer["q"]["legend"] == {"0": {"is": "low"}, "1": "high"}

    def test_a_hosts_stated_cost_is_used(self, gateway, shared_upstream):
        shared_upstream.script.append(lambda reply: reply | {"provider_metadata": {"gateway": {"cost": "0.00002"}}})
        assert gateway.decide(questions=CHOICE).json()["costUsd"] == 0.00002

    def test_a_hosts_truncation_is_a_warning(self, gateway, shared_upstream):
        shared_upstream.script.append(with_usage(input_tokens=5, truncated=True))
        assert [warning["code"] for warning in gateway.decide(questions=CHOICE).json()["warnings"]] == ["truncated"]

    def test_a_host_that_replies_with_a_family_name_needs_answers_as(self, workspace, shared_upstream):
        shared_upstream.script.extend([lambda reply: reply | {"model": "family"}] * 2)
        assert "answers_as" in workspace("family").decide(model="open-model").json()["message"]
        assert workspace("alias").decide(model="open-model").status_code == 200
