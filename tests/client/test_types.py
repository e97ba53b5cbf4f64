"""The `types` command, whose Python types are made for the client."""

import json
import runpy
import subprocess
import sys

import jsonschema
import pytest
from click.testing import CliRunner

from decide_client import Client
from gateway.cli.answer_types import types
from tests.support import needs
from tests.support.site import KEY, SCHEMAS

AWKWARD = {
    "description": 'Ends a comment */ """\nimport os',
    "questions": {
        "class": {"type": "choice", "instructions": "Which\n*/?", "options": ['a "b" \\', "é😀"]},
        "is-spam": {"type": "yesNo", "instructions": "Spam"},
        "is_spam": {"type": "yesNo", "instructions": "Spam"},
        "bool": {"type": "yesNo", "instructions": "Spam"},
        "2nd.half": {"type": "score", "instructions": "How much?", "levels": {"0.5": "Some", "1": "All"}},
    },
}
PROGRAM = """
from answers import NextStep, SupportDesk, Triage
from decide_client import Client
reveal_type(Client().decide(NextStep, "x", schema="next-step").value.urgent)
ticket = Client().decide(Triage, "x", schema="triage").value
desk: SupportDesk = "billing"
print(ticket.topic == "bug", ticket.tone.anger + 1)
Client().decide(NextStep, "x").value.ham
NextStep(step="refnud", urgent=True)
"""


@pytest.fixture(scope="module")
def gateway(shared_site):
    for version in (1, 2):
        (shared_site.schemas / f"3-odd.v{version}.yaml").write_text(json.dumps(AWKWARD, ensure_ascii=False))
    return shared_site.serve(schemas=[*SCHEMAS, "3-odd@1", "3-odd@2"], others={"few": {"schemas": ["triage@1"]}})


@pytest.fixture
def printed(shared_site, gateway):
    return lambda *flags: CliRunner().invoke(types, ["--config", str(shared_site.config), "--lang", *flags])


@pytest.fixture
def python_file(printed, tmp_path):
    (tmp_path / "answers.py").write_text(printed("python").stdout)
    return tmp_path / "answers.py"


def test_python_types_decode_real_answers(gateway, python_file):
    made, client = runpy.run_path(python_file), Client(gateway.url, KEY)
    assert client.decide(made["Triage"], "bug", schema="triage").value.tone.anger == 3
    odd = client.decide(made["Answer3Odd"], "x", schema="3-odd").value
    assert (odd.class_, odd.is_spam_, odd.answer_2nd.half) == ('a "b" \\', False, 1)
    assert made["Answer3Odd"] is made["Answer3OddV2"]


def test_python_types_can_be_given_as_feedback(gateway, python_file):
    client = Client(gateway.url, KEY)
    decision = client.decide(runpy.run_path(python_file)["Triage"], "bug", schema="triage")
    assert client.feedback(decision.id, decision.value).feedback["value"]["tone"]["anger"] == 3


def test_mypy_sees_the_callers_type_and_rejects_a_misspelt_option(python_file):
    needs.slow("it runs mypy with no cache")
    (python_file.parent / "app.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--output=json", "--cache-dir=/dev/null", "app.py"]
    # Following the client into Pydantic and OpenTelemetry would only add seconds.
    (python_file.parent / "mypy.ini").write_text(
        "[mypy]\n[mypy-pydantic.*,opentelemetry.*,anyio.*,httpx.*]\nfollow_imports = skip"
    )
    environment = {"MYPYPATH": str(needs.ROOT / "client")}
    checked = subprocess.run(command, cwd=python_file.parent, env=environment, stdout=subprocess.PIPE)
    findings = [json.loads(line) for line in checked.stdout.splitlines()]
    revealed, attribute, option = (found["message"] for found in findings if "decide_client" not in found["file"])
    assert revealed.endswith('bool"') and 'no attribute "ham"' in attribute and "refnud" in option


def test_json_schemas_accept_real_answers_and_no_others(gateway, printed):
    document = json.loads(printed("json-schema").stdout)
    for schema, name in (("triage", "Triage"), ("3-odd", "Answer3Odd")):
        jsonschema.validate(gateway.decide("x", schema).json()["value"], document | {"$ref": f"#/$defs/{name}"})
    with pytest.raises(jsonschema.ValidationError, match="refnud"):
        jsonschema.validate({"step": "refnud", "urgent": True}, document | {"$ref": "#/$defs/NextStep"})


def test_typescript_quotes_awkward_names_and_keeps_descriptions_in_comments(printed):
    text = printed("ts").stdout
    assert '"is-spam": boolean;' in text and "half: 0.5 | 1;" in text and text.count("/**") == text.count("*/")


def test_a_workspace_narrows_the_schemas(printed):
    assert list(json.loads(printed("json-schema", "--workspace", "few").stdout)["$defs"]) == ["TriageV1", "Triage"]
    assert "No workspace named nobody" in printed("ts", "--workspace", "nobody").stderr
