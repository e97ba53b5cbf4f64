"""The life of a decision, whichever way it came in. Start at `decide.py`."""
