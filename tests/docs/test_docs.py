"""The docs' examples, run as a reader would run them: in a fresh folder, beside a gateway whose answers are fake."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import ROOT, program, slow
from tests.support.process import without_keys
from tests.support.receiver import SECRET
from tests.support.servers import free_port
from tests.support.site import connection
from tests.support.upstream import Says

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLUGIN_PAGE, LOOP_PAGE = ROOT / "docs" / "plugins.md", ROOT / "docs" / "loop.md"
FAKE_RULES = [
    {"contains": "refund", "value": {"step": "refund", "urgent": False, "branch": "billing"}},
    {"contains": "charged", "value": {"step": "refund", "urgent": False, "branch": "billing"}},
    {"value": {"branch": "other"}, "confidence": 0.3},
]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if examples(page, language) and page not in (PLUGIN_PAGE, LOOP_PAGE)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def run(shared_site):
    rules = shared_site.folder / "rules.yaml"
    rules.write_text(json.dumps(FAKE_RULES))
    gateway = shared_site.start("--schemas", shared_site.schemas, "--fake", rules, key=None)
    shutil.copytree(ROOT / "config", shared_site.folder / "config")
    environment = without_keys() | shared_site.environment
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    environment["DECIDE_URL"] = gateway.url

    def run(*command, reply="", **variables):
        words = [str(word).replace("http://127.0.0.1:8400", gateway.url) for word in command]
        variables = {name: value.format(url=gateway.url) for name, value in variables.items()}
        ran = subprocess.run(
            words, cwd=shared_site.folder, env=environment | variables, input=reply, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    return run


@pages_with("sh")
def test_commands(run, page):
    if "decide-gateway" in "".join(examples(page, "sh")):
        slow("each of its commands starts a new Python")
    program("curl")
    for example in examples(page, "sh"):
        assert run("sh", "-ec", example.replace("curl ", "curl --fail "))


@pages_with("python")
def test_programs(run, page):
    run(sys.executable, "-c", "\n".join(examples(page, "python")), TYPESAFE_BASE_URL="{url}", TYPESAFE_API_KEY="any")


@pages_with("yaml")
def test_configs_and_schemas(site, page):
    for example in examples(page, "yaml"):
        site.configure()
        (site.config if "workspaces:" in example else site.schemas / "example.v1.yaml").write_text(example)
        site.environment |= {name: f"value-of-{name}" for name in re.findall(r"_env: (\w+)", example)}
        site.environment |= dict.fromkeys(re.findall(r"\w+_HOOK\b", example), "http://127.0.0.1:1")
        site.environment |= dict.fromkeys(re.findall(r"\w+_HOOK_SECRET", example), SECRET)
        checked = site.run("check")
        assert checked.stdout.startswith("The config is sound"), checked.stdout + checked.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [it.lower().replace(" ", "-") for it in re.findall(r"\n#+ (.*)", target.read_text())]


def test_the_whole_loop(tmp_path):
    slow("it runs a dozen commands")
    program("curl")
    port = str(free_port())
    script = "\n".join(examples(LOOP_PAGE, "sh")).replace("8400", port).replace(" serve ", f" serve --port {port} ")
    script = "trap 'kill $! || true' EXIT\n" + script.replace("sleep ", "sleep 1").replace("curl ", "curl --fail ")
    environment = without_keys() | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    ran = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    in_order = [
        r"fake +0.95 \(steady\) +400 +0",
        "holds",
        r"strong +0.95 \(steady\) +200 +0",
        "holds",
        "step: human",
        "agree on step in 100",
    ]
    in_order += [r"canary on 10%.*decisions +\d\d +[1-9]", "next-step@2 by"]
    assert re.search(".*".join(in_order), ran.stdout, re.DOTALL), ran.stdout


def test_the_example_agent(run):
    slow("it starts LangGraph twice")
    script = ROOT / "examples" / "support_agent.py"
    clear, vague = re.findall(r'support_agent.py "(.*)"', script.read_text())
    assert run(sys.executable, script, clear).startswith("I have started your refund.")
    said = run(sys.executable, script, vague, reply="which?\n Other \n")
    assert "not one of the options" in said and "I can help with bills and parcels." in said
    (step,) = json.loads(run("decide-gateway", "trace", said.split()[-1], "--json"))["steps"]
    assert step["status"] == "ask_human"


def test_the_plugin_is_installed_keeps_the_contract_and_decides(site, upstream):
    slow("it builds and installs a package")
    source, installed = site.folder / "plugin", site.folder / "installed"
    source.mkdir()
    (adapter, contract), (project,) = examples(PLUGIN_PAGE, "python"), examples(PLUGIN_PAGE, "toml")
    (source / "decide_rerank.py").write_text(adapter)
    (source / "pyproject.toml").write_text(project)
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", installed, source], check=True)
    (installed / "test_rerank.py").write_text(contract)
    subprocess.run([sys.executable, "-m", "pytest", "test_rerank.py"], cwd=installed, check=True)

    scores = {4: 0.2, 1: 0.7, 0: 0.1, 2: 0.1, 3: 0.1}  # next-step's four options, and then its statement
    results = [{"index": index, "relevance_score": score} for index, score in scores.items()]
    upstream.otherwise = Says(200, {"model": "ranker", "results": results, "usage": {"total_tokens": 100}})
    site.environment["PYTHONPATH"] = str(installed)
    gateway = site.serve({"own": connection(upstream, "rerank", model="ranker", price={"input_per_million": 1})})
    answer = gateway.decide("Where is it?").json()
    assert (answer["value"], answer["unsure"]) == ({"step": "lookup", "urgent": False}, ["step"])
    assert (answer["costUsd"], upstream.calls[0].path) == (0.0001, "/v1/rerank")
