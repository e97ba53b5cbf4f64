"""One module for each wire format in which a decision can be asked for."""
