"""Hand-offs in the ledger. Whatever opens or ends one first takes its turn at the log, so each ends exactly once."""
