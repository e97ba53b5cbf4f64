import pytest

from providers.local import Local
from providers.openai import OpenAI
from providers.openrouter import OpenRouter
from providers.systemone import SystemOne
from providers.testing import HttpProviderContract, ProviderContract
from providers.typesafe import TypeSafe
from tests.support.answers import jev_reply, openai_reply
from tests.support.site import connection, outcome
from tests.support.upstream import KEY, Says, answers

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


class TestLocalContract(ProviderContract):
    adapter = Local


def test_pasted_base_urls_reach_the_same_place(site, upstream):
    endpoints = {"typesafe": "/v1/systemone", "openrouter": "/api/alpha/decisions", "openai": "/v1/decisions"}
    connections = {
        f"{provider}{number}": connection(upstream, provider, base_url=upstream.url + tail)
        for provider, endpoint in endpoints.items()
        for number, tail in enumerate(("/", "/v1", "/v1/", "/api", "/api/v1", endpoint))
    }
    probe = site.configure(connections).run("check", "--probe")
    assert (probe.code, probe.stdout.count(": ok")) == (0, 18), probe.stdout


def test_a_key_is_trimmed_and_never_printed(site):
    site.environment["PROVIDER_KEY"] = f"{KEY}\r\n"
    assert site.serve().decide().status_code == 200
    site.environment["PROVIDER_KEY"] = "half-of-it\nthe-rest"
    check = site.run("check")
    assert check.code == 1 and "api_key_env" in check.stderr and "half-of-it" not in check.stderr


def test_proxy_variables_are_honoured(site, upstream, fallback):
    site.environment |= {"http_proxy": fallback.url, "no_proxy": ""}
    assert site.serve().decide().status_code == 200
    assert (len(upstream.calls), len(fallback.calls)) == (0, 1)


@pytest.mark.parametrize(
    ("named", "typesafe", "openrouter"),
    [
        (None, "jev-latest", "~typesafe/jev-latest"),
        ("jev-1.13.0", "jev-1.13.0", "typesafe/jev-1.13"),
        ("typesafe/jev-1.14", "jev-1.14.0", "typesafe/jev-1.14"),
    ],
)
def test_model_names_are_mapped(site, upstream, named, typesafe, openrouter):
    options = {"provider": {"zdr": True}}
    gateway = site.serve({"a": connection(upstream), "b": connection(upstream, "openrouter", options=options)})
    upstream.script.append(Says(402))
    assert gateway.decide(model=named).json()["connection"] == "b"
    assert [call.body["model"] for call in upstream.calls] == [typesafe, openrouter]
    assert [call.body.get("provider") for call in upstream.calls] == [None, {"zdr": True}]


def test_a_named_model_does_not_fall_back_on_another(site, upstream, fallback):
    path = site.schemas / "next-step.v1.yaml"
    path.write_text(f"model: jev-1.14.0\n{path.read_text()}")
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openai")})
    upstream.otherwise = Says(401)
    assert (outcome(gateway.decide())[2], fallback.calls) == ("provider_key", [])
    assert outcome(gateway.decide(model="gpt-6-luna"))[2] == "unknown_model"
    assert outcome(gateway.decide(schema="triage", model="gpt-2"))[2] == "unknown_model"


class TestCost:
    @pytest.mark.parametrize(
        ("provider", "price", "usage", "cost"),
        [
            ("typesafe", None, {"input_tokens": 1000, "output_tokens": 50}, 0.000042),
            ("typesafe", {"input_per_million": 0.0375}, {"input_tokens": 1}, 0.0000000375),
            (
                "typesafe",
                {"input_per_million": 1, "output_per_million": 2},
                {"input_tokens": 10, "output_tokens": 5},
                0.00002,
            ),
            ("openrouter", {"input_per_million": 1}, {"input_tokens": 1000, "cost": 0.0005}, 0.0005),
            ("openrouter", None, {"input_tokens": 1000}, 0.000042),
            ("openrouter", None, {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.3),
            ("openai", None, {"input_tokens": 300_000}, 0.06),
            (
                "openai",
                None,
                {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 200}},
                0.00006,
            ),
            ("typesafe", None, {}, None),
            ("typesafe", None, {"input_tokens": -5}, None),
            ("openrouter", None, {"input_tokens": 10**30, "cost": 1e30}, None),
        ],
    )
    def test_stated_then_configured_then_listed(self, site, upstream, provider, price, usage, cost):
        upstream.otherwise = with_usage(**usage)
        assert site.serve({"main": connection(upstream, provider, price=price)}).decide().json()["costUsd"] == cost

    def test_an_unknown_price_is_null_and_counted(self, gateway, upstream):
        upstream.latest = "jev-9.0.0"
        response = gateway.decide()
        assert response.json()["costUsd"] is None and "decide-cost-usd" not in response.headers
        assert gateway.metric("decide_unpriced_total", model="jev-9.0.0") == 1
        assert gateway.get("/v1/usage").json()["items"][0]["unpriced"] == 1


