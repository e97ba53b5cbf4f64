"""A running gateway, whose files are edited. tests/config/test_revocation.py has more kinds of mistake."""

import asyncio
import signal
from datetime import UTC, datetime, timedelta

import mcp
import pytest

from tests.api.test_mcp import over_http, over_stdio
from tests.support.process import eventually
from tests.support.site import outcome

ADMINS = {"admins": [{"name": "root", "key_file": "root.key"}]}
OTHERS = {"sales": {}}
SALES_KEY = "key-of-sales"


def in_days(days):
    return str(datetime.now(UTC).date() + timedelta(days=days))


def sales_with(**key):
    return {"sales": {"keys": [{"name": "app", "key_file": "sales.key", **key}]}}


@pytest.fixture(scope="module")
def running(shared_site):
    (shared_site.folder / "root.key").write_text("root")
    return shared_site.serve(others=OTHERS, top=ADMINS)


@pytest.fixture
def gateway(shared_site, running):
    """Each test finds the files sound, and every key working."""
    (shared_site.schemas / "broken.v1.yaml").unlink(missing_ok=True)
    shared_site.configure(others=OTHERS, top=ADMINS)
    reloads = len(running.log("config reloaded"))
    running.signal(signal.SIGHUP)
    eventually(lambda: len(running.log("config reloaded")) > reloads and running.decide(key=SALES_KEY).is_success)
    return running


def assert_only_sales_is_refused(gateway, config_ok):
    eventually(lambda: gateway.decide(key=SALES_KEY).status_code == 401)
    assert gateway.decide().status_code == 200
    eventually(lambda: gateway.metric("decide_config_ok") == config_ok)


@pytest.mark.parametrize("others", [{"sales": {"keys": []}}, {}], ids=["its only key", "the workspace"])
def test_a_removed_key_stops_working(shared_site, gateway, others):
    shared_site.configure(others=others, top=ADMINS)
    assert_only_sales_is_refused(gateway, config_ok=1)
    revoked = gateway.log("key revoked")[-1]
    assert (revoked["workspace"], revoked["key"]) == ("sales", "app")


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("\n")])
def test_a_key_file_that_is_deleted_or_emptied_revokes_its_key_with_a_warning(shared_site, gateway, spoil):
    warnings = len(gateway.log("this key is refused"))
    spoil(shared_site.folder / "sales.key")
    assert_only_sales_is_refused(gateway, config_ok=1)
    logged = eventually(lambda: gateway.log("this key is refused")[warnings:])
    assert "workspaces.sales.keys[0].key_file" in logged[0]["event"]
    assert shared_site.run("check").code == 1


def test_a_removal_applies_while_a_schema_has_a_mistake(shared_site, gateway):
    (shared_site.schemas / "broken.v1.yaml").write_text("questions: [")
    shared_site.configure(others={"sales": {"keys": []}, "new": {}}, top=ADMINS)
    assert_only_sales_is_refused(gateway, config_ok=0)
    assert gateway.decide(key="key-of-new").status_code == 401


def test_a_workspace_and_an_admin_go_while_the_config_does_not_parse(shared_site, gateway):
    as_admin = {"authorization": "Bearer root"}
    assert gateway.get("/v1/usage", headers=as_admin).status_code == 200
    without_them = shared_site.configure().config.read_text()
    shared_site.config.write_text(without_them.replace("[", "[[", 1))
    assert_only_sales_is_refused(gateway, config_ok=0)
    assert gateway.get("/v1/usage", headers=as_admin).status_code == 401


def test_a_key_stops_at_the_start_of_its_expiry_day_and_check_warns_before(shared_site, gateway):
    assert "expire" not in shared_site.configure(others=sales_with(expires=in_days(16))).run("check").stdout
    warned = shared_site.configure(others=sales_with(expires=(day := in_days(14)))).run("check")
    assert warned.code == 0 and f"the key app expires on {day}" in warned.stdout
    assert gateway.decide(key=SALES_KEY).status_code == 200
    shared_site.configure(others=sales_with(expires=(day := in_days(0))))
    assert_only_sales_is_refused(gateway, config_ok=1)
    assert f"expired on {day}" in gateway.decide(key=SALES_KEY).json()["message"]


def test_a_scope_can_be_taken_away_while_a_schema_has_a_mistake(shared_site, gateway):
    (shared_site.schemas / "broken.v1.yaml").write_text("questions: [")
    shared_site.configure(others=sales_with(scopes=["records"]), top=ADMINS)
    eventually(lambda: outcome(gateway.decide(key=SALES_KEY))[0] == 403)


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_an_open_mcp_session_ends_with_its_key(shared_site, gateway, shared_upstream, transport):
    async def is_answered(client):
        try:
            return not (await client.call_tool("decide_next-step", {"context": "hello"})).is_error
        except mcp.MCPError:
            return False

    async def session():
        on_stdio = transport == "stdio"
        connecting = (
            over_stdio(shared_site, "--config", shared_site.config) if on_stdio else over_http(gateway, mode="legacy")
        )
        async with connecting as client, asyncio.timeout(30):
            assert await is_answered(client)
            (shared_site.folder / "support.key").unlink()
            while await is_answered(client):  # noqa: ASYNC110
                await asyncio.sleep(0.2)
            shared_upstream.calls.clear()
            return await is_answered(client)

    assert not asyncio.run(session()) and not shared_upstream.calls
