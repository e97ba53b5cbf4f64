"""Users' text in files that a spreadsheet will open."""


def as_inert_text(text: str) -> str:
    """A spreadsheet would run a CSV cell that opens like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
