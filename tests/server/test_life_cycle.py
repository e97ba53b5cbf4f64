import re
import shutil
import signal
import subprocess
import sys

import httpx

from tests.support.load import in_background
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, KEY, SCHEMAS, connection

VERSION_2 = "questions:\n  spam: {type: yesNo, instructions: This is spam}\n"


def test_a_new_version_is_published_and_rolled_back_by_editing_files(site, gateway):
    (site.schemas / "next-step.v2.yaml").write_text(VERSION_2)
    site.configure(schemas=[*SCHEMAS, "next-step@2"])
    eventually(lambda: gateway.decide().json()["value"] == {"spam": False})
    assert gateway.decide(schema="next-step@1").json()["schema"] == "next-step@1"
    site.configure()
    eventually(lambda: gateway.decide().json()["schema"] == "next-step@1")


def test_a_changed_key_file_rotates_the_key(site, gateway):
    (site.folder / "support.key").write_text("the-new-key")
    eventually(lambda: gateway.decide(key="the-new-key").status_code == 200)
    assert gateway.decide().status_code == 401


def test_kubernetes_symlink_swap(site):
    def publish(name):
        shutil.copytree(site.folder, mount / name, ignore=shutil.ignore_patterns("mount", "data"))
        (mount / "..data_tmp").symlink_to(name)
        (mount / "..data_tmp").rename(mount / "..data")

    mount = site.configure().folder / "mount"
    publish("..first")
    for name in ("gateway.yaml", "support.key", "sales.key", "schemas"):
        (mount / name).symlink_to(f"..data/{name}")
    gateway = site.start("--config", mount / "gateway.yaml")
    site.configure(others={"sales": {}})
    publish("..second")
    shutil.rmtree(mount / "..first")
    eventually(lambda: gateway.decide(key="key-of-sales").status_code == 200)
    assert gateway.metric("decide_config_ok") == 1


def test_sighup_reloads_and_keeps_the_cache(gateway):
    gateway.decide()
    gateway.signal(signal.SIGHUP)
    eventually(lambda: gateway.log("config reloaded"))
    assert gateway.decide().json()["cache"] == "hit"


def test_a_call_in_flight_finishes_on_the_old_config(site, gateway, upstream, fallback):
    upstream.open.clear()
    in_flight = in_background(gateway.decide)
    eventually(lambda: upstream.calls)
    site.configure({"new": connection(fallback)})
    eventually(lambda: gateway.log("config reloaded"))
    after = gateway.decide("another")
    upstream.open.set()
    assert [it.json()["connection"] for it in (in_flight.result(), after)] == ["main", "new"]


def test_a_bad_file_or_an_edited_version_leaves_the_old_config_serving(site, gateway):
    for path, text, said in (
        (site.config, "workspaces: [", "not valid YAML"),
        (site.schemas / "next-step.v1.yaml", VERSION_2, "put the change in a new version"),
    ):
        sound = path.read_text()
        path.write_text(text)
        eventually(lambda: gateway.metric("decide_config_ok") == 0)
        assert said in gateway.log("not reloaded")[-1]["problems"][0]
        assert gateway.decide().json()["value"].keys() == {"step", "urgent"}
        path.write_text(sound)
        eventually(lambda: gateway.metric("decide_config_ok") == 1)


def test_sigterm_drains(site, gateway, upstream):
    gateway.decide("cached")
    upstream.open.clear()
    in_flight = in_background(gateway.decide)
    eventually(lambda: len(upstream.calls) == 2)
    gateway.signal(signal.SIGTERM)
    eventually(lambda: gateway.get("/readyz").status_code == 503)
    assert gateway.decide("cached").json()["cache"] == "hit"
    upstream.open.set()
    assert (in_flight.result().status_code, gateway.wait().code) == (200, 0)
    assert site.run("usage", "--json").json()["items"][0]["decisions"] == 3


def test_a_reload_does_not_bring_back_a_retired_models_answers(site, gateway, upstream):
    gateway.decide("old")
    upstream.latest = "jev-1.15.0"
    gateway.decide("new")
    site.configure({"main": connection(upstream, retries=3)})
    eventually(lambda: gateway.log("config reloaded"))
    assert [gateway.decide(state).json()["cache"] for state in ("old", "new")] == ["miss", "hit"]


def test_nobody_joins_a_call_to_the_model_of_the_old_config(site, gateway, upstream):
    upstream.open.clear()
    before = in_background(gateway.decide)
    eventually(lambda: upstream.calls)
    site.configure({"main": connection(upstream, model="jev-1.13.0")})
    eventually(lambda: gateway.log("config reloaded"))
    after = in_background(gateway.decide)
    eventually(lambda: len(upstream.calls) == 2)
    upstream.open.set()
    assert [it.result().json()["model"] for it in (before, after)] == ["jev-1.14.0", "jev-1.13.0"]


def test_a_call_from_the_old_config_does_not_reopen_a_new_budget(site, upstream):
    priced = {"main": connection(upstream, **DOLLAR_A_CALL)}
    gateway = site.serve(priced, budget={"usd": 10, "per": "day"})
    gateway.decide("first")
    upstream.open.clear()
    in_flight = in_background(gateway.decide)
    eventually(lambda: len(upstream.calls) == 2)
    site.configure(priced, budget={"usd": 1, "per": "month"})
    eventually(lambda: gateway.log("config reloaded"))
    upstream.open.set()
    assert (in_flight.result().status_code, gateway.decide("more").status_code) == (200, 402)


def test_decisions_go_on_when_nobody_reads_the_log_and_when_its_reader_has_gone(site):
    command = [sys.executable, "-m", "gateway", "serve", "--port", "0", "--config", site.configure().config]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            url = re.search(r"listening on (\S+),", server.stdout.readline().decode())[1]
            headers = {"authorization": f"Bearer {KEY}", "decide-run-id": "r" * 200}
            with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=30) as client:

                def statuses(count):
                    return {client.post("/v1/decide/next-step", json={"state": "x"}).status_code for _ in range(count)}

                assert statuses(200) == {200}  # more lines than the pipe holds
                server.stderr.close()
                assert statuses(10) == {200}
                assert float(re.search(r"^decide_log_dropped_total (.*)", client.get("/metrics").text, re.M)[1]) >= 10
        finally:
            server.kill()
