"""One call to one provider: making it, and checking its answers."""
