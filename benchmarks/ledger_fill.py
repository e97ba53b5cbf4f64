"""Filling a ledger with a month of made-up decisions, through the statements that the gateway writes with."""

import random
import time
from datetime import UTC, datetime
from itertools import islice

import click
import msgspec
from sqlalchemy import make_url

from benchmarks import workload
from gateway.domain.calls import Attempt, Bill
from gateway.domain.entries import Entry
from gateway.domain.errors import ErrorBody
from gateway.domain.questions import QuestionSet
from gateway.domain.records import AnswerMeta, DecisionRecord, LabelRecord, id_prefix
from gateway.store.database import migrate, open_database
from gateway.store.rows.row import Row, json_text, to_row
from gateway.store.rows.storing import store
from gateway.store.tables import DAY_US
from providers import Question

DAYS = 30
STEPS_IN_A_RUN = 20
SUBJECTS = 50_000

_COST = 16_800_000
_ROWS_PER_COMMIT = 2000
_QUESTIONS = QuestionSet(msgspec.convert(workload.QUESTIONS, dict[str, Question]))
_SCHEMAS = ["next-step@1"] * 6 + [f"schema-{number}@1" for number in range(4)]
_STEPS = [*workload.OPTIONS]


def fill(url: str, count: int) -> None:
    """Four in five decisions are in `team-0`, and the rest in `team-1` and `team-2`.

    Each has a subject and a tag, and half are in a run. 20% are cache hits, 10% unsure and 1% failed. 2% are drawn
    for audit, with their state, and most of those are labelled.
    """
    engine = open_database(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    migrate(engine)
    chance, first = random.Random(1), time.time_ns() // 1000 - DAYS * DAY_US
    rows = (_row(number, first + number * DAYS * DAY_US // count, chance) for number in range(count))
    while batch := list(islice(rows, _ROWS_PER_COMMIT)):
        with engine.begin() as connection:
            store(connection, batch)
    engine.dispose()


def _row(number: int, time_us: int, chance: random.Random) -> Row:
    entry = _entry(number, time_us, chance)
    row, record = to_row(entry, with_questions=number % 100 == 0), entry.record
    if record.audit and chance.random() < 0.8:
        right = entry.values | ({"step": chance.choice(_STEPS)} if chance.random() < 0.04 else {})
        row.labels = json_text({name: LabelRecord(value, "app", record.time) for name, value in right.items()})
    return row


def _entry(number: int, time_us: int, chance: random.Random) -> Entry:
    kind, run = chance.random(), number // STEPS_IN_A_RUN
    failed, hit, unsure = kind < 0.01, kind > 0.8, chance.random() < 0.1
    connection, seconds = f"connection-{int(kind < 0.05)}", 0.0005 if hit else chance.lognormvariate(-2, 0.5)
    bill = Bill(saved=_COST * hit)
    if not hit:
        attempt = Attempt(connection=connection, model=workload.MODEL, outcome="ok", seconds=seconds, cost=_COST)
        bill.add(msgspec.structs.replace(attempt, outcome="unavailable", cost=0) if failed else attempt)
    step, sure = chance.choice(_STEPS), round(chance.uniform(0.4, 0.69) if unsure else chance.uniform(0.7, 0.99), 2)
    shares = dict.fromkeys(_STEPS, round((1 - sure) / 3, 4)) | {step: sure}
    values = {} if failed else {"step": step, "urgent": False}
    meta = {"step": AnswerMeta(confidence=sure, probabilities=shares), "urgent": AnswerMeta(probability=0.1)}
    audit = not failed and chance.random() < 0.02
    record = DecisionRecord(
        kind="hashbrown.decision",
        version=1,
        value=values or None,
        meta=None if failed else meta,
        unsure=["step"] if unsure and not failed else [],
        usage=bill.usage,
        cost_usd=bill.cost_usd,
        cache="hit" if hit else "miss",
        id=f"{id_prefix(time_us)}{number:012x}",
        schema=chance.choice(_SCHEMAS),
        connection=connection,
        model=workload.MODEL,
        time=datetime.fromtimestamp(time_us / 1e6, UTC),
        workspace=f"team-{max(0, run % 10 - 7)}",
        key="app" if run % 3 else "agent",
        run=f"run-{run}" if run % 2 else None,
        api="decide" if run % 7 else "mcp",
        fingerprint=_QUESTIONS.fingerprint,
        state_digest=f"{chance.getrandbits(256):064x}",
        attempts=[attempt.record(0) for attempt in bill.attempts],
        latency_ms=round(seconds * 1000, 2),
        error=ErrorBody("upstream", "unavailable", "No connection answered.") if failed else None,
        feedback=None,
        branch=None,
        status=None,
        subject=f"customer-{run % SUBJECTS}",
        tags={"region": "eu" if run % 4 else "us"},
        thresholds=dict.fromkeys(values, 0.7),
        audit=audit,
        state=msgspec.Raw(msgspec.json.encode(workload.message(number))) if audit else msgspec.UNSET,
    )
    return Entry(
        record=record, time_us=time_us, questions=_QUESTIONS, values=values, bill=bill, counted_model=workload.MODEL
    )


@click.command(help=__doc__)
@click.argument("url")
@click.option("--rows", default=1_000_000)
def main(url: str, rows: int) -> None:
    fill(url, rows)


if __name__ == "__main__":
    main()
