"""Small simulated problems for the tests of the methods."""

import numpy as np
from scipy.special import expit

import gxgbench
from gxgbench.base.outcomes import FAMILIES as FAMILIES
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.estimator import Problem

TRUTH = {(0,), (1,), (2,), (0, 1)}
"""The terms that `simulate_problem` gives an effect."""


def draw_outcome(eta, family, rng, tied=False):
    """Draw an outcome of `family` from the linear predictor `eta`. `tied` rounds survival times."""
    if family == "gaussian":
        return eta + rng.normal(size=len(eta))
    if family == "binomial":
        return rng.binomial(1, expit(2 * eta)).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(1 + np.clip(eta / 2, -5, 5))).astype(float)
    time = rng.exponential(np.exp(-eta))
    return gxgbench.survival(rng.random(len(eta)) < 0.8, np.round(np.log(time)) if tied else time)


def simulate_problem(family, n=100, p=12, seed=0, signal=1.0, tied=False):
    """Return `n` samples of `p` normal genes, and an outcome with effects of size `signal` for `TRUTH`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    eta = signal * (X[:, 0] - X[:, 1] + X[:, 2] + X[:, 0] * X[:, 1])
    return X, draw_outcome(eta, family, rng, tied)


def make_design(X, y, family, covariates=(), **options):
    """Build a design in which every column of `X` outside `covariates` is a gene, even a constant one."""
    covariate_indices = np.array(covariates, dtype=int)
    gene_indices = np.setdiff1d(range(X.shape[1]), covariate_indices)
    return Design(Problem(X, y, family, gene_indices, covariate_indices), **options)


def compute_kkt_violation(slopes, coefficients, penalties):
    """Return the largest violation of the lasso's KKT conditions at `coefficients`."""
    inactive_violations = np.abs(slopes) - penalties
    active_violations = np.abs(slopes - penalties * np.sign(coefficients))
    return np.where(coefficients == 0, inactive_violations, active_violations).max(initial=0)
