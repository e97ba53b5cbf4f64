"""The `batch` command, in its own process and through a gateway."""

import csv
import json
import os
import signal
import subprocess
import sys

import pytest
from openpyxl import load_workbook

from tests.support import needs
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, KEY, connection
from tests.support.upstream import Says, Slow

TICKETS = 'id,state\n007,urgent refund\n008,"lookup,\nplease"\n009,unclear\n'


def arguments(site, content, *more, schema="next-step", output="out.csv"):
    (site.folder / "in.csv").write_text(content)
    return "batch", schema, site.folder / "in.csv", "--output", site.folder / output, *more


def numbered(count):
    return "id,state\n" + "".join(f"{number},refund {number}\n" for number in range(count))


def output(site):
    with (site.folder / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        return [*csv.DictReader(file)]


def priced(site, **settings):
    return site.configure({"main": connection(site.upstream, retries=0, **DOLLAR_A_CALL)}, **settings)


def through(site, gateway, *command):
    site.environment["DECIDE_API_KEY"] = KEY
    return site.launch(*command, "--url", gateway.url).wait()


@pytest.mark.parametrize("way", ["config", "url"])
def test_rows_keep_their_order_and_columns_and_gain_their_answers(site, upstream, way):
    gateway = priced(site).start()
    upstream.choose = lambda call: Slow(0.1) if "urgent refund" in call.text else None

    def run(*command):
        return site.run(*command) if way == "config" else through(site, gateway, *command)

    done = run(*arguments(site, TICKETS))
    assert done.code == 0, done.stderr
    rows = output(site)
    added = ["step", "step_confidence", "urgent", "urgent_confidence", "unsure", "error", "decision_id"]
    assert [*rows[0]] == ["id", "state", *added]
    assert [[*row.values()][:-1] for row in rows] == [
        ["007", "urgent refund", "refund", "0.88", "true", "0.95", "", ""],
        ["008", "lookup,\nplease", "lookup", "0.88", "false", "0.9", "", ""],
        ["009", "unclear", "refund", "0.2", "true", "0.55", "step, urgent", ""],
    ]
    assert {record["id"] for record in gateway.records(purpose="batch")} == {row["decision_id"] for row in rows}
    assert {(*record["tags"], record["run"]) for record in gateway.records(purpose="batch")} == {("batch", None)}
    assert "3 of 3 rows decided by next-step@1, 33.3% of them unsure, for $3." in done.stdout
    assert ["step", "refund", "2", "66.7%"] in map(str.split, done.stdout.splitlines())
    assert all(part in done.stderr for part in ("3/3", "a second", "left", "$3.000000 so far"))

    routed = run(*arguments(site, "state\ndelivery\nunclear billing\n", schema="support-desk", output="out.jsonl"))
    lines = [json.loads(line) for line in (site.folder / "out.jsonl").read_text().splitlines()]
    assert routed.code == 0
    assert [(line["branch"], line["unsure"]) for line in lines] == [("delivery", []), (None, ["branch"])]


def test_failed_escalations_are_counted_and_tried_again(site, upstream, fallback):
    fallback.otherwise = Says(503)
    connections = {"main": connection(upstream), "big": connection(fallback, model="jev-1.13.0", retries=0)}
    gateway = site.configure(connections, escalate={"connection": "big"}).start()
    assert "The warning escalation_failed came with 1 of them." in site.run(*arguments(site, TICKETS)).stdout
    routing = arguments(site, "state\nunclear billing\n", "--json", schema="support-desk", output="routed.csv")
    assert through(site, gateway, *routing).json()["warnings"] == {"escalation_failed": 1}

    upstream.choose = lambda call: Says(400)
    assert site.run(*arguments(site, TICKETS)).code == 0 and output(site)[2]["step"] == "refund"  # the first answer
    upstream.choose = fallback.otherwise = None
    asked = len(upstream.calls)
    assert site.run(*arguments(site, TICKETS, "--json")).json()["warnings"] == {} and len(upstream.calls) == asked + 1


@pytest.mark.parametrize("way", ["config", "url"])
def test_a_subject_column_lets_a_rows_state_be_erased(site, way):
    gateway = site.serve(record_state=True)
    command = arguments(site, "Customer;state\nzoë-顧客;refund\n007;refund\n;lookup\n", "--subject", "customer")
    done = site.run(*command) if way == "config" else through(site, gateway, *command)
    assert done.code == 0 and "1 of the rows have no `customer`" in done.stderr
    assert ";refund;0,88;" in (site.folder / "out.csv").read_text()
    assert site.run("erase", "--subject", "zoë-顧客").code == 0
    kept = {(record["subject"], record.get("state")) for record in gateway.records()}
    assert kept == {(None, None), ("007", "refund"), (None, "lookup")}


def test_bad_rows_get_their_errors_and_only_they_are_tried_again(site, upstream):
    upstream.choose = lambda call: (lambda reply: reply | {"answers": {}}) if "flaky" in call.text else None
    command = arguments(
        priced(site), "id,state,step\n1,refund,mine\n2,,\n3,flaky human,\n", "--json", output="out.xlsx"
    )

    def answers_and_errors():
        heading, *rows = load_workbook(site.folder / "out.xlsx").active.values
        assert (heading[2:4], rows[0][2]) == (("step", "decided_step"), "mine")
        return [(row[3], row[8] is not None) for row in rows]

    failed = site.run(*command)
    assert failed.code == 1 and "2 of 3 rows failed" in failed.stderr and "Row 3 has no state" in failed.stderr
    assert answers_and_errors() == [("refund", False), (None, True), (None, True)]
    upstream.choose = None
    summary = json.loads(site.run(*command).stdout)
    assert answers_and_errors() == [("refund", False), (None, True), ("human", False)]
    assert (summary["failed"], summary["costUsd"], len(upstream.calls)) == (1, 3, 3)  # the bad answer was billed too


def test_however_it_is_stopped_it_carries_on_without_paying_again(site, upstream):
    command = (*arguments(site.configure(), numbered(150), "--concurrency", "4"), "--config", site.config)
    upstream.choose = lambda call: upstream.open.clear() if len(upstream.calls) % 30 == 0 else None
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL):
        running = site.launch(*command)
        eventually(lambda: not upstream.open.is_set())
        if stop == signal.SIGINT:
            assert "Another batch is writing" in site.launch(*command).wait().stderr
        running.signal(stop)
        upstream.open.set()
        assert running.wait().code != 0 and not (site.folder / "out.csv").exists()
        if stop != signal.SIGKILL:
            assert running.stderr.endswith("carries on from here.\n")
            assert len({call.text for call in upstream.calls}) == len(upstream.calls)
    upstream.choose = None
    assert site.launch(*command).wait().code == 0
    assert [(row["id"], row["step"]) for row in output(site)] == [(str(number), "refund") for number in range(150)]
    assert len(upstream.calls) <= 150 + 4


