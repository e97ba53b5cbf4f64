"""The ledger's tables. A new table, index or nullable column needs no migration: each start adds what is missing.

Money is in pico-dollars, and times count from 1970 (UTC). JSON is kept as text, which keeps its order. In a column
that is part of a key, "" stands for null.
"""

from gateway.store.tables.access import *
from gateway.store.tables.definition import *
from gateway.store.tables.notices import *
from gateway.store.tables.records import *
from gateway.store.tables.reviews import *
from gateway.store.tables.run_time import *

# Each release refuses a ledger with a higher revision, so this rises only when older ones can no longer use it safely.
REVISION = "2"
VERSION_TABLE = "decide_ledger_version"  # release 1.0 stops writing if `alembic_version` changes
