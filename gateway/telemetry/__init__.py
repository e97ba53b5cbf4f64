"""What ops see: the log and the metrics."""
