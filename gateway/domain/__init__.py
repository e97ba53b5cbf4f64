"""Types and pure functions that every other folder shares. Nothing here does I/O."""
