"""On a ledger whose contents are known, each page counts what it says it counts, and tells what happened."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from gateway.domain.errors import GatewayError, Reason
from gateway.store.rows.storing import store
from tests.console.reading import Reader, links_in
from tests.support.records import MIDNIGHT, attempt, opened, row
from tests.support.site import KEY

CENT = 10**10
NOW = datetime.now(UTC)
LAST_MONTH = NOW.replace(day=1) - timedelta(days=1)


def made(when=NOW, **fields):
    return row((when - MIDNIGHT) / timedelta(hours=1), **{"attempts": [attempt(CENT)]} | fields)


@pytest.fixture(scope="module")
def gateway(shared_site):
    live = [made(unsure=["step"] * (number < 4)) for number in range(10)]
    rest = [made(purpose="eval") for _ in range(6)] + [made(purpose="shadow", parent=it.id) for it in live[:3]]
    in_run = {"workspace": "shop", "run": "r"}
    step = made(**in_run, attempts=[attempt(4 * CENT), attempt(None, "large", "big", escalation=True)])
    late = made(**in_run, parent=step.id, is_late_bill=True, error=GatewayError(Reason.TIMEOUT, "Late.").body())
    old = [made(LAST_MONTH.replace(day=day), workspace="old") for day in (1, LAST_MONTH.day)]
    hedged = made(workspace="shop", run="h", attempts=[attempt(CENT), attempt(0, "large", "big", outcome="overtaken")])
    (shared_site.folder / "data").mkdir()
    with opened(f"sqlite:///{shared_site.folder}/data/ledger.sqlite") as ledger:
        store(ledger, [*live, *rest, step, late, hedged, *old, made(workspace="old")])
        ledger.commit()
    return shared_site.serve(others={"shop": {}, "old": {}})


@pytest.mark.parametrize("period", ["24h", "7d", "90d"])
def test_the_overview_counts_live_decisions_and_names_the_rest_as_usage_does(gateway, period):
    reader = Reader(gateway, KEY)
    overview = reader.text("/console", period=period)
    assert "Decisions 10 live" in overview and "Unsure 40% of answers" in overview and "Spend $0.10" in overview
    in_all = "19 decisions in all, for $0.19: 10 live ($0.10), 6 eval ($0.06), 3 shadow ($0.03)."
    assert in_all in overview and in_all in reader.text("/console/usage")


def test_a_figure_leads_to_as_many_decisions(gateway):
    reader = Reader(gateway, KEY)
    links = links_in(reader.get("/console"))
    for named, found in {"unsure=true": 4, "purpose=live": 10, "purpose=eval": 6, "purpose=shadow": 3}.items():
        assert f" {found} records" in reader.text(next(link for link in links if named in link))


def test_a_run_has_its_known_cost_and_a_late_bill_is_no_failure(gateway):
    reader = Reader(gateway, "key-of-shop")
    run = reader.text("/console/run", id="r")
    assert "Total cost at least $0.05 Of unknown price 1" in run and "at least $0.04" in run
    assert "late bill" in run and "timeout" not in run
    assert "at least $0.05" in reader.text("/console/runs")


def test_a_hedge_that_lost_is_no_failover_and_no_failure(gateway):
    reader = Reader(gateway, "key-of-shop")
    page = reader.get(next(link for link in links_in(reader.get("/console/run?id=h")) if "/decisions/" in link))
    assert "overtaken" in page.text and "failed over" not in page.text and "pill bad" not in page.text


def test_the_route_the_command_and_the_page_total_calendar_months(gateway, shared_site):
    expected, key = [(f"{NOW:%Y-%m}", 1), (f"{LAST_MONTH:%Y-%m}", 2)], {"authorization": "Bearer key-of-old"}
    first = gateway.get("/v1/usage?by=month&limit=1", headers=key).json()
    second = gateway.get("/v1/usage", params={"by": "month", "cursor": first["next"]}, headers=key).json()
    printed = json.loads(shared_site.run("usage", "--by", "month", "--workspace", "old", "--json").stdout)
    for items in (first["items"] + second["items"], printed["items"]):
        assert [(item["month"], item["decisions"]) for item in items] == expected
    reader = Reader(gateway, "key-of-old")
    assert all(f"{month} {decisions} $" in reader.text("/console/usage", by="month") for month, decisions in expected)
    assert "Total 2 $0.02" in reader.text("/console/usage", period="last-month")
