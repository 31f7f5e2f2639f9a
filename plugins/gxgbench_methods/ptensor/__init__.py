"""Penalized tensor regression (Wu, Huang and Ma 2018)."""
