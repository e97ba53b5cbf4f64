"""A replica reads only the changes that are new, and ends with what a fresh one would read."""

import random
from datetime import UTC, datetime

from sqlalchemy import delete, func, make_url, select

from gateway.domain.changes import ChangeKind, Changes
from gateway.store.changes import announce_changes, read_changes, record_change
from gateway.store.database import writing
from gateway.store.tables import changes
from gateway.workspaces.issued_keys import ISSUED_KEY, IssuedGrants, IssuedKey

OTHER = ChangeKind("other", int)


def test_following_changes_gives_the_keys_that_reading_them_afresh_gives(tmp_path):
    chance, known, grants = random.Random(1), Changes(), IssuedGrants()
    with writing(make_url(f"sqlite:///{tmp_path}/ledger.sqlite")) as engine, engine.begin() as ledger:
        for step in range(100):
            name, action = chance.choice("abcd"), chance.choice(["issue", "issue", "revoke", "other", "restore"])
            if action == "restore":  # to a backup that lacks the last change
                ledger.execute(
                    delete(changes).where(changes.c.number == ledger.scalar(select(func.max(changes.c.number))))
                )
                announce_changes(ledger)
            elif action == "other":
                known = read_changes(ledger, known)
                before = known.texts(ISSUED_KEY, "shop")
                record_change(ledger, OTHER, "shop", name, step)
                assert not before or read_changes(ledger, known).texts(ISSUED_KEY, "shop") is before
            else:
                key = IssuedKey(id="", digest=str(step), scopes=frozenset(), issued_at=datetime.now(UTC), issued_by="")
                record_change(ledger, ISSUED_KEY, "shop", name, key if action == "issue" else None)
            if chance.random() < 0.5:
                known, fresh = read_changes(ledger, known), read_changes(ledger)
                assert known.of(OTHER, "shop") == fresh.of(OTHER, "shop")
                assert grants.of("shop", known) == IssuedGrants().of("shop", fresh)
