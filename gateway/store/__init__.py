"""Storage: the ledger (SQLite or PostgreSQL) and the state that replicas share (in process or Redis)."""
