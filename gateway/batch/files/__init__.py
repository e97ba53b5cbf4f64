"""Tables in files: CSV, TSV, xlsx, JSON Lines and JSON arrays, read and written a row at a time."""
