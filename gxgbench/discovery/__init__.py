"""Plugin discovery and loading."""
