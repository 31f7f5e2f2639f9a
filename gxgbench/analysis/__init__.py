"""Fitting and comparing methods on a user's data."""
