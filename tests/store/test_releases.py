"""Earlier releases themselves, from git history, work on one database beside this code and after a rollback."""

import json
import re
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from io import BytesIO

import httpx
import pytest

from tests.reviews import desk
from tests.support.needs import ROOT, missing, program, slow
from tests.support.process import eventually, without_keys
from tests.support.records import opened
from tests.support.servers import free_port, is_listening
from tests.support.site import KEY, connection


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return source_of("e19e334", tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def release_1_1(tmp_path_factory):
    return source_of("e246181", tmp_path_factory.mktemp("release"))


def source_of(commit, folder):
    slow("it starts an earlier release, with all its imports")
    archive = subprocess.run([program("git"), "archive", commit], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        missing(f"this checkout's history does not reach {commit}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@contextmanager
def released_gateway(source, site, config):
    port, environment = free_port(), without_keys() | site.environment | {"PYTHONPATH": f"{source}:{source}/client"}
    command = [sys.executable, "-m", "gateway", "serve", "--config", config, "--port", str(port)]
    process = subprocess.Popen(command, cwd=site.folder, env=environment)
    try:
        eventually(lambda: is_listening(port), 60)
        headers = {"authorization": f"Bearer {KEY}"}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=30) as client:
            yield client
    finally:
        process.terminate()
        process.wait()


def test_release_1_0_writes_and_reads_beside_this_one_and_after_a_rollback(release, site, fallback, either_ledger):
    def decide(gateway, state):
        return gateway.post("/v1/decide/next-step", json={"state": state}).raise_for_status().json()

    def items(gateway, path, **query):
        return gateway.get(path, params=query).raise_for_status().json()["items"]

    old_config = site.configure().config.rename(site.folder / "old.yaml")
    fallback.stop()
    connections = {"main": connection(site.upstream), "strong": connection(fallback, retries=0)}
    site.configure(connections, escalate={"connection": "strong"})
    with released_gateway(release, site, old_config) as old:
        answers = [decide(old, "refund 1")]
        assert old.get("/v1/rollouts").status_code == 404  # so it is the release that runs
        new = site.start()
        answers += [
            decide(gateway, f"{step} 2") for gateway, step in ((old, "lookup"), (new, "unclear"), (old, "human"))
        ]
        assert answers[2]["warnings"][0]["code"] == "escalation_failed"
        eventually(
            lambda: len(items(old, "/v1/decisions")) == len(items(new, "/v1/decisions", schema="next-step")) == 4
        )
        new.kill()
    with released_gateway(release, site, old_config) as old:
        answers.append(decide(old, "answer 3"))
        (seen_by_old,) = items(old, "/v1/usage")
    new = site.start()
    for answer in answers:
        query = {"answer": f"step={answer['value']['step']}"}
        eventually(lambda id=answer["id"], query=query: id in json.dumps(items(new, "/v1/decisions", **query)))
    (usage_now,) = items(new, "/v1/usage", by="connection")
    total = (5, round(sum(answer["costUsd"] for answer in answers), 12))
    assert (usage_now["decisions"], usage_now["costUsd"]) == (seen_by_old["decisions"], seen_by_old["costUsd"]) == total


def test_release_1_0_opens_a_ledger_that_this_one_created(release, site, either_ledger):
    assert site.configure().run("ask", "next-step", "x").code == 0
    if either_ledger.startswith("postgresql"):
        with opened(either_ledger) as ledger:
            ledger.exec_driver_sql(re.search("CREATE TABLE .*", (ROOT / "docs" / "upgrading.md").read_text())[0])
            ledger.commit()
    with released_gateway(release, site, site.config) as old:
        old.post("/v1/decide/next-step", json={"state": "y"}).raise_for_status()
        eventually(lambda: len(old.get("/v1/decisions").json()["items"]) == 2)


@pytest.mark.parametrize("creator", ["1.1", "this release"])
def test_release_1_1_works_beside_handoffs_and_after_a_rollback(release_1_1, site, either_ledger, creator):
    (site.folder / "root.key").write_text("key-root")
    shared = {"audit": {"rate": 1}, "top": {"admins": [{"name": "root", "key_file": "root.key"}]}}
    old_config = site.configure(**shared).config.rename(site.folder / "old.yaml")
    desk.configure(site, handoff={"max_open": 2}, **shared)
    if creator != "1.1":
        desk.start(site).kill()
    with released_gateway(release_1_1, site, old_config) as old:
        assert old.get("/v1/events").status_code == 404  # so it is the release that runs
        drawn = old.post("/v1/decide/next-step", json={"state": "refund"}).json()["id"]
        new = desk.start(site)
        answered, erased, refused = (
            desk.ask(new, f"unclear {name}", **{"decide-subject": name}).json()["id"] for name in "abc"
        )
        assert desk.answer(new, answered).status_code == 200
        eventually(lambda: len(old.get("/v1/decisions").json()["items"]) == len(new.records()) == 4)
        assert old.get(f"/v1/decisions/{answered}").json()["labels"]["step"]["author"] == "first"
        assert new.get(f"/v1/decisions/{refused}").json()["warnings"][0]["code"] == "handoff_refused"
        new.kill()
    with released_gateway(release_1_1, site, old_config) as old:
        old.post(f"/v1/decisions/{answered}/labels", json={"value": {"step": "human"}}).raise_for_status()
        assert old.post("/v1/erasures", json={"subject": "b"}, headers=desk.as_("root")).json() == {"erased": 1}
        for path in ("quality", "usage", "rollouts", "runs", "status"):
            old.get(f"/v1/{path}").raise_for_status()
    new = desk.start(site)
    history = new.get(f"/v1/decisions/{answered}").json()["labelHistory"]
    assert [(it["author"], it["value"]) for it in history] == [("first", "lookup"), ("first", True), ("app", "human")]
    assert [task["id"] for task in iter(lambda: desk.claim(new), None)] == [drawn, refused]
    assert [desk.handoff(new, it)["status"] for it in (answered, erased)] == ["answered", "cancelled"]
    assert new.post("/v1/labels/withdraw", json={"author": "app"}).json() == {"withdrawn": 1}
    assert new.get(f"/v1/decisions/{answered}").json()["labels"]["step"]["value"] == "lookup"
