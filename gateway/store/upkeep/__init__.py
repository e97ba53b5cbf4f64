"""Work on what is already stored: indexing old rows, retention, erasure, backups and copies."""
