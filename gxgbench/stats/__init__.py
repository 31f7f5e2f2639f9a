"""Statistics computed from arrays."""
