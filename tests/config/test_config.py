import re

import pytest

from gateway.config.files import Files
from gateway.config.problems import Findings
from gateway.config.schema_files import load_schemas
from tests.support.needs import ROOT
from tests.support.servers import free_port
from tests.support.site import connection, outcome

MISTAKES = """\
connections:
  main: {provider: typesaef}
  spare: {provider: openrouter, api_key_env: sk-or-pasted-secret, retries: many, options: {provider: {zrd: true}}}
workspaces:
  support:
    keys: [{name: app, key_env: UNSET_KEY}]
    connections: [main, spar]
    schemas: [next-step@2]
    alow_questions: true
    budget: {usd: 5, per: week}
"""


def test_every_mistake_is_reported_at_once_with_its_file_key_and_fix(site):
    site.config.write_text(MISTAKES)
    (site.schemas / "bad.v1.yaml").write_text("questions:\n  a: {type: choice, instructions: x, options: []}\n")
    (site.schemas / "twice.v1.yaml").write_text("branches:\n  a: One\n  a: Two\n")
    for refused in (site.run("check"), site.run("serve", "--port", "0")):
        assert refused.code == 1 and "11 things need fixing" in refused.stderr
        assert "pasted-secret" not in refused.stderr
        for expected in (
            "gateway.yaml: connections.main.provider: typesaef is not an installed provider: did you mean typesafe?",
            "connections.spare.api_key_env: no such variable is set: give a variable's name here",
            "connections.spare.retries: expected a whole number",
            "connections.spare.options.provider.zrd: is not a known key: did you mean zdr?",
            "workspaces.support.keys[0].key_env: the variable UNSET_KEY is not set",
            "workspaces.support.connections: spar is not defined: did you mean spare?",
            "workspaces.support.schemas: next-step@2 is not defined: did you mean next-step@1?",
            "workspaces.support.alow_questions: is not a known key: did you mean allow_questions?",
            "workspaces.support.budget.per: must be one of day, month",
            "bad.v1.yaml: questions.a: Question 'a' has 0 options",
            "twice.v1.yaml: line 3: not valid YAML: duplicate key 'a'",
        ):
            assert expected in refused.stderr


@pytest.mark.parametrize("saved", ["description:\u00a0Pasted\nbranches: [a, b]\n", "branches:\n\ta: One\n"])
def test_an_invisible_mistake_is_named(site, saved):
    (site.schemas / "pasted.v1.yaml").write_text(saved)
    assert "has a tab or a no-break space" in site.configure().run("check").stderr


def test_a_default_that_is_almost_a_branch_gets_a_warning(site):
    (site.schemas / "desk.v1.yaml").write_text("branches: [billing, other]\ndefault: Billing.\n")
    assert "Billing. is not one of the branches: did you mean billing?" in site.configure().run("check").stdout


@pytest.mark.parametrize(
    ("schema", "is_split"),
    [
        ("{default: other, branches: {billing: Charges, invoices and refunds, other: The rest}}", True),
        ("questions: {q: {type: choice, instructions: x, options: {a: Charges, invoices and refunds}}}", True),
        ("default: other\nbranches:\n  billing: Charges, other, refunds\n  other:\n", False),
        ("{default: other, branches: {billing, other}}", False),
    ],
)
def test_a_description_that_a_comma_splits_into_an_option_gets_a_warning(tmp_path, schema, is_split):
    (tmp_path / "desk.v1.yaml").write_text(schema)
    load_schemas(tmp_path, Files(), findings := Findings(), 10)
    assert not findings.problems
    assert ["'invoices and refunds' is read as an option" in it for it in findings.warnings] == [True] * is_split


def test_a_budget_needs_priced_connections(site, upstream):
    site.configure({"own": connection(upstream, "systemone", model="open-model")}, budget={"usd": 1, "per": "day"})
    assert "give connections.own a `price`" in site.run("check").stderr


def test_one_key_cannot_open_two_workspaces(site):
    site.configure(others={"sales": {"keys": [{"name": "app", "key_file": "support.key"}]}})
    assert "is also a key of support" in site.run("check").stderr


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_option_names_stay_text_however_the_file_is_saved(site, saved):
    schema = "Questions:\n  q:\n    type: Choice\n    instructions: Which?\n    options:\n"
    schema += "".join(f"      {name}: About {name}\n" for name in ("no", "on", "true", "007", "1.10"))
    (site.schemas / "names.v1.yaml").write_bytes(saved(schema))
    answer = site.configure(schemas=["names@1"]).run("ask", "names", "007", "--json").json()
    assert (answer["value"], [*answer["meta"]["q"]["probabilities"]]) == (
        {"q": "007"},
        ["no", "on", "true", "007", "1.10"],
    )


