"""Getting one valid answer from a list of connections. A workspace is known here only by its name."""
