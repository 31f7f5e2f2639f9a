import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error

import gxgbench
from gxgbench_methods import PTensor
from gxgbench_methods.ptensor.blocks import update_block
from gxgbench_methods.ptensor.expansion import TermExpansion
from gxgbench_methods.ptensor.initialization import Initializer
from gxgbench_methods.ptensor.relaxation import BlockRelaxation
from gxgbench_methods.solvers.likelihoods import encode_outcome
from gxgbench_methods.solvers.penalties import LASSO, PENALTIES
from gxgbench_scenarios import Wu
from tests.methods.problems import FAMILIES, TRUTH, compute_kkt_violation, make_design, simulate_problem
from tests.support.scenarios import build_true_design, draw_data


class ReferenceProblem:
    """The stored block updates of the authors' code, and our update under that code's conventions.

    It has no intercept, its own rule for constant columns, and glmnet's rescaling of lambda.
    """

    def __init__(self, reference_directory, family):
        table = pd.read_csv(reference_directory / "ptensor/data.csv")
        self.reference = json.loads((reference_directory / f"ptensor/{family}.json").read_text())
        self.family = family
        self.w = np.vstack((np.ones(len(table)), table.iloc[:, :20].to_numpy().T)).copy()
        y = gxgbench.survival(table["status"], table["time"]) if family == "cox" else table["y"].to_numpy()
        self.outcome = encode_outcome(y, family)

    def update_factor(self, previous_factor, fixed_factor):
        """Return the update of `previous_factor` given `fixed_factor`. Both have the shape (rank, 1 + p)."""
        projection = fixed_factor @ self.w
        columns = projection[:, None, :] * self.w
        is_variable = columns.var(axis=2, ddof=1) / (np.abs(columns.mean(axis=2)) + 1e-100) > 0.01
        is_offset = ~is_variable & (columns.sum(axis=2) != 0) & (self.family == "gaussian")
        offset_entries = np.where(is_offset, previous_factor, 0.0)
        outcome = self.outcome._replace(y=self.outcome.y - np.einsum("rj,rji->i", offset_entries, columns))
        factor = np.zeros(previous_factor.shape)
        entries = np.argwhere(is_variable).copy()
        lam = self.reference["lambda"] * is_variable.sum() / is_variable[:, 1:].sum()
        base_columns = np.zeros((0, self.w.shape[1]))
        for _ in range(2):  # One call limits the number of Newton steps.
            update_block(
                outcome,
                self.w,
                base_columns,
                np.zeros(0),
                factor,
                projection,
                entries,
                lam,
                0.0,
                LASSO,
                1e-11,
            )
        return factor + offset_entries


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_block_updates_match_reference_implementation(reference_directory, family):
    problem = ReferenceProblem(reference_directory, family)
    assert len(problem.reference["steps"]) >= 4
    for step in problem.reference["steps"]:
        factor = problem.update_factor(np.array(step["before"]).T, np.array(step["other"]).T)
        np.testing.assert_allclose(factor.T, step["after"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_satisfies_kkt_conditions_and_expands_to_same_predictor(family):
    X, y = simulate_problem(family, n=150, p=200)
    design = make_design(X, y, family, covariates=[5])
    solver = BlockRelaxation(design, "lasso", tol=1e-7, max_sweeps=2000)
    initializer = Initializer(design, seed=0)
    fit = solver.make_null_fit()
    for _ in range(2):
        fit = solver.fit_factors(next(initializer.generate_starts(fit)), 0.1)
    assert fit.converged
    projections = fit.factors @ solver.w
    expected_eta = fit.base_coefficients @ design.base_columns + projections.prod(axis=0).sum(axis=0)
    np.testing.assert_allclose(fit.eta, expected_eta, atol=1e-8)
    for projection, entries in zip(projections[0], fit.factors[1], strict=True):
        if projection.any():
            columns = design.genes * projection
            gradients = columns @ fit.residual / design.n / columns.std(axis=1)
            assert compute_kkt_violation(gradients, entries[1:], 0.1) < 1e-5

    differences = TermExpansion(design, fit).build_step(0.0).compute_eta(design) - fit.eta
    np.testing.assert_allclose(differences, differences.mean() if family == "cox" else 0, atol=1e-8)


@settings(max_examples=12)
@given(
    family=strategies.sampled_from(FAMILIES),
    penalty=strategies.sampled_from(PENALTIES),
    seed=strategies.integers(0, 999),
    use_genotypes=strategies.booleans(),
)
def test_all_models_satisfy_strong_hierarchy(family, penalty, seed, use_genotypes):
    X, y = simulate_problem(family, n=60, p=10, seed=seed)
    if use_genotypes:
        X = np.digitize(X, [0, 1])
    method = PTensor(family=family, penalty=penalty, ranks=2, n_starts=2, random_state=seed).fit(X, y)
    for model in (*method.path_, method.selected_):
        assert all((gene,) in model for term in model for gene in term)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_strong_effects_are_selected(family, penalty):
    method = PTensor(family=family, penalty=penalty, ranks=(1, 2)).fit(*simulate_problem(family, n=300, p=20))
    assert set(method.selected_) >= TRUTH
    assert len(method.selected_) <= 6


def test_pair_without_main_effects_is_selected_among_300_genes():
    X, noise = simulate_problem("gaussian", n=150, p=300, signal=0)
    method = PTensor(ranks=2).fit(X, 2 * X[:, 17] * X[:, 230] + noise)
    assert set(method.selected_) == {(17,), (230,), (17, 230)}


def compute_oracle_mse(data):
    """Return the test MSE of least squares on the true terms of `data`."""
    model = LinearRegression().fit(build_true_design(data), data.y)
    test_data = replace(data, X=data.X_test, y=data.y_test)
    return mean_squared_error(data.y_test, model.predict(build_true_design(test_data)))


def test_case_1_mean_accuracy_over_replicates_is_near_oracle():
    true_positive_counts = []
    mse_ratios = []
    for seed in range(5):
        data = draw_data(Wu(case=1, p=200), seed)
        method = PTensor().fit(data.X, data.y)
        assert len(method.path_[-1]) >= 100
        true_positive_counts.append(len(set(method.selected_) & set(data.truth.terms)))
        mse_ratios.append(
            mean_squared_error(data.y_test, method.predict(data.X_test)) / compute_oracle_mse(data)
        )
    assert np.mean(true_positive_counts) >= 23
    # The oracle's MSE is about 1.25. Omitting one true term adds about 0.6, which is a ratio of 1.5.
    assert np.mean(mse_ratios) < 1.5


def test_explicit_lambdas_give_one_step_each_and_max_sweeps_clears_converged():
    X, y = simulate_problem("gaussian")
    method = PTensor(ranks=[1, 3], lambdas=[0.1, 0.4], max_sweeps=1).fit(X, y)
    assert [(setting.lam, setting.rank) for setting in method.settings_] == [(0.4, 3), (0.1, 3)]
    assert method.predict_path(X).shape == (2, 100)
    assert not method.converged_
