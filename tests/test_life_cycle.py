import shutil
import signal

from tests.support.load import in_background
from tests.support.process import eventually
from tests.support.site import SCHEMAS, connection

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
