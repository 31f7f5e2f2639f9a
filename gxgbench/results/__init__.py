"""Loading, scoring and merging of stored results."""
