"""Who may ask what, and how much they may spend."""
