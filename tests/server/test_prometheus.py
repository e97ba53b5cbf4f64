"""The files in config/prometheus and config/grafana, against the real tools."""

import json
import re
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from ruamel.yaml import YAML

from tests.support import needs
from tests.support.needs import ROOT, program
from tests.support.process import eventually
from tests.support.servers import free_port, is_listening
from tests.support.site import connection

FOLDER = ROOT / "config" / "prometheus"
RULES = [rule for group in YAML(typ="safe").load(FOLDER / "rules.yml")["groups"] for rule in group["rules"]]


@pytest.fixture
def gateway(site, redis):
    site.share_state_in(redis.url)
    schema = site.schemas / "next-step.v1.yaml"
    schema.write_text("max_error: 0.05\n" + schema.read_text())
    triage = site.schemas / "triage.v1.yaml"
    triage.write_text("max_error: 0.05\nmin_confidence: auto\n" + triage.read_text())
    site.environment["HOOK"] = f"http://127.0.0.1:{free_port()}"
    return site.serve(
        {"main": connection(site.upstream), "big": connection(site.upstream)},
        budget={"usd": 1, "per": "day"},
        escalate={"connection": "big"},
        audit={"rate": 1},
        handoff={},
        webhooks=[{"url_env": "HOOK", "format": "slack"}],
        rollouts={"next-step": {"mode": "shadow", "share": 1, "model": "jev-1.13.0"}},
    )


def promtool(*arguments, given=None):
    done = subprocess.run([program("promtool"), *arguments], input=given, cwd=FOLDER, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_promtool_passes_the_config_and_the_rules_tests():
    needs.slow("it replays three hours of samples")
    for arguments in (("check", "config", "prometheus.yml"), ("test", "rules", "rules_test.yml")):
        code, said = promtool(*arguments)
        assert code == 0, said


def test_promtool_passes_the_metrics(gateway):
    gateway.decide("x", "triage")
    assert promtool("check", "metrics", given=gateway.get("/metrics").text) == (0, "")


def test_every_series_that_an_alert_needs_exists_from_the_start(gateway):
    needed = {name for rule in RULES for name in re.findall(r"(?<!:)\bdecide_\w+", rule["expr"])}
    assert len(needed) > 10 and eventually(lambda: needed <= {sample.name for sample in gateway.samples()})


def test_every_alert_is_tested_and_has_its_advice():
    alerts = {rule["alert"] for rule in RULES if "alert" in rule}
    for path in (FOLDER / "rules_test.yml", ROOT / "docs" / "operations.md"):
        assert set(re.findall(r"\bDecide[A-Z]\w+", path.read_text())) == alerts


def test_metrics_can_need_a_key(site):
    site.environment["METRICS_KEY"] = "for-prometheus"
    gateway = site.serve(top={"metrics_key_env": "METRICS_KEY"})
    assert gateway.get("/metrics").status_code == 401
    assert gateway.get("/metrics", headers={"authorization": "Bearer for-prometheus"}).status_code == 200


def test_a_real_prometheus_has_data_for_every_query_in_the_dashboard(gateway, tmp_path):
    needs.slow("it waits for Prometheus to scrape")
    config = YAML(typ="safe").load(FOLDER / "prometheus.yml")
    config["global"] = {"scrape_interval": "200ms"}
    config["rule_files"] = [str(FOLDER / name) for name in config["rule_files"]]
    del config["scrape_configs"][0]["dns_sd_configs"]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [urlsplit(gateway.url).netloc]}]
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    dashboard = json.loads((ROOT / "config" / "grafana" / "dashboards" / "decide-gateway.json").read_text())
    unanswered = {target["expr"] for panel in dashboard["panels"] for target in panel["targets"]}
    port = free_port()

    def has_data(query):
        query = re.sub(r"\$__\w+", "1m", query).replace("$workspace", "support")
        series = httpx.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": query}, trust_env=False)
        return series.is_success and any(it["value"][1] != "NaN" for it in series.json()["data"]["result"])

    def all_have_data():
        gateway.decide(headers={"cache-control": "no-cache"})
        gateway.decide("x", "triage")
        unanswered.difference_update([*filter(has_data, unanswered)])
        return not unanswered

    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with subprocess.Popen([*command, f"--web.listen-address=127.0.0.1:{port}"], cwd=tmp_path) as prometheus:
        try:
            eventually(lambda: is_listening(port))
            assert len(unanswered) > 20 and eventually(all_have_data, 60)
        finally:
            prometheus.kill()
