"""The client that `types --lang ts --client` writes, compiled by tsc and run by Node against a gateway."""

import json
import re
import subprocess

import pytest

from tests.client.reviewer import answer
from tests.client.test_types import AWKWARD
from tests.docs.test_docs import examples
from tests.support import needs
from tests.support.site import KEY, SCHEMAS

MISTAKES = {
    'decide("triage"': 'decide("triag"',
    'decide("next-step", "x")': 'decide("support-desk", "x")',
    'route("support-desk@1"': 'route("support-desk@2"',
    "value.topic ===": "value.topics ===",
    '=== "bug"': '=== "bugs"',
    'includes("tone.anger")': 'includes("tone.angry")',
    "probabilities.bug": "probabilities.bugs",
    '["tone.leaving"].probability': '["tone.leaving"].confidence',
    "{ anger: 2 }": "{ anger: 4 }",
    "{ tone: { anger": "{ tone: { angr",
    'route.status === "ask_human" ? route.options[0]?.name : ': "",
    'ended.status === "answered" && ': "",
    '=== "lookup"': '=== "look-up"',
}
STRICTEST = "--strict --noUncheckedIndexedAccess --exactOptionalPropertyTypes --noUnusedLocals --noUnusedParameters"
STRICTEST += " --noImplicitOverride --erasableSyntaxOnly --verbatimModuleSyntax --skipLibCheck --module nodenext"
CLASHING = ["route", "response", "record", "schemas", "error"]


@pytest.fixture(scope="module")
def gateway(shared_site):
    needs.slow("tsc takes seconds")
    for name in CLASHING:
        (shared_site.schemas / f"{name}.v1.yaml").write_text(json.dumps(AWKWARD, ensure_ascii=False))
    return shared_site.serve(handoff={}, schemas=[*SCHEMAS, *(f"{name}@1" for name in CLASHING)])


@pytest.fixture(scope="module")
def findings(shared_site, gateway):
    right = (needs.ROOT / "tests" / "node" / "generated-client.ts").read_text()
    programs = {"right.ts": right} | {f"wrong{n}.ts": right.replace(*it) for n, it in enumerate(MISTAKES.items())}
    (documented,) = examples(needs.ROOT / "docs" / "client.md", "ts")
    programs["documented.ts"] = documented.replace('"http://127.0.0.1:8400"', f'"{gateway.url}", key: "{KEY}"')
    client = shared_site.run("types", "--lang", "ts", "--client").stdout
    for name, text in {"package.json": '{"type": "module"}', "decide.ts": client, **programs}.items():
        (shared_site.folder / name).write_text(text)
    command = [*needs.node_script("node_modules/.bin/tsc"), *STRICTEST.split(), *programs]
    return subprocess.run(command, cwd=shared_site.folder, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def start(shared_site, gateway, findings):
    def start(function):
        call = f'(await import("./right.js")).{function}("{gateway.url}", "{KEY}")'
        command = [needs.program("node"), "--input-type=module", "--eval", f"console.log(JSON.stringify(await {call}))"]
        return subprocess.Popen(command, cwd=shared_site.folder, stdout=subprocess.PIPE, text=True)

    return start


def test_each_mistake_fails_tsc_and_nothing_else_does(findings):
    failed = set(re.findall(r"^(\S+)\(\d+,\d+\): error", findings, re.MULTILINE))
    assert failed == {f"wrong{number}.ts" for number in range(len(MISTAKES))}, findings


def test_it_decides_routes_and_gives_feedback(gateway, start):
    result = json.loads(start("decide").communicate(timeout=60)[0])
    assert result == {"isBug": True, "numbers": [0.91, 3, 0.1], "branch": "BILLING", "failure": "unauthorized"}
    (record,) = gateway.records(subject="zoë-顧客")
    assert (record["tags"], record["run"]) == ({"a b": "é,="}, "run-1")
    assert record["feedback"] == {"value": {"tone": {"anger": 2}}}


def test_it_waits_for_a_person_and_cancels(gateway, start):
    program = start("handOff")
    answer(gateway, program.stdout.readline().strip(), {"step": "lookup", "urgent": True})
    assert json.loads(program.communicate(timeout=60)[0]) == {"statuses": ["open", "cancelled"], "isLookup": True}


def test_the_docs_example_runs(shared_site, gateway, findings):
    command = [needs.program("node"), "documented.js"]
    assert subprocess.check_output(command, cwd=shared_site.folder, text=True, timeout=60) == "refund\n"
