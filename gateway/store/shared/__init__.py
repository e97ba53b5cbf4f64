"""The cache, rate limits and spending that replicas share: in Redis, or in one process."""
