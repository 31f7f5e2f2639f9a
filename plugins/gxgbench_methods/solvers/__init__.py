"""Likelihoods and optimizers that the methods share."""
