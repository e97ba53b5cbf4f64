"""Search and totals on both databases, against the same answers worked out from the records one by one."""

import random
from collections import Counter, defaultdict
from datetime import timedelta
from functools import partial

import pytest
from msgspec.structs import replace

from gateway.domain.errors import ErrorBody, GatewayError
from gateway.domain.labels import label_text
from gateway.domain.money import to_usd
from gateway.domain.records import Source
from gateway.store.labels import add_labels
from gateway.store.reading.filters import read_filters
from gateway.store.reading.paging import Window, pages
from gateway.store.reading.search import search
from gateway.store.reading.traffic import timeline
from gateway.store.reading.usage import GROUPINGS, read_grouping, spending, usage
from gateway.store.rows.row import to_row
from gateway.store.rows.storing import not_yet_stored, store
from tests.support.records import MIDNIGHT, attempt, empty_url, entry, opened

HOURS = 24 * 12
TEXTS = {
    "schema": ["next-step", "next-step@1", "next-step@10", "next", "next_step", "%"],
    "api": ["decide", "mcp"],
    "key": ["app", "agent", "nobody"],
    "outcome": ["ok", "upstream", "rate_limited"],
    "model": ["jev", "jev-echoed", "big", "absent"],
    "connection": ["main", "spare", "strong"],
    "run": ["run-1", "注文-7"],
    "subject": ["ann", "Ann", "' OR 1=1 --"],
    "labelled_by": ["ann", "Ann", "a%"],
    "purpose": ["live", "batch", "shadow"],
    "variant": ["baseline", "candidate"],
    "tag": ["region=eu", "region=", "link=a=b", "region=mars"],
    "answer": ["step=refund", "step=a=b", "tone.urgent=true", "tone.urgent=false", "step=absent"],
    **{name: ["true", "false"] for name in ("unsure", "escalated", "audit", "labelled", "disagrees", "failed_over")},
}


def random_entry(chance):
    pick = chance.choice
    connection, model = pick(["main", "spare"]), pick(["jev", "jev", "jev-echoed"])
    attempts = [attempt(pick([0, 7]), "older", "main", outcome="invalid_response")] * (model == "jev" and pick([0, 1]))
    attempts.append(attempt(pick([1000, 1000, None]), model, connection, estimate=pick([0, 3])))
    fields = {}
    if chance.random() < 0.1:
        fields = {"error": ErrorBody("upstream", "unavailable", "Down.")}
    elif chance.random() < 0.2:
        fields = {"escalated": ["step"], "escalated_to": Source("strong", "big")}
        attempts.append(attempt(50_000, "big", "strong", escalation=True))
    return entry(
        chance.uniform(0, HOURS),
        step=pick(["refund", "lookup", "a=b"]),
        urgent=pick([True, False]),
        attempts=attempts,
        saved=pick([0, 5]),
        workspace=pick(["support", "sales"]),
        schema=pick(["next-step@1", "next-step@10", "next-steps@1", None]),
        api=pick(TEXTS["api"]),
        key=pick(["app", "agent"]),
        model=model,
        counted_model="jev",
        connection=connection,
        passed_over=["main"] if connection == "spare" else [],
        run=pick([None, *TEXTS["run"]]),
        subject=pick([None, "ann", "Ann"]),
        purpose=pick(["live", "live", "batch", "shadow"]),
        variant=pick([None, *TEXTS["variant"]]),
        tags=pick([{}, {"region": "eu"}, {"region": "", "link": "a=b"}]),
        unsure=[] if "error" in fields else pick([[], ["step"]]),
        audit=pick([True, False]),
        **fields,
    )


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def ledger(request, tmp_path_factory):
    """A connection, its entries newest first, and the labels of `step` by decision."""
    chance = random.Random(7)
    entries = [random_entry(chance) for _ in range(300)]
    rows = [to_row(made) for made in entries]
    labellable = [made.record.id for made in entries if made.values and made.record.purpose != "shadow"]
    labels = {name: chance.choice(["refund", "lookup", None]) for name in labellable[:30]}
    with opened(empty_url(request.param, tmp_path_factory.mktemp("ledger"))) as connection:
        for batch in (rows[:200], rows[100:] + rows[-5:], rows):  # as when a spool is replayed
            store(connection, not_yet_stored(connection, batch))
        for name, label in labels.items():
            add_labels(connection, None, name, {"step": label}, "ann")
        yield connection, sorted(entries, key=lambda made: made.record.id, reverse=True), labels


def texts_that_find(made, labels):
    record = made.record
    flags = {
        "unsure": record.unsure,
        "escalated": record.escalated,
        "audit": record.audit,
        "failed_over": record.passed_over,
        "labelled": record.id in labels,
        "disagrees": labels.get(record.id) not in (None, made.values.get("step")),
    }
    return {
        *((name, getattr(record, name)) for name in TEXTS if isinstance(getattr(record, name, None), str)),
        *((name, label_text(bool(value))) for name, value in flags.items()),
        *(("tag", f"{name}={value}") for name, value in record.tags.items()),
        *(("answer", f"{name}={label_text(value)}") for name, value in made.values.items()),
        *(("connection", attempt.connection) for attempt in record.attempts),
        ("labelled_by", "ann" if record.id in labels else None),
        ("schema", (record.schema or "").partition("@")[0]),
        ("outcome", record.error.code if record.error else "ok"),
        ("model", made.counted_model),
        ("model", record.escalated_to and record.escalated_to.model),
    }


def random_window(chance, limit):
    hours = sorted(chance.choice([chance.uniform(-5, HOURS), 24 * chance.randrange(12)]) for _ in range(2))
    return Window(limit, None, *(chance.choice([None, MIDNIGHT + timedelta(hours=hour)]) for hour in hours))


