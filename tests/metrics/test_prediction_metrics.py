import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from gxgbench import Fit, survival

SURVIVAL_METRICS = ("cstat", "harrell_c", "uno_c")


@given(seed=st.integers(0, 1000))
def test_prediction_scores_match_scipy_and_scikit_learn_with_ties(bundled_scorer, seed):
    rng = np.random.default_rng(seed)
    predictions = rng.integers(1, 10, 60) / 10
    counts = rng.poisson(1.0, 60).astype(float)
    fit = Fit([], [], predictions=predictions)
    scores, _ = bundled_scorer(fit, family="poisson", y=counts)
    assert scores["rank_corr"] == pytest.approx(stats.spearmanr(counts, predictions).statistic)
    assert scores["mse"] == pytest.approx(metrics.mean_squared_error(counts, predictions))
    assert scores["deviance"] == pytest.approx(metrics.mean_poisson_deviance(counts, predictions))
    labels = (counts > 0).astype(float)
    scores, _ = bundled_scorer(fit, family="binomial", y=labels)
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(labels, predictions))
    assert scores["deviance"] == pytest.approx(2 * metrics.log_loss(labels, predictions))
    assert scores["error_rate"] == pytest.approx(metrics.zero_one_loss(labels, predictions > 0.5))


@pytest.fixture
def survival_outcomes():
    rng = np.random.default_rng(0)
    return survival(rng.random(100) < 0.7, rng.exponential(size=100))


def test_survival_scores_are_invariant_to_log_transformed_times(bundled_scorer, survival_outcomes):
    y = survival_outcomes
    fit = Fit([], [], predictions=np.random.default_rng(1).normal(size=len(y)) - y["time"])
    expected, _ = bundled_scorer(fit, family="cox", y=y)
    actual, _ = bundled_scorer(fit, family="cox", y=survival(y["event"], np.log(y["time"])))
    assert set(SURVIVAL_METRICS) <= expected.keys()
    assert actual == pytest.approx(expected)


def test_survival_scores_of_constant_risk_are_one_half(bundled_scorer, survival_outcomes):
    fit = Fit([], [], predictions=np.zeros(len(survival_outcomes)))
    scores, _ = bundled_scorer(fit, family="cox", y=survival_outcomes)
    assert [scores[name] for name in SURVIVAL_METRICS] == pytest.approx([0.5] * 3)


def test_survival_scores_are_undefined_without_comparable_pair(bundled_scorer):
    fit = Fit([], [], predictions=np.arange(3.0))
    scores, reasons = bundled_scorer(fit, family="cox", y=survival([0, 0, 1], [1, 2, 3]))
    assert reasons == dict.fromkeys(SURVIVAL_METRICS, "no pair of test samples is comparable")
    assert scores.keys().isdisjoint(reasons)
