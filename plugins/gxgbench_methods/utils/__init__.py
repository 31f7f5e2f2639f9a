"""Utilities for compilation, bit sets, random numbers, standardization and top-k selection."""
