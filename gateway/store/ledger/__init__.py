"""The ledger: every decision and its cost, written and read."""
