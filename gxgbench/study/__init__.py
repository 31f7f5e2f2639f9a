"""Study configuration and planning."""
