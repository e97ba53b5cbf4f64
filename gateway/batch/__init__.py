"""Deciding every row of a file. Evals read and run their cases with the same parts."""