def test_it_notices_a_changed_input_or_schema(site, upstream):
    assert site.configure().run(*arguments(site, TICKETS)).code == 0
    edited = site.run(*arguments(site, "id,state\n1,human\n2,urgent refund\n"))
    assert "input has changed" in edited.stderr and len(upstream.calls) == 4
    assert [(row["id"], row["step"]) for row in output(site)] == [("1", "human"), ("2", "refund")]
    assert "began with next-step@1, not triage@1" in site.run(*arguments(site, TICKETS, schema="triage")).stderr
    schema = site.schemas / "next-step.v1.yaml"
    schema.write_text(schema.read_text().replace("0.7", "0.9"))
    assert "schema has changed" in site.run(*arguments(site, TICKETS)).stderr and len(upstream.calls) == 4
    assert site.run(*arguments(site, TICKETS, "--restart")).code == 0 and output(site)[0]["unsure"] == "step"


@pytest.mark.parametrize("way", ["config", "url"])
def test_the_made_up_answers_of_a_trial_are_not_kept_by_a_real_run(site, upstream, way):
    command = arguments(site, TICKETS)
    if way == "config":
        assert site.configure({"main": {"provider": "fake", "model": "cheap"}}).run(*command).code == 0
    else:
        assert through(site, site.configure().start("--config", site.config, "--fake"), *command).code == 0
    refused = site.configure().run(*command)
    assert refused.code == 1 and "began with made-up answers" in refused.stderr and "--restart" in refused.stderr
    assert not upstream.calls


