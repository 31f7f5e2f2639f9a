"""Helpers for tests that draw data from scenarios."""

from itertools import chain

import numpy as np


def draw_data(scenario, seed=0):
    """Return the replicate that `scenario` draws from a generator with `seed`."""
    return scenario.draw(np.random.default_rng(seed))


def list_causal_columns(data):
    """Return the sorted indices of the columns in the true terms of `data`."""
    return sorted(set(chain(*data.truth.terms)))


def build_true_design(data, column_means=0.0):
    """Return one column per true term of `data`: the product of its genes minus `column_means`."""
    centered_X = data.X - column_means
    return np.column_stack([centered_X[:, term].prod(axis=1) for term in data.truth.terms])


def get_true_effects(data):
    """Return the effects of the true terms of `data`, in the order of the terms."""
    return np.array([data.truth.effects[term] for term in data.truth.terms])


def compute_genetic_values(data, column_means=0.0):
    """Return the linear predictor of the training samples of `data`, without the intercept."""
    return build_true_design(data, column_means) @ get_true_effects(data)
