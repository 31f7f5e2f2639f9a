"""The corrections for multiple testing."""

import numpy as np
from scipy import stats

from gxgbench_methods.exhaustive.multiple_testing import count_significant_tests


def test_significant_counts_match_definitions_of_corrections():
    p_values = np.sort(np.random.default_rng(0).random(100) ** 4)
    expected_fdr_count = (stats.false_discovery_control(p_values) <= 0.05).sum()
    assert count_significant_tests(p_values, 100, 0.05, "fdr") == expected_fdr_count
    assert count_significant_tests(p_values, 100, 0.05, "bonferroni") == (p_values <= 0.0005).sum()
    assert count_significant_tests(p_values, 100, 0.05, "uncorrected") == (p_values <= 0.05).sum()
