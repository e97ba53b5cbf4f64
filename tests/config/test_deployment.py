"""The files for Kubernetes, Compose and Docker, as far as they can be tried without a cluster or an engine."""

import re
import signal
import socket
import subprocess

import pytest
from ruamel.yaml import YAML

from gateway.config import ConfigSource, load
from tests.support import needs
from tests.support.needs import ROOT
from tests.support.process import eventually

CONFIGS = ["gateway.yaml", "replicated.yaml", "kubernetes/gateway.yaml"]


@pytest.fixture(scope="module")
def built():
    """The base's resources, by kind and name."""
    text = subprocess.check_output([needs.program("kubectl"), "kustomize", ROOT / "config"])
    return {(it["kind"], it["metadata"]["name"]): it for it in YAML(typ="safe").load_all(text)}


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


def mount_volumes(root, pod, built, secret):
    files = {"spool": {}, "tmp": {}, "secrets": secret}
    files |= {
        it["name"]: built["ConfigMap", it["configMap"]["name"]]["data"] for it in pod["volumes"] if "configMap" in it
    }
    for mount in pod["containers"][0]["volumeMounts"]:
        (folder := root / mount["mountPath"].lstrip("/")).mkdir(parents=True)
        for name, text in files[mount["name"]].items():
            (folder / name).write_text(text)


def test_the_pod_starts_on_its_own_files_passes_its_probes_and_spools_to_its_volume(site, built, closed_port):
    pod, root = built["StatefulSet", "decide-gateway"]["spec"]["template"]["spec"], site.folder / "pod"
    (container,) = pod["containers"]
    secret = {name: f"the-{name}" for name in ("typesafe-key", "admin-key", "support-key")}
    secret |= {"redis-url": f"redis://127.0.0.1:{closed_port}", "ledger-url": f"postgresql://127.0.0.1:{closed_port}/x"}
    mount_volumes(root, pod, built, secret)
    site.environment = {variable["name"]: f"{root}{variable['value']}" for variable in container["env"]}
    command, *arguments = [f"{root}{word}" if word.startswith("/") else word for word in container["args"]]
    assert command == "serve" and arguments[arguments.index("--port") + 1] == str(
        container["ports"][0]["containerPort"]
    )

    config = root / "etc/decide/config/gateway.yaml"
    assert site.launch("check", "--config", config).wait().stdout.startswith("The config is sound")
    # The last flags win, and keep the test on loopback and away from the real provider.
    gateway = site.start(*arguments, "--host", "127.0.0.1", "--port", "0", "--fake", key="the-support-key")
    for probe in (container[kind]["httpGet"] for kind in ("startupProbe", "livenessProbe", "readinessProbe")):
        assert probe["port"] == container["ports"][0]["name"]
        assert gateway.get(probe["path"], headers={"host": "pod", "authorization": ""}).status_code == 200
    decision = gateway.decide().json()["id"]
    gateway.signal(signal.SIGTERM)
    eventually(lambda: gateway.get(container["readinessProbe"]["httpGet"]["path"]).status_code == 503)
    assert gateway.wait().code == 0
    assert any(decision.encode() in path.read_bytes() for path in (root / "data").rglob("*") if path.is_file())


def test_the_resources_fit_each_other_and_the_config(built):
    pods = built["StatefulSet", "decide-gateway"]["spec"]
    labels, pod = pods["template"]["metadata"]["labels"], pods["template"]["spec"]
    assert labels == built["PodDisruptionBudget", "decide-gateway"]["spec"]["selector"]["matchLabels"]
    assert [built["Service", name]["spec"]["selector"] for name in ("decide-gateway", pods["serviceName"])] == [
        labels
    ] * 2
    assert {*built["ConfigMap", "decide-gateway-schemas"]["data"]} == {it.name for it in ROOT.glob("config/schemas/*")}
    workspaces = load(ConfigSource(ROOT / "config/kubernetes/gateway.yaml"), read_secrets=False).workspaces.values()
    before_sigterm = pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] >= before_sigterm + max(it.longest_decision for it in workspaces) + 20


def test_compose_gives_its_config_every_variable_and_a_volume_for_the_spool():
    service = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]["gateway"]
    assert {*re.findall(r"_env: (\w+)", (ROOT / "config/replicated.yaml").read_text())} <= service["environment"].keys()
    data_folder = re.search(r"DECIDE_DATA_DIR=(\S+)", (ROOT / "Dockerfile").read_text())[1]
    assert f"spool:{data_folder}" in service["volumes"]


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_can_be_checked_without_its_secrets(site, name):
    path = ROOT / "config" / name
    assert site.launch("check", "--config", path).wait().code == 1
    checked = site.launch("check", "--no-secrets", "--config", path).wait()
    assert checked.stdout.startswith("The config is sound"), checked.stdout + checked.stderr


def test_without_secrets_every_other_mistake_is_still_found(site):
    keys = [{"name": "app", "key_env": "dgk-pasted-key"}, *[{"name": "twin", "key_env": "UNSET_KEY"}] * 2]
    refused = site.configure(keys=keys, schemas=["next-step@9"]).run("check", "--no-secrets")
    assert refused.code == 1 and "3 things need fixing" in refused.stderr and "pasted" not in refused.stderr
