"""A document model and its output formats."""
