"""Measurements on loopback, for Linux. docs/benchmarks.md has the method and the figures."""
