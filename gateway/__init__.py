"""Decide Gateway: the service. Its public surface is HTTP, config files and commands, not these modules."""
