"""Assertions on tables of results."""

import pandas as pd


def assert_same_results(actual, expected):
    """Assert that two tables of results are identical except for their timings."""
    pd.testing.assert_frame_equal(
        actual.drop(columns="seconds"), expected.drop(columns="seconds"), check_exact=True
    )
