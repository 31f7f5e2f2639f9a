import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import gxgbench
from gxgbench_scenarios import Additive, Noise, Wu
from gxgbench_scenarios.outcomes import Disease, solve_logistic_intercept
from tests.support.scenarios import build_true_design, compute_genetic_values, draw_data, get_true_effects


def test_cox_regression_recovers_effects():
    data = draw_data(Wu(p=5, n=4000, mains=3, pairs=2, family="cox"))
    table = pd.DataFrame(build_true_design(data)).assign(time=data.y["time"], event=data.y["event"])
    model = CoxPHFitter().fit(table, "time", "event")
    assert (np.abs(model.params_ - get_true_effects(data)) < 3.5 * model.standard_errors_).all()


# At 30,000 samples, the default penalty of LogisticRegression is negligible.
@pytest.mark.parametrize(
    ("family", "model"), [("binomial", LogisticRegression()), ("poisson", PoissonRegressor(alpha=0))]
)
def test_glm_recovers_effects(family, model):
    data = draw_data(Wu(p=5, n=30_000, mains=3, pairs=2, family=family))
    model.fit(build_true_design(data), data.y)
    np.testing.assert_allclose(model.coef_.ravel(), get_true_effects(data), rtol=0.1)


@pytest.mark.parametrize("scenario_class", [Wu, Noise])
@pytest.mark.parametrize("proportion", [0.2, 0.8])
def test_censoring_and_prevalence_match_parameters(scenario_class, proportion):
    survival_data = draw_data(scenario_class(p=20, n=20_000, family="cox", censoring=proportion))
    assert 1 - survival_data.y["event"].mean() == pytest.approx(proportion, abs=0.01)
    binary_data = draw_data(scenario_class(p=20, n=20_000, family="binomial", prevalence=proportion))
    assert binary_data.y.mean() == pytest.approx(proportion, abs=0.01)


@pytest.mark.parametrize(
    ("family", "noise_variance"),
    [("binomial", np.pi**2 / 3), ("cox", np.pi**2 / 6), ("poisson", np.log(1.05))],
)
def test_heritability_is_on_scale_of_linear_predictor(family, noise_variance):
    data = draw_data(Additive(n_test=0, p=20, family=family, heritability=0.4))
    genetic_variance = compute_genetic_values(data).var()
    assert genetic_variance / (genetic_variance + noise_variance) == pytest.approx(0.4)


def test_noise_df_gives_t_distribution_with_unit_variance():
    y = draw_data(Noise(n=20_000, p=1, noise_df=3)).y
    assert stats.kstest(y, stats.t(3, scale=3**-0.5).cdf).pvalue > 0.001


@pytest.mark.parametrize("scale", [0, 1, 1e4])
@pytest.mark.parametrize("mean_probability", [0.001, 0.3, 0.999])
def test_logistic_intercept_attains_mean_probability(scale, mean_probability):
    log_odds = scale * np.random.default_rng(0).normal(size=200)
    intercept = solve_logistic_intercept(log_odds, mean_probability)
    assert expit(log_odds + intercept).mean() == pytest.approx(mean_probability, rel=1e-9)


def test_disease_rejects_values_outside_unit_interval():
    with pytest.raises(gxgbench.InputError, match="range from -1 to 2"):
        Disease().draw(np.random.default_rng(0), np.array([-1.0, 2.0]))
