"""The life of a decision and its parts. Start at `pipeline.py`. No web framework and no provider names here."""
