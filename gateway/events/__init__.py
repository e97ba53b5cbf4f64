"""Telling others what has happened: the events that the gateway notices itself, and sending events to webhooks."""