def seen(entries, workspace, window):
    since, until = window.since or MIDNIGHT, window.until or MIDNIGHT + timedelta(hours=HOURS)
    return [
        made for made in entries if workspace in (None, made.record.workspace) and since <= made.record.time < until
    ]


def every_item(read, window):
    """Through pages of the window's limit."""
    found = pages(lambda rest: read(replace(rest, limit=window.limit)), replace(window, limit=10**6))
    return [item for page in found for item in page.items]


@pytest.mark.parametrize("common_from", [5000, 2])
def test_every_filter_alone_and_in_combination_finds_exactly_its_decisions(ledger, common_from, monkeypatch):
    monkeypatch.setattr("gateway.store.reading.search._COUNTED_AT_MOST", common_from)
    (connection, entries, labels), chance = ledger, random.Random(1)
    alone = [[(name, text)] for name, texts in TEXTS.items() for text in texts]
    combined = [[(name, chance.choice(TEXTS[name])) for name in chance.sample([*TEXTS], 2 + n % 2)] for n in range(40)]
    texts, found_some = {made.record.id: texts_that_find(made, labels) for made in entries}, 0
    pairs = [[("tag", "region=eu"), ("answer", "tone.urgent=true"), *other] for other in alone[::3]]
    for given in [[], *alone, *combined] if common_from > 2 else pairs:
        workspace, window = chance.choice([None, "support"]), random_window(chance, 60)
        expected = [
            made.record.id
            for made in seen(entries, workspace, window)
            if set(given) <= texts[made.record.id] and (made.record.purpose != "shadow" or "purpose" in dict(given))
        ]
        found = every_item(partial(search, connection, workspace, read_filters(given)), window)
        assert [record.id for record in found] == expected, given
        found_some += bool(expected)
    assert found_some > (50 if common_from > 2 else 5)


def charges(made):
    record = made.record
    first = made.bill.attempts[-2 if record.escalated else -1]
    yield "jev", record.connection, {"decisions": 1, "savedUsd": made.bill.saved, "unpriced": first.cost is None}
    for call in made.bill.attempts:
        if call.cost:
            yield "jev" if call is first else call.model, call.connection, {"costUsd": call.cost}


def test_usage_by_any_things_counts_each_attempt_under_its_own_model(ledger):
    (connection, entries, _), chance = ledger, random.Random(2)
    for asked in [*([name] for name in GROUPINGS), *(chance.sample(GROUPINGS, 3) for _ in range(10))]:
        workspace, window = chance.choice([None, "support"]), random_window(chance, 40)
        by, sums = read_grouping([",".join(asked)], workspace), defaultdict(Counter)
        for made in seen(entries, workspace, window):
            for model, connection_name, amounts in charges(made):
                own = {
                    "day": f"{made.record.time:%F}",
                    "month": f"{made.record.time:%Y-%m}",
                    "model": model,
                    "connection": connection_name,
                }
                sums[tuple(own.get(name) or getattr(made.record, name) for name in by)].update(amounts)
        items = every_item(partial(usage, connection, workspace, by), window)
        assert len(items) == len(sums), by
        for item in items:
            expected = sums[tuple(item[name] for name in by)]
            assert (item["decisions"], item["unpriced"]) == (expected["decisions"], expected["unpriced"]), by
            assert (item["costUsd"], item["savedUsd"]) == (to_usd(expected["costUsd"]), to_usd(expected["savedUsd"]))


def test_keys_of_one_name_are_kept_apart_and_budgets_count_estimates(ledger):
    connection, entries, _ = ledger
    items = usage(connection, None, read_grouping(["key"], None), Window()).items
    assert [(item["key"], item["workspace"]) for item in items[2:]] == [("app", "sales"), ("app", "support")]
    bills = [made.bill for made in entries if made.record.workspace == "sales"]
    assert spending(connection, MIDNIGHT.date())["sales"] == sum(bill.known_cost + bill.estimated for bill in bills)


@pytest.mark.parametrize(("first", "last", "step", "points"), [(5, 53, 1, 48), (7, 271, 24, 12)])
def test_a_timeline_has_every_hour_or_day_and_counts_only_the_money_of_shadows(ledger, first, last, step, points):
    connection, entries, _ = ledger
    window = Window(since=MIDNIGHT + timedelta(hours=first), until=MIDNIGHT + timedelta(hours=last))
    found, paid = timeline(connection, "support", window.since, window.until), seen(entries, "support", window)
    records = [made.record for made in paid if made.record.purpose != "shadow"]
    assert (found.step, len(found.points)) == (timedelta(hours=step), points)
    assert [point.decisions for point in found.points] == [
        sum(point.start <= record.time < point.start + found.step for record in records) for point in found.points
    ]
    total = found.total
    assert total.cost_usd == to_usd(sum(made.bill.known_cost for made in paid))
    assert (total.failed, total.unsure, total.escalated) == tuple(
        sum(bool(getattr(record, name)) for record in records) for name in ("error", "unsure", "escalated")
    )
    assert 100 < total.p50_ms < total.p99_ms <= 150  # each took 120 ms


@pytest.mark.parametrize(
    "given",
    [
        [("unsure", "maybe")],
        [("outcome", "fine")],
        [("subject", "")],
        [("key", "a\0")],
        [("tag", "region")],
        [("answer", "=refund")],
        [("model", "a"), ("model", "b")],
        [("tag", f"a={number}") for number in range(17)],
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused_by_name(given):
    with pytest.raises(GatewayError, match=f"`{given[0][0]}`"):
        read_filters(given)
