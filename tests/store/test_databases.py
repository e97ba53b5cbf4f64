"""PostgreSQL as people really have it: behind a pooler, shared with other applications, or in an old encoding."""

import asyncio
import json
import logging
from contextlib import closing

import pytest
from sqlalchemy import make_url

from gateway.domain.errors import GatewayError
from gateway.store.ledger import Ledger
from gateway.telemetry.log import make_log
from tests.support.load import ask_all, in_background
from tests.support.process import eventually
from tests.support.records import empty_url
from tests.support.servers import PgBouncer, Postgres

RUN = "注文-7"
IN_THE_RUN = {"decide-run-id": RUN.encode()}
ENDLESS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n FROM numbers) SELECT count(*) FROM numbers"


def test_behind_pgbouncer_in_transaction_mode(site, postgres):
    with closing(PgBouncer(postgres)) as pooler:
        site.keep_ledger_in(pooler.url)
        pair = site.serve(), site.start()
        loads = [in_background(ask_all, gateway, range(40), at_once=2) for gateway in pair]
        assert {gateway.get("/v1/usage").status_code for gateway in pair * 10} == {200}
        assert {answer.status for load in loads for answer in load.result()} == {200}
        eventually(lambda: len(pair[0].records()) == 80)
        assert not any("prepared statement" in gateway.stderr for gateway in pair)


def test_in_a_database_that_another_application_migrates_with_alembic(site, postgres):
    postgres.execute("CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
    site.keep_ledger_in(postgres.url)
    assert site.configure().run("ask", "next-step", "x").code == 0
    assert len(site.run("decisions", "--json").json()["items"]) == 1
    assert postgres.execute("SELECT * FROM alembic_version") == [("ae1027a6acf",)]


def test_another_applications_table_of_the_same_name_is_named_and_left_alone(site, postgres):
    postgres.execute("CREATE TABLE runs AS SELECT 5 AS miles")
    site.keep_ledger_in(postgres.url)
    refused = site.configure().run("serve", "--port", "0")
    assert refused.code == 1 and '"runs" already exists' in refused.stderr and "Traceback" not in refused.stderr


def test_in_sql_ascii(site):
    site.keep_ledger_in(Postgres("SQL_ASCII").url)
    gateway = site.serve(record_state=True)
    gateway.decide("返金 é\0", headers=IN_THE_RUN)
    assert [step["state"] for step in gateway.get(f"/v1/runs/{RUN}").json()["steps"]] == ["返金 é\0"]


def test_a_record_that_latin1_cannot_hold_is_set_aside_with_its_cost_and_blocks_no_other(site, upstream):
    site.keep_ledger_in(Postgres("LATIN1").url)
    gateway = site.serve(record_state=True)
    refused = gateway.decide("a secret", headers=IN_THE_RUN).json()
    later = gateway.decide("later", headers={"decide-run-id": "r"}).json()
    eventually(lambda: len(gateway.records()) == 2)
    assert [(record["id"], record["run"]) for record in gateway.records()] == [
        (later["id"], "r"),
        (refused["id"], None),
    ]
    (usage,) = gateway.get("/v1/usage").json()["items"]
    assert (usage["decisions"], round(usage["costUsd"] * 1e9)) == (2, upstream.billed_nano)
    assert gateway.metric("decide_ledger_set_aside_total") == 1 and gateway.log("set aside")[0]["id"] == refused["id"]
    (file,) = (site.folder / "data").glob("*.set-aside.jsonl")
    assert json.loads(file.read_text())["run"] == RUN and "a secret" not in file.read_text()
    assert gateway.get(f"/v1/runs/{RUN}").status_code == 400


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_slow_reads_hold_up_no_other_workspace_and_are_cancelled(kind, tmp_path):
    url = make_url(empty_url(kind, tmp_path).replace("postgresql:", "postgresql+psycopg:"))

    async def scenario():
        ledger = Ledger(url, tmp_path, make_log(logging.ERROR), read_seconds=1)
        await ledger.writer.replayer.catch_up()

        def read(workspace, statement):
            return ledger.read_for(workspace, lambda connection: connection.exec_driver_sql(statement).scalar())

        endless = "SELECT pg_sleep(600)" if kind == "postgresql" else ENDLESS
        slow_reads = [asyncio.ensure_future(read("a", endless)) for _ in range(20)]
        assert await read("b", "SELECT 1") == 1 and not any(slow.done() for slow in slow_reads)
        for error in await asyncio.gather(*slow_reads, return_exceptions=True):
            assert isinstance(error, GatewayError) and "took over 1 s" in error.message
        assert await read("a", "SELECT 2") == 2
        await ledger.close()

    asyncio.run(scenario())
