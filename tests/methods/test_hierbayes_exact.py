"""The prior and the sampler, compared with an enumeration of all models.

The reference computations are written independently, from the formulas in docs/methods/hierbayes.md.
"""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import betaln, logsumexp
from scipy.stats import qmc

from gxgbench import survival
from gxgbench_methods import HierBayes
from gxgbench_methods.hierbayes.prior import (
    build_log_prior_table,
    compute_log_model_prior,
    compute_log_prior_odds,
)
from gxgbench_methods.hierbayes.state import (
    NO_GENE,
    SLOT_COUNT,
    PosteriorSpec,
    create_null_state,
    update_counts,
)
from gxgbench_methods.solvers.likelihoods import encode_outcome

PRIOR_GENE_COUNT = 4


def standardize_columns(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def compute_residuals(fixed_columns, values):
    return values - fixed_columns @ np.linalg.lstsq(fixed_columns, values)[0]


def list_terms(p):
    return [(gene,) for gene in range(p)] + list(combinations(range(p), 2))


def list_models(p):
    terms = list_terms(p)
    return [model for size in range(len(terms) + 1) for model in combinations(terms, size)]


def encode_term(term):
    return term if len(term) == 2 else (term[0], NO_GENE)


def create_state(spec, model):
    """Create the sampler's state for the terms of `model`, without fixed columns and without a fit."""
    state = create_null_state(spec, np.zeros((0, spec.genes.shape[1])), fixed_precision=1.0)
    for slot, term in enumerate(model):
        state.terms[slot] = encode_term(term)
    state.counts[SLOT_COUNT] = len(model)
    update_counts(state, spec.fixed_count)
    return state


def compute_reference_log_prior(model, p):
    """Compute the log prior of the terms of `model` among those of `p` genes."""

    def compute_log_subset_prior(subset_size, candidate_count, b):
        return betaln(1 + subset_size, b + candidate_count - subset_size) - betaln(1, b)

    main_genes = {term[0] for term in model if len(term) == 1}
    log_prior = compute_log_subset_prior(len(main_genes), p, 1 + p)
    for parent_count in range(3):
        pairs = [pair for pair in combinations(range(p), 2) if len(main_genes & set(pair)) == parent_count]
        b = 1 + (len(main_genes) / 2 if parent_count == 2 else len(pairs))
        log_prior += compute_log_subset_prior(len(set(pairs) & set(model)), len(pairs), b)
    return log_prior


def draw_slab_parameters(max_variance, point_count):
    """Draw quasi-random variances and means of the two slabs, in standard errors, and their log weights."""
    points = qmc.Sobol(4, seed=0).random(point_count)
    # The inverse transform of truncated Pareto distributions, for two variances and two means.
    min_tail_probabilities = np.repeat([(max_variance / 4) ** -0.25, 1 / (1 + np.sqrt(max_variance) / 2)], 2)
    tail_probabilities = 1 - points * (1 - min_tail_probabilities)
    variances = 4 * tail_probabilities[:, :2] ** -4
    means = 2 * (1 / tail_probabilities[:, 2:] - 1)
    log_weights = -(np.diff(np.log(variances))[:, 0] ** 2) / (2 * 1.5**2)
    return variances, means, log_weights


def fit_gaussian_models(y, fixed_columns, columns, prior_means, prior_precisions):
    """Return the log marginal likelihood and the effects for each row of the two prior arrays."""
    y = compute_residuals(fixed_columns, y)
    columns = compute_residuals(fixed_columns, columns)
    hessians = columns.T @ columns + prior_precisions[:, None] * np.eye(columns.shape[1])
    gradients = columns.T @ y + prior_precisions * prior_means
    effects = np.linalg.solve(hessians, gradients[..., None])[..., 0]
    penalized_rss = y @ y + np.sum(prior_precisions * prior_means**2 - effects * gradients, axis=1)
    log_determinant_ratios = np.log(prior_precisions).sum(axis=1) - np.linalg.slogdet(hessians).logabsdet
    residual_df = len(y) - fixed_columns.shape[1]
    return (log_determinant_ratios - residual_df * np.log(penalized_rss)) / 2, effects


def compute_likelihood_derivatives(y, family, eta, design):
    """Return the log likelihood, its gradient and its negative Hessian for each row of `eta`."""
    outer_products = np.einsum("ia,ib->iab", design, design)
    if family == "cox":
        risk_sets = (y["time"] >= y["time"][y["event"], None]).astype(float)
        risk_sums = np.exp(eta) @ risk_sets.T
        risk_set_means = (np.exp(eta)[:, None] * risk_sets) @ design / risk_sums[..., None]
        expected_events = np.exp(eta) * (1 / risk_sums @ risk_sets)
        hessians = np.tensordot(expected_events, outer_products, 1) - risk_set_means.mT @ risk_set_means
        log_likelihoods = eta @ y["event"] - np.log(risk_sums).sum(axis=1)
        return log_likelihoods, (y["event"] - expected_events) @ design, hessians
    if family == "binomial":
        cumulants = np.logaddexp(0, eta)
        means = np.exp(eta - cumulants)
        weights = means * (1 - means)
    else:
        cumulants = means = weights = np.exp(eta)
    return eta @ y - cumulants.sum(axis=1), (y - means) @ design, np.tensordot(weights, outer_products, 1)


def fit_laplace_models(y, family, fixed_columns, columns, prior_means, prior_precisions):
    """Return the Laplace log marginal likelihood and the effects for each row of the two prior arrays."""
    design = np.hstack((fixed_columns, columns))
    fixed_count = fixed_columns.shape[1]
    padding = ((0, 0), (fixed_count, 0))
    prior_means = np.pad(prior_means, padding)
    prior_precisions = np.pad(prior_precisions, padding, constant_values=0.01)
    beta = np.zeros_like(prior_means)
    step = np.ones(1)
    while np.abs(step).max(initial=0) > 1e-3:
        eta = beta @ design.T
        log_likelihoods, gradients, hessians = compute_likelihood_derivatives(y, family, eta, design)
        hessians += prior_precisions[:, None] * np.eye(design.shape[1])
        gradients -= prior_precisions * (beta - prior_means)
        step = np.linalg.solve(hessians, gradients[..., None])[..., 0]
        beta += step / np.maximum(np.abs(step).max(axis=1, initial=0), 1)[:, None]
    log_priors = np.sum(np.log(prior_precisions) - prior_precisions * (beta - prior_means) ** 2, axis=1) / 2
    return log_likelihoods + log_priors - np.linalg.slogdet(hessians).logabsdet / 2, beta[:, fixed_count:]


def compute_null_information(y, family):
    """Compute the Fisher information of one standardized effect in the null model without covariates."""
    if family == "cox":
        return y["event"].sum()
    if family == "poisson":
        return y.sum()
    return len(y) * y.var() if family == "binomial" else len(y)


def enumerate_posterior(genes, covariates, y, family, max_terms):
    """Return each term's inclusion probability, and the posterior mean of its effect on the data's scale."""
    n, p = genes.shape
    terms = list_terms(p)
    products = np.column_stack([(genes - genes.mean(axis=0))[:, term].prod(axis=1) for term in terms])
    intercept = np.ones((n, 0 if family == "cox" else 1))
    fixed_columns = np.hstack((intercept, standardize_columns(covariates)))
    information = compute_null_information(y, family)
    if family == "gaussian":
        outcome_scale = compute_residuals(fixed_columns, y).std()
        slab_variances, slab_means, log_weights = draw_slab_parameters(1e7, 1024)
    else:
        outcome_scale = 1
        slab_variances, slab_means, log_weights = draw_slab_parameters(2.5**2 * information, 512)

    log_posteriors = []
    inclusion_masks = []
    mean_effects = []
    for signs in map(np.array, product((0, -1, 1), repeat=len(terms))):
        mask = signs != 0
        model = [terms[index] for index in np.flatnonzero(mask)]
        if len(model) > max_terms:
            continue
        slab_indices = [len(term) - 1 for term in model]
        columns = standardize_columns(products)[:, mask]
        prior_means = signs[mask] * slab_means[:, slab_indices] * outcome_scale / np.sqrt(information)
        prior_precisions = information / slab_variances[:, slab_indices]
        if family == "gaussian":
            log_marginals, effects = fit_gaussian_models(
                y, fixed_columns, columns, prior_means, prior_precisions
            )
        else:
            log_marginals, effects = fit_laplace_models(
                y, family, fixed_columns, columns, prior_means, prior_precisions
            )
        log_marginal = logsumexp(log_marginals + log_weights)
        standardized_effects = np.zeros(len(terms))
        standardized_effects[mask] = np.exp(log_marginals + log_weights - log_marginal) @ effects
        log_posteriors.append(log_marginal + compute_reference_log_prior(model, p) - len(model) * np.log(2))
        inclusion_masks.append(mask)
        mean_effects.append(standardized_effects / products.std(axis=0))
    probabilities = np.exp(log_posteriors - logsumexp(log_posteriors))
    return probabilities @ inclusion_masks, probabilities @ mean_effects


@pytest.fixture
def prior_spec():
    """A specification whose prior admits every model of `PRIOR_GENE_COUNT` genes. Its data are unused."""
    return PosteriorSpec(
        genes=np.zeros((PRIOR_GENE_COUNT, 3)),
        outcome=encode_outcome(np.zeros(3), "gaussian"),
        fixed_count=0,
        residual_df=3.0,
        log_prior_table=build_log_prior_table(PRIOR_GENE_COUNT, len(list_terms(PRIOR_GENE_COUNT))),
        null_information=3.0,
        max_log_variance=3.0,
    )


def test_model_prior_sums_to_one_and_matches_formula(prior_spec):
    models = list_models(PRIOR_GENE_COUNT)
    log_priors = [
        compute_log_model_prior(prior_spec.log_prior_table, create_state(prior_spec, model).counts)
        for model in models
    ]
    assert logsumexp(log_priors) == pytest.approx(0, abs=1e-10)
    expected = [compute_reference_log_prior(model, PRIOR_GENE_COUNT) for model in models]
    assert log_priors == pytest.approx(expected, abs=1e-10)


def test_prior_odds_equal_ratio_of_model_priors(prior_spec):
    log_priors = {
        frozenset(model): compute_reference_log_prior(model, PRIOR_GENE_COUNT)
        for model in list_models(PRIOR_GENE_COUNT)
    }
    for model in log_priors:
        state = create_state(prior_spec, model)
        for term in list_terms(PRIOR_GENE_COUNT):
            log_odds = compute_log_prior_odds(prior_spec, state, *encode_term(term), term in model)
            expected = log_priors[model | {term}] - log_priors[model - {term}]
            assert log_odds == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("family", "p", "covariate_count", "max_terms"),
    [
        ("gaussian", 3, 0, 6),
        ("gaussian", 4, 1, 3),
        ("binomial", 3, 0, 3),
        ("poisson", 3, 0, 2),
        ("cox", 3, 0, 2),
    ],
)
def test_sampler_matches_enumeration(family, p, covariate_count, max_terms):
    rng = np.random.default_rng(1)
    n = 50
    X = rng.normal(size=(n, p + covariate_count))
    X[:, 1] = 0.5 * X[:, 1] - 0.85 * X[:, 0]  # A negative correlation exercises swaps that change signs.
    X[:, p:] += 0.5 * X[:, 2:3]
    eta = 0.35 * X[:, 0] + 0.4 * X[:, 0] * X[:, 2] + X[:, p:].sum(axis=1)
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": (2.5 * eta + rng.logistic(size=n) > 0).astype(float),
        "poisson": rng.poisson(np.exp(eta)).astype(float),
        "cox": survival(rng.random(n) < 0.8, np.round(rng.exponential(np.exp(-1.3 * eta)), 1)),
    }[family]
    probabilities, mean_effects = enumerate_posterior(X[:, :p], X[:, p:], y, family, max_terms)
    assert np.sum((probabilities > 0.05) & (probabilities < 0.95)) >= 3

    covariates = range(p, p + covariate_count)
    model = HierBayes(family=family, covariates=covariates, max_terms=max_terms, chains=16, effort=16)
    model.fit(X, y)
    assert [model.importances_[term] for term in list_terms(p)] == pytest.approx(probabilities, abs=0.015)
    conditional_effects = dict(zip(list_terms(p), mean_effects / probabilities, strict=True))
    expected_effects = {term: conditional_effects[term] for term in model.selected_}
    assert model.effects_ == pytest.approx(expected_effects, rel=0.02)