def test_one_workspace_does_not_carry_on_anothers_batch(site):
    command = (*arguments(site.configure(others={"sales": {}}), TICKETS), "--workspace")
    assert site.run(*command, "support").code == 0
    assert "began in the workspace support, not sales" in site.run(*command, "sales").stderr


def test_an_estimate_pays_for_a_sample_which_the_run_then_keeps(site, upstream):
    command = arguments(priced(site), numbered(50))
    assert (
        site.run(*command, "--estimate").stdout == "50 rows would cost about $50 ($50 to $50), from a sample of 20.\n"
    )
    assert len(upstream.calls) == 20 and not (site.folder / "out.csv").exists()
    assert (site.run(*command, "--json").json()["costUsd"], len(upstream.calls)) == (50, 50)


def test_it_waits_when_the_gateway_says_so(site, upstream):
    gateway = site.serve(rate_limit={"requests_per_second": 10})
    assert through(site, gateway, *arguments(site, numbered(10), "--json")).json()["failed"] == 0
    assert len(upstream.calls) == 10 and gateway.metric("decide_requests_total", outcome="rate_limited") < 30


def test_a_spent_budget_stops_it_until_there_is_more(site, upstream):
    command = arguments(site, numbered(10), "--concurrency", "1", "--json")
    stopped = priced(site, budget={"usd": 4, "per": "day"}).run(*command)
    assert (stopped.code, len(upstream.calls)) == (1, 4) and "budget" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert priced(site, budget={"usd": 99, "per": "day"}).run(*command).json()["costUsd"] == len(upstream.calls) == 10


def test_an_outage_stops_it_but_rows_that_always_fail_do_not_hold_up_the_rest(site):
    fake = {"provider": "fake", "retries": 0, "options": {"rules": [{"contains": "outage", "error": "unavailable"}]}}
    command = arguments(site.configure({"main": fake}), "state\n" + "outage\n" * 140 + "fine\n", "--json")
    assert "The last 100 rows all failed" in site.run(*command).stderr
    assert json.loads(site.run(*command).stdout)["rows"] == 141


def test_mistakes_are_named_before_anything_is_paid(site, upstream):
    gateway = site.serve()
    assert "overwrite INPUT" in site.run(*arguments(site, TICKETS, output="in.csv")).stderr
    assert "must end in one of" in site.run(*arguments(site, TICKETS, output="out.xls")).stderr
    assert "Set DECIDE_API_KEY" in site.launch(*arguments(site, TICKETS, "--url", gateway.url)).wait().stderr
    assert "No gateway answers" in site.launch(*arguments(site, TICKETS, "--url", f"{upstream.url}/x")).wait().stderr
    missing = through(site, gateway, *arguments(site, TICKETS, "--state", "id", "--state", "body"))
    assert "needs a `body` column" in missing.stderr
    assert not any(call.text for call in upstream.calls)


@pytest.mark.parametrize(("name", "kilobytes"), [("out.csv", 20), ("out.xlsx", 60)])
def test_a_full_disk_stops_it_with_a_message(site, upstream, name, kilobytes):
    needs.slow("it starts a new Python")
    gateway = site.serve()
    command = [*arguments(site, numbered(200), output=name), "--url", gateway.url]
    limited = ["bash", "-c", f'ulimit -f {kilobytes}; exec "$@"', "-", sys.executable, "-m", "gateway", *command]
    stopped = subprocess.run(limited, env=os.environ | {"DECIDE_API_KEY": KEY}, capture_output=True, text=True)
    assert stopped.stderr.endswith("carries on from here.\n") and "Traceback" not in stopped.stderr
    assert through(site, gateway, *command[:-2]).code == 0 and len(upstream.calls) == 200
