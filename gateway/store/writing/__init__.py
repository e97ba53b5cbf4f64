"""Taking records from the pipeline to the database, so that none is lost and none is stored twice."""
