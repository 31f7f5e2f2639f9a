"""Regression tests of the products of all pairs of genes."""
