"""People answering what the models could not, and labelling audits: the queue, and the callers who wait on it."""