class TestOpenRouter:
    @pytest.mark.parametrize(
        ("status", "error", "reason", "calls"),
        [
            (402, {"metadata": {"limit_source": "openrouter_credits"}}, "provider_key", 1),
            (402, {"metadata": {"limit_source": "openrouter_in_flight_budget"}}, "provider", 2),
            (403, {"metadata": {"reasons": ["violence"]}}, "content_blocked", 1),
            (403, {"message": "HTTP 403: <html>"}, "content_blocked", 1),
            (403, {"message": "Key limit exceeded"}, "provider_key", 1),
            (400, {"message": "x/y is not a valid model ID"}, "unknown_model", 1),
            (524, {}, "timeout", 2),
            (200, {"code": 429}, "provider", 2),
            (200, {"code": "odd"}, "unavailable", 2),
        ],
    )
    def test_errors(self, site, upstream, status, error, reason, calls):
        upstream.otherwise = Says(status, {"error": {"code": status, **error}, "user_id": "account-7"})
        gateway = site.serve({"main": connection(upstream, "openrouter", retries=1)})
        response = gateway.decide()
        assert (response.json()["reason"], len(upstream.calls)) == (reason, calls)
        assert "account-7" not in response.text + gateway.stderr

    def test_a_missing_confidence_is_computed(self, site, upstream):
        upstream.otherwise = chose()
        gateway = site.serve({"main": connection(upstream, "openrouter")})
        assert gateway.decide(questions=CHOICE).json()["meta"]["q"]["confidence"] == 0.8


class TestOpenAI:
    def test_structured_content_is_adapted_on_failover(self, site, upstream, fallback):
        gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openai")})
        upstream.otherwise = Says(529)
        question = {"type": "noul", "instructions": {"field": "ill"}, "criteria": {"true": ["a"], "false": "b"}}
        response = gateway.post("/v1/systemone", json={"state": {"z": 1, "a": 2}, "questions": {"q": question}})
        assert response.json()["answers"] == {"q": {"type": "noul", "noul": 0.1}}
        assert fallback.calls[0].body["input"] == '{"z":1,"a":2}'
        assert fallback.calls[0].body["questions"][0]["instructions"] == '{"field":"ill"}\nYes: ["a"]\nNo: b'

    def test_answers_in_another_order_are_not_passed_on(self, site, upstream):
        upstream.otherwise = lambda reply: reply | {"answers": reply["answers"][::-1]}
        questions = {name: {"type": "yesNo", "instructions": name} for name in "ab"}
        response = site.serve({"main": connection(upstream, "openai")}).decide(questions=questions)
        assert outcome(response) == (502, "invalid_response", "mismatch")

    def test_an_empty_balance_is_not_retried(self, site, upstream):
        upstream.otherwise = Says(429, {"error": {"code": "insufficient_quota"}})
        response = site.serve({"main": connection(upstream, "openai")}).decide()
        assert (response.json()["reason"], len(upstream.calls)) == ("provider_key", 1)


class TestSystemOne:
    @pytest.fixture
    def gateway(self, site, upstream, fallback):
        own = connection(upstream, "systemone", model="open-model", options={"max_options": 3})
        return site.serve({"own": own, "spare": connection(fallback)}, cache={"ttl": 0})

    @pytest.mark.parametrize(("stated", "passed_on"), [(None, 0.8), (0.53, 0.8), (0.81, 0.81)])
    def test_confidence_is_recomputed_where_it_differs(self, gateway, upstream, stated, passed_on):
        upstream.otherwise = chose(confidence=stated)
        assert gateway.decide(questions=CHOICE).json()["meta"]["q"]["confidence"] == passed_on

    def test_it_is_passed_over_for_what_it_cannot_take(self, gateway, upstream):
        assert (gateway.decide().json()["connection"], upstream.calls) == ("spare", [])
        upstream.otherwise = Says(501, {"error": "unsupported"})
        assert (gateway.decide(questions=CHOICE).json()["connection"], len(upstream.calls)) == ("spare", 1)

    def test_structured_levels_go_as_text_and_come_back_as_sent(self, gateway, upstream):
        question = {"type": "score", "criteria": [{"is": "low"}, "high"]}
        answer = gateway.post("/v1/systemone", json={"state": "x", "questions": {"q": question}}).json()["answers"]
        sent = upstream.calls[0].body["questions"]["q"]
        assert sent["criteria"] == ['{"is":"low"}', "high"] and sent["instructions"]
        assert answer["q"]["legend"] == {"0": {"is": "low"}, "1": "high"}

    def test_a_hosts_stated_cost_is_used(self, gateway, upstream):
        upstream.otherwise = lambda reply: reply | {"provider_metadata": {"gateway": {"cost": "0.00002"}}}
        assert gateway.decide(questions=CHOICE).json()["costUsd"] == 0.00002
