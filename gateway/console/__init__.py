"""The web console: pages rendered on the server, from the same queries as the API."""
