"""The OpenAPI document is true, and clients that are generated from it compile."""

import json
import re
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.site import KEY

NODE = needs.ROOT / "tests" / "node"
MISTAKES = {
    '=== "refund"': '=== "refnud"',
    '"anger"] = 3': '"anger"] = 7',
    "warnings?.length": "warnings.length",
    '{ state: "refund" }': "{}",
    "limit: 1": 'limit: "1"',
    'type: "choice"': 'type: "choose"',
}


@pytest.fixture(scope="module")
def gateway(shared_site):
    shared_site.environment["ADMIN_KEY"] = "key-of-the-admin"
    return shared_site.serve(top={"admins": [{"name": "platform", "key_env": "ADMIN_KEY"}]})


def test_types_have_short_names_and_the_page_lists_every_route(gateway):
    document, page = gateway.get("/openapi.json").json(), gateway.get("/docs").text
    assert [name for name in document["components"]["schemas"] if not name.isalnum()] == []
    assert all(f" {path}</h3>" in page for path in document["paths"])
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))


def test_tsc_accepts_a_right_program_which_then_works_and_rejects_each_mistake(gateway, shared_site, tmp_path):
    needs.slow("TypeScript takes seconds to start")

    def node(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout

    generate, tsc = (needs.node_script(f"node_modules/.bin/{name}") for name in ("openapi-typescript", "tsc"))
    right = (NODE / "typed-client.ts").read_text()
    wrong = {f"wrong{number}.ts": right.replace(*change) for number, change in enumerate(MISTAKES.items())}
    generated = {
        "answers.ts": shared_site.run("types", "--lang", "ts").stdout,
        "api.json": gateway.get("/openapi.json").text,
    }
    for name, text in {"package.json": '{"type": "module"}', "right.ts": right, **wrong, **generated}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "node_modules").symlink_to(NODE / "node_modules")
    node(*generate, "api.json", "--output", "api.ts")

    findings = node(*tsc, "--strict", "--skipLibCheck", "--module", "nodenext", "right.ts", *wrong)
    assert set(re.findall(r"^(\S+)\(\d+,\d+\): error", findings, re.MULTILINE)) == set(wrong), findings
    program = f'import {{ run }} from "./right.js"; console.log(JSON.stringify(await run("{gateway.url}", "{KEY}")))'
    result = json.loads(node(needs.program("node"), "--input-type=module", "--eval", program))
    assert (result["isRefund"], result["isBilling"], result["confidence"], result["warnings"]) == (True, True, 0.88, 0)
    assert result["feedback"] == {"step": "refund"}


def test_schemathesis_finds_no_crash_and_no_reply_that_breaks_the_document(gateway, tmp_path):
    needs.slow("it makes hundreds of requests")
    needs.module("schemathesis")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{gateway.url}/openapi.json", "--checks", checks]
    command += ["--seed", "1", "--max-examples", "8", "--phases", "fuzzing", "--generation-database", "none"]
    command += ["--header", "Authorization: Bearer key-of-the-admin", "--header", "Decide-Workspace: support"]
    ran = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    assert ran.returncode == 0 and "generated" in ran.stdout, ran.stdout
    assert "crash" not in gateway.stderr