@pytest.mark.parametrize("name", ["gateway.yaml", "replicated.yaml"])
def test_the_example_configs_are_sound(site, name):
    path = ROOT / "config" / name
    site.environment |= {it: f"value-of-{it}" for it in re.findall(r"key_env: (\w+)", path.read_text())}
    site.environment |= {"REDIS_URL": "redis://127.0.0.1:1", "LEDGER_URL": "postgresql://127.0.0.1:1/decide"}
    checked = site.launch("check", "--config", path).wait()
    assert checked.stdout.startswith("The config is sound"), checked.stderr


def test_a_key_from_the_key_command_opens_its_workspace(site):
    made = site.launch("key").wait().stdout
    key, digest = re.search(r"dgk_\S+", made)[0], re.search(r"sha256: (\w+)", made)[1]
    gateway = site.serve(keys=[{"name": "app", "sha256": digest}, {"name": "app", "key_file": "support.key"}])
    assert [gateway.decide(key=it).status_code for it in (key, None, digest)] == [200, 200, 401]


def test_ask_prints_bars_and_is_on_record(site):
    asked = site.configure().run("ask", "next-step", "lookup, unclear")
    assert "step: lookup  confidence 0.20  UNSURE" in asked.stdout and "████████············ 0.40" in asked.stdout
    assert site.run("ask", "support-desk", "delivery", "--json").json()["branch"] == "delivery"
    assert [it["api"] for it in site.run("decisions", "--json").json()["items"]] == ["cli", "cli"]


def test_a_probe_names_the_connection_that_fails(site, upstream):
    site.environment["OLD_KEY"] = "revoked"
    site.configure({"good": connection(upstream), "bad": connection(upstream, api_key_env="OLD_KEY")})
    probed = site.run("check", "--probe")
    assert probed.code == 1 and "good: ok (jev-1.14.0" in probed.stdout and "bad: failed" in probed.stdout


def test_a_probe_fails_if_a_database_or_the_issuer_does(site, upstream):
    nowhere = f"127.0.0.1:{free_port()}"
    site.environment["REDIS"] = f"redis://{nowhere}"
    sign_in = {"issuer": f"http://{nowhere}", "client_id": "decide"}
    site.configure(top={"redis": {"url_env": "REDIS"}, "sign_in": sign_in, "public_url": "http://127.0.0.1:8400"})
    probed = site.run("check", "--probe")
    assert probed.code == 1 and "redis: failed" in probed.stdout and "issuer: failed" in probed.stdout
    site.keep_ledger_in(f"postgresql://decide@{nowhere}/decide")
    probed = site.configure().run("check", "--probe")
    assert probed.code == 1 and "ledger: failed" in probed.stdout and len(upstream.calls) == 1


def test_a_taken_port_is_named(site, upstream):
    assert "change --host or --port" in site.configure().run("serve", "--port", upstream.port).stderr


class TestWithNoConfig:
    """These never ask for a decision, as the connections point at the real providers."""

    @pytest.fixture(autouse=True)
    def provider_keys(self, site):
        site.environment |= {"TYPESAFE_API_KEY": "unused", "OPENROUTER_API_KEY": "unused"}

    def test_an_open_gateway_serves_loopback_alone(self, site):
        gateway = site.start("--schemas", site.schemas, key=None)
        assert len(gateway.get("/v1/schemas", headers={"origin": "http://localhost:3000"}).json()["schemas"]) == 3
        assert [it.labels["connection"] for it in gateway.samples() if it.name == "decide_connection_up"] == [
            "typesafe",
            "openrouter",
        ]
        for headers in ({"host": "rebound.example.com"}, {"origin": "https://example.com"}, {"origin": "null"}):
            assert outcome(gateway.get("/v1/schemas", headers=headers)) == (403, "unauthorized", "not_loopback")
        refused = site.launch("serve", "--host", "0.0.0.0", "--port", "0").wait()
        assert refused.code == 1 and "set DECIDE_API_KEY" in refused.stderr

    def test_its_key_closes_it_and_is_never_printed(self, site):
        site.environment["DECIDE_API_KEY"] = "the-only-key"
        gateway = site.start("--schemas", site.schemas, key=None)
        assert gateway.get("/v1/usage").status_code == 401
        assert gateway.get("/v1/usage", headers={"authorization": "Bearer the-only-key"}).status_code == 200
        assert "$DECIDE_API_KEY" in gateway.stdout and "the-only-key" not in gateway.stdout + gateway.stderr
