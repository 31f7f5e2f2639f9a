"""Tolerances and thresholds."""

import numpy as np
import pytest
from scipy import stats

from gxgbench import InputError
from gxgbench.gate.thresholds import LossBounds, compute_stochastic_bounds, parse_tolerances


@pytest.mark.parametrize("tolerances", ["mse=5%", [" mse = 5% "], {"mse": "5%"}])
def test_tolerances_accept_string_list_or_mapping(tolerances):
    assert parse_tolerances(tolerances) == {"mse": "5%"}


@pytest.mark.parametrize("text", ["mse", "mse=", "mse=-1", "mse=nan", "mse=inf", "mse=text"])
def test_invalid_tolerance_is_rejected(text):
    with pytest.raises(InputError, match="tolerance of 'mse'"):
        parse_tolerances([text])


def test_stochastic_threshold_equals_pooled_t_test():
    losses = np.random.default_rng(0).normal(size=10)
    pooled_variance = (30 * 2 * 0.5**2 + 9 * losses.var(ddof=1)) / 39
    expected = stats.t.isf(0.01 / 50, 39) * np.sqrt(pooled_variance / 10)
    bounds = compute_stochastic_bounds(
        losses, LossBounds(0.0, 0.0), seed_sd=0.5, seed_count=4, comparison_count=50, is_count=False
    )
    assert bounds.threshold == pytest.approx(expected)
