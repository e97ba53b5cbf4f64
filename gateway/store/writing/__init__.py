"""Taking records from the pipeline to the database, so that none is lost and none is stored twice.

The `writer` gathers rows into batches, which the `committer` stores. While the database is down, rows go to the
`backlog` instead, and the `replayer` hands them to the committer once it is back. The writer and the backlog both keep
their rows in the `spool`, where the next process finds them after a kill.
"""
