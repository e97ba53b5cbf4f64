"""Storage: the ledger (SQLite or PostgreSQL), and the state that replicas share (in process or in Redis).

A server uses the ledger through `ledger.Ledger`, and a command through `snapshot.reading`. Below those:

- `rows` says how a decision is kept in the tables, the search index and the totals.
- `writing` takes records from the pipeline to the database, by way of the spool.
- `reading` has the queries.
- `upkeep` changes, deletes and copies what is already stored.
"""
