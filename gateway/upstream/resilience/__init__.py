"""What is done about a call that fails or is slow: retries, failover and hedges."""
