"""Decisions as tools for agents, over plain HTTP and MCP."""
