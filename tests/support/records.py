"""Made-up ledger rows, and empty databases to keep them in, for tests that need no gateway."""

import random
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import make_url

from gateway.domain.calls import Attempt, Bill
from gateway.domain.entries import Entry
from gateway.domain.question_format import ChoiceQuestion, YesNoQuestion, read_questions
from gateway.domain.records import AnswerMeta, DecisionRecord, id_prefix
from gateway.store.database import migrate, open_database
from gateway.store.reading.paging import microseconds
from gateway.store.rows.row import to_row
from tests.support.servers import Postgres

MIDNIGHT = datetime(2026, 11, 1, tzinfo=UTC)
QUESTIONS = read_questions(
    {"step": ChoiceQuestion("Which?", ["refund", "lookup", "a=b"]), "tone.urgent": YesNoQuestion("Is it urgent?")}
)


def empty_url(kind, folder):
    return f"sqlite:///{folder}/ledger.sqlite" if kind == "sqlite" else Postgres().url


@contextmanager
def opened(url, migrated=True):
    engine = open_database(make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    if migrated:
        migrate(engine)
    with engine.connect() as connection:
        yield connection
    engine.dispose()


def attempt(cost=1000, model="jev", connection="main", **fields):
    return Attempt(**{"outcome": "ok", "seconds": 0.1, **fields}, connection=connection, model=model, cost=cost)


def entry(hours=0, *, step="refund", urgent=False, attempts=None, saved=0, questions=QUESTIONS, **fields):
    """A decision made so many hours after `MIDNIGHT`. `fields` are its record's, or else the entry's own."""
    time, bill = MIDNIGHT + timedelta(hours=hours), Bill(saved=saved)
    for made in [attempt()] if attempts is None else attempts:
        bill.add(made)
    values = {} if fields.get("error") else {"step": step, "tone.urgent": urgent}
    own = {name: fields.pop(name) for name in Entry.__struct_fields__ if name in fields}
    usual = dict.fromkeys(("run", "error", "feedback", "branch", "status")) | {
        "id": f"{id_prefix(microseconds(time))}{random.getrandbits(48):012x}",
        "value": {"step": step, "tone": {"urgent": urgent}} if values else None,
        "meta": {name: AnswerMeta(confidence=0.9) for name in values} or None,
        "unsure": [],
        "state_digest": "0" * 64,
        "cache": "miss",
        "schema": "next-step@1",
        "connection": "main",
        "model": "jev",
        "workspace": "support",
        "key": "app",
        "api": "decide",
        "latency_ms": 120.0,
    }
    record = DecisionRecord(
        kind="hashbrown.decision",
        version=1,
        time=time,
        usage=bill.usage,
        cost_usd=bill.cost_usd,
        fingerprint=questions.fingerprint,
        attempts=[made.record(0) for made in bill.attempts],
        **usual | fields,
    )
    own = {"counted_model": record.model or ""} | own
    return Entry(record=record, time_us=microseconds(time), questions=questions, values=values, bill=bill, **own)


def row(*arguments, **fields):
    return to_row(entry(*arguments, **fields))
