"""The queries. Each takes a connection, and a workspace or None for all of them."""
